// Package testbrowser drives headless Chromium for the tests of pages that are served on 127.0.0.1.
package testbrowser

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

const (
	// lifetime bounds a browser, so that a test which hangs still ends it.
	lifetime = 3 * time.Minute
	// Patience is how long a page may take to get into a state. It allows for a heavily loaded machine.
	Patience = 40 * time.Second
)

// Tab is one tab of a browser. Its methods fail its test.
type Tab struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // it is how chromedp names a tab
}

// New starts a browser that can reach only 127.0.0.1 and ends with the test. Without Chromium it skips the test, or fails it if
// GREENROOM_REQUIRE_BROWSER is 1.
func New(t *testing.T) Tab {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(findChromium(t)), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(t.Context(), lifetime)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return Tab{t, ctx}.NewTab()
}

func findChromium(t *testing.T) string {
	t.Helper()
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

// NewTab opens another tab of the same browser.
func (tab Tab) NewTab() Tab {
	ctx, cancel := chromedp.NewContext(tab.ctx)
	tab.t.Cleanup(cancel)
	return Tab{tab.t, ctx}
}

// Context names the tab to chromedp.
func (tab Tab) Context() context.Context { return tab.ctx }

// Do runs steps that must succeed.
func (tab Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	require.NoError(tab.t, chromedp.Do(tab.ctx, steps...))
}

// Holds reports whether the page has loaded and a JavaScript expression is true in it. One that throws is not.
func (tab Tab) Holds(expression string) bool {
	met, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && !!("+expression+")"))
	return met
}

// Await waits until an expression holds, also across navigations.
func (tab Tab) Await(expression string) {
	tab.t.Helper()
	require.Eventually(tab.t, func() bool { return tab.Holds(expression) }, Patience, 30*time.Millisecond, expression)
}

// AwaitText waits until the first element that a selector finds shows a text.
func (tab Tab) AwaitText(selector, text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}
