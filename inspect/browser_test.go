package inspect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testbrowser"
	"github.com/greenroom/greenroom/runtime"
)

// follow finds and clicks a link in one step, so that no refresh comes between.
func follow(b testbrowser.Tab, selector string) {
	b.Await(fmt.Sprintf("document.querySelector(%q).click() ?? true", selector))
}

// inSight is true if all of an element's height is on the screen.
func inSight(selector string) string {
	return fmt.Sprintf(`((e, box = e.getBoundingClientRect()) => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight)(document.querySelector(%q))`, selector)
}

func TestThePageInABrowser(t *testing.T) {
	b := testbrowser.New(t)
	f := start(t, inspect.Options{ShowData: true})
	mux := http.NewServeMux()
	mux.Handle("/ops/greenroom", f.handler)
	server := httptest.NewServer(mux)
	defer server.Close()

	f.open("vale")
	b.Do(chromedp.Navigate(server.URL + "/ops/greenroom"))
	b.Await(`getComputedStyle(document.querySelector("header")).display === "flex"`) // the policy admits the style

	// The page follows the runtime, while someone types.
	b.Do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "onerror"))
	odd := f.open(markup)
	f.join(odd, markup)
	f.hide(odd, markup)
	save(f, vaults, markup, markup, Vault{markup})
	b.AwaitText("#worlds", markup)
	b.Await(`document.querySelector("figure path").getBBox().height > 0`)
	b.Await(`document.activeElement.value === "onerror"`)
	b.Do(chromedp.Click(chromedp.CSS("button")))
	b.AwaitText(".pager", "1–1 of 1")

	// Names stay text in each view, and in the links between them.
	for _, step := range []struct{ link, shows string }{
		{"#worlds a", "#players"},
		{"#players a", ".tiles"},
		{".tiles a", "#players"},
		{`a[href*="view=checkpoint"]`, "h1:has(small)"},
		{`nav a[href$="stored"]`, "tbody"},
		{`nav a[href$="users"]`, "main:has([placeholder=User]) tbody"},
		{`nav a[href$="slots"]`, `a[href*="view=slot&"]`},
		{`tbody a[href*="view=slot&"]`, "h1"},
	} {
		follow(b, step.link)
		b.AwaitText(step.shows, markup)
		b.Await(`!document.querySelector("img")`)
	}
	b.AwaitText("pre", "img src=x onerror")

	// The policy refuses any other script.
	ran, err := chromedp.Run(b.Context(), chromedp.Evaluate[bool](`
		document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), !!window.ran`))
	require.NoError(t, err)
	assert.False(t, ran)

	// What is not there yet appears by itself.
	b.Do(chromedp.Navigate(server.URL + "/ops/greenroom?view=slot&user=ben&name=box"))
	b.AwaitText("#problem", "not found")
	save(f, vaults, "ben", "box", Vault{"pearls"})
	b.AwaitText("pre", "pearls")

	// The page says when the runtime has stopped, and when the server has gone.
	follow(b, `nav a[href$="worlds"]`)
	b.AwaitText("#worlds", "vale")
	require.NoError(t, f.rt.Stop(t.Context()))
	b.AwaitText("#problem", "stop")
	b.Await(`document.getElementById("offline").hidden`)
	server.Close()
	b.Await(`!document.getElementById("offline").hidden`)
}

func TestRefreshesLeaveTheReaderAloneAndSayWhenTheyStop(t *testing.T) {
	b := testbrowser.New(t)
	f := start(t, inspect.Options{})
	var hangs atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hangs.Load() {
			<-r.Context().Done()
			return
		}
		f.handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	var worlds []*runtime.World
	for i := range 40 {
		worlds = append(worlds, f.open(fmt.Sprint("vale-", i)))
	}
	f.open(strings.Repeat("w", 60)) // it makes the table wider than the window
	b.Do(chromedp.EmulateViewport(780, 500), chromedp.Navigate(server.URL+"?sort=players"))
	b.Await(`(window.row = (name) => document.querySelector('[data-key="' + name + '"]'), window.list = document.querySelector("#worlds section"))`)

	// The focus, sideways scrolling and a selection outlast a new order of the rows, and all else goes on changing.
	b.Await(`(row("vale-30").querySelector("a").focus(), window.focused = document.activeElement, list.scrollLeft = 40, list.scrollLeft === 40)`)
	f.join(worlds[30], "ana")
	b.Await(`list.querySelector("tbody tr") === row("vale-30") && document.activeElement === focused && list.isConnected && list.scrollLeft === 40`)
	b.Await(`(getSelection().selectAllChildren(row("vale-20").querySelector("bdi")), true)`)
	f.join(worlds[20], "ben")
	b.Await(`list.querySelector("tbody tr") === row("vale-20") && String(getSelection()) === "vale-20" && document.getElementById("held").hidden`)

	// Selected text that would change stays, and the page says so.
	b.Await(`(getSelection().selectAllChildren(row("vale-20").querySelector("[data-label=Players]")), scrollTo(0, 600), scrollY === 600)`)
	f.join(worlds[20], "cy")
	f.join(worlds[39], "di")
	b.Await(inSight("#held") + ` && String(getSelection()) === "1" && row("vale-39").querySelector("[data-label=Players]").innerText === "1"`)
	b.Await(`(getSelection().empty(), row("vale-20").querySelector("[data-label=Players]").innerText === "2" && document.getElementById("held").hidden)`)

	hangs.Store(true)
	b.Await(inSight("#offline") + ` && scrollY > 0 && getComputedStyle(document.querySelector("main")).filter !== "none"`)
	hangs.Store(false)
	server.CloseClientConnections()
	b.Await(`document.getElementById("offline").hidden && getComputedStyle(document.querySelector("main")).filter === "none"`)
}

func TestEveryViewFitsAPhone(t *testing.T) {
	b := testbrowser.New(t)
	f := start(t, inspect.Options{ShowData: true})
	server := httptest.NewServer(f.handler)
	defer server.Close()
	long := strings.Repeat("long", 20)
	w := f.open(long, runtime.Record(time.Hour))
	f.join(w, long)
	f.plan(w, long, 2)
	save(f, vaults, long, long, Vault{long})
	f.fail(f.open("broken"))
	f.await(worldQuery("history", long), "Plan")
	b.Do(chromedp.EmulateViewport(390, 800))
	for _, view := range []string{"worlds", "stored", "users", "slots", "world", "checkpoint", "history", "user", "slot&user=" + long} {
		b.Do(chromedp.Navigate(server.URL + "?view=" + view + "&name=" + long))
		assert.True(t, b.Holds(`!document.getElementById("problem") && document.documentElement.scrollWidth <= 390 &&
			[...document.querySelectorAll("td, dd, pre")].every((e) => e.getBoundingClientRect().right <= 390 && e.scrollWidth <= e.clientWidth + 1)`), view)
	}
}
