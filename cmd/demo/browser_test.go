//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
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
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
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

// open loads the page at a phone's size, and makes its client a global for the test's expressions.
func (b browser) open(address string) {
	b.do(chromedp.EmulateViewport(390, 760), chromedp.Navigate("http://"+address+"/"))
	// Without a GPU, sixty frames a second would take a whole core.
	b.await(`window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 500)`)
	b.await(`import("/page.js").then((page) => { window.game = page.game }), window.game?.views.miners?.has(game.user)`)
	b.await(`(window.me = () => game.views.miners.get(game.user)) && document.querySelector("kbd").textContent === "W"`)
}

func (b browser) holds(expression string) bool {
	met, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("!!("+expression+")"))
	return met
}

func (b browser) await(expression string) {
	b.Helper()
	require.Eventually(b, func() bool { return b.holds(expression) }, 40*time.Second, 50*time.Millisecond, expression)
}

func (b browser) awaitText(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// pressUntil presses the key that an expression names, until it names none.
func (b browser) pressUntil(nextKey string) {
	b.Helper()
	require.Eventually(b, func() bool {
		key, err := chromedp.Run(b.tab, chromedp.Evaluate[string](nextKey))
		if key != "" {
			err = chromedp.Do(b.tab, chromedp.KeyEvent(key))
		}
		return err == nil && key == ""
	}, 40*time.Second, 150*time.Millisecond, nextKey)
}

func TestTheColonyInABrowser(t *testing.T) {
	b := newBrowser(t)
	dir := t.TempDir()
	server := launch(t, dir, "--serve", "127.0.0.1:0", "--players", "1", "--autosave", "0")
	address := server.address()
	b.open(address)
	b.await(`game.views.miners.has("bot-flint")`)
	b.await(`document.documentElement.scrollWidth <= 390`)
	b.await(`document.querySelector("iframe").contentDocument.querySelector("h1").innerText.includes("valley-1")`)
	b.await(`new Set(new Uint32Array(document.querySelector("canvas").getContext("2d").getImageData(0, 0, 300, 300).data.buffer)).size > 100`)

	// There is a vein at 10,6, beside the road.
	b.await(`window.dug = 0, game.on("event", ({value}) => { if (value.User === game.user) dug += value.Yield })`)
	b.pressUntil(`dug >= 2 ? "" : me().X < 9 ? "d" : me().X > 11 ? "a" : "e"`)
	b.await(`Number(document.querySelector("#ore").innerText) >= dug`)

	b.do(chromedp.Click(chromedp.CSS(`[data-action="IA_Ride"]`)))
	b.awaitText("#place", "Emberdale")
	b.await(`me().X === 1`)

	require.NoError(t, server.cmd.Process.Kill())
	server.wait()
	b.awaitText("#status", "Reconnecting")
	b.await(`window.patched = false, game.on("patch", () => { patched = true })`)
	launch(t, dir, "--serve", address, "--players", "1")
	b.await(`patched && game.world === "valley-2" && me().Ore >= dug && document.querySelector("#curtain").hidden`)

	// The same secret in another tab is a second login.
	tab, closeTab := chromedp.NewContext(b.tab)
	defer closeTab()
	second := browser{t, tab}
	second.open(address)
	b.awaitText("#trouble", "another tab")
	second.pressUntil(`game.world === "valley-1" ? "" : "a"`)
	second.awaitText("#experience", "Festival")
}
