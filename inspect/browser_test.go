package inspect_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
)

type browser struct {
	*testing.T
	tab context.Context //nolint:containedctx // it is how chromedp names a tab
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const hint = "Chromium is not on PATH; on Debian: apt-get install chromium"
	if os.Getenv("GREENROOM_REQUIRE_BROWSER") == "1" {
		t.Fatal(hint)
	}
	t.Skip(hint)
	return ""
}

func newBrowser(t *testing.T) browser {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(findChromium(t)), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.tab, steps...))
}

// await waits until an expression is true, across navigations and swaps.
func (b browser) await(expression string) {
	b.Helper()
	require.Eventually(b, func() bool {
		met, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("document.readyState === 'complete' && !!("+expression+")"))
		return met
	}, 20*time.Second, 20*time.Millisecond, expression)
}

func (b browser) awaitText(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// follow finds and clicks a link in one step, so that no swap comes between.
func (b browser) follow(selector string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).click() ?? true", selector))
}

func TestThePageInABrowser(t *testing.T) {
	b := newBrowser(t)
	f := start(t, inspect.Options{ShowData: true})
	mux := http.NewServeMux()
	mux.Handle("/ops/greenroom", f.handler)
	server := httptest.NewServer(mux)
	defer server.Close()

	f.open("vale")
	b.do(chromedp.Navigate(server.URL + "/ops/greenroom"))
	b.await(`getComputedStyle(document.querySelector("header")).display === "flex"`) // the policy admits the style

	// The page follows the runtime, while someone types.
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "onerror"))
	odd := f.open(markup)
	f.join(odd, markup)
	f.hide(odd, markup)
	save(f, vaults, markup, markup, Vault{markup})
	b.awaitText("#worlds", markup)
	b.await(`document.querySelector("figure path").getBBox().height > 0`)
	b.await(`document.activeElement.value === "onerror"`)
	b.do(chromedp.Click(chromedp.CSS("button")))
	b.awaitText(".pager", "1–1 of 1")

	// Names stay text in each view, and in the links between them.
	for _, step := range []struct{ link, shows string }{
		{"#worlds a", ".columns p.chips"},
		{`a[href*="view=checkpoint"]`, "h1:has(small)"},
		{`nav a[href$="stored"]`, "tbody"},
		{`nav a[href$="slots"]`, `a[href*="view=slot&"]`},
		{"tbody a", "h1"},
	} {
		b.follow(step.link)
		b.awaitText(step.shows, markup)
		b.await(`!document.querySelector("img")`)
	}
	b.awaitText("pre", "img src=x onerror")

	// The policy refuses any other script.
	ran, err := chromedp.Run(b.tab, chromedp.Evaluate[bool](`
		document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), !!window.ran`))
	require.NoError(t, err)
	assert.False(t, ran)

	// What is not there yet appears by itself.
	b.do(chromedp.Navigate(server.URL + "/ops/greenroom?view=slot&user=ben&name=box"))
	b.awaitText("#problem", "not found")
	save(f, vaults, "ben", "box", Vault{"pearls"})
	b.awaitText("pre", "pearls")

	// The page says when the runtime has stopped, and when the server has gone.
	b.follow(`nav a[href$="worlds"]`)
	b.awaitText("#worlds", "vale")
	require.NoError(t, f.rt.Stop(t.Context()))
	b.awaitText("#problem", "stop")
	b.await(`document.getElementById("offline").hidden`)
	server.Close()
	b.await(`!document.getElementById("offline").hidden`)
}
