//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers" //nolint:depguard // only the test uses it
	"github.com/greenroom/greenroom/internal/testbrowser"         //nolint:depguard // only the test uses it
)

// browser is a tab that plays the colony.
type browser struct {
	testbrowser.Tab
	t *testing.T
}

// open loads the page at a phone's size, and makes its client a global for the test's expressions.
func (b browser) open(address string) {
	b.Do(chromedp.EmulateViewport(390, 760), chromedp.Navigate("http://"+address+"/"))
	// Without a GPU, sixty frames a second would take a whole core.
	b.Await(`window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 500)`)
	b.Await(`import("/page.js").then((page) => { window.game = page.game }), window.game?.views.miners?.has(game.user)`)
	b.Await(`(window.me = () => game.views.miners.get(game.user)) && document.querySelector("kbd").textContent === "W"`)
}

// pressUntil presses the key that an expression names, until it names none.
func (b browser) pressUntil(nextKey string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		key, err := chromedp.Run(b.Context(), chromedp.Evaluate[string](nextKey))
		if key != "" {
			err = chromedp.Do(b.Context(), chromedp.KeyEvent(key))
		}
		return err == nil && key == ""
	}, testbrowser.Patience, 150*time.Millisecond, nextKey)
}

func TestTheColonyInABrowser(t *testing.T) {
	b := browser{testbrowser.New(t), t}
	dir := t.TempDir()
	server := launch(t, dir, "--serve", testservers.FreeAddress(t).String(), "--players", "1", "--autosave", "0")
	address := server.address()
	b.open(address)
	b.Await(`game.views.miners.has("bot-flint")`)
	b.Await(`document.documentElement.scrollWidth <= 390`)
	b.Await(`document.querySelector("iframe").contentDocument.querySelector("h1").innerText.includes("valley-1")`)
	b.Await(`new Set(new Uint32Array(document.querySelector("canvas").getContext("2d").getImageData(0, 0, 300, 300).data.buffer)).size > 100`)

	// There is a vein at 10,6, beside the road.
	b.Await(`window.dug = 0, game.on("event", ({value}) => { if (value.User === game.user) dug += value.Yield })`)
	b.pressUntil(`dug >= 2 ? "" : me().X < 9 ? "d" : me().X > 11 ? "a" : "e"`)
	b.Await(`Number(document.querySelector("#ore").innerText) >= dug`)

	b.Do(chromedp.Click(chromedp.CSS(`[data-action="IA_Ride"]`)))
	b.AwaitText("#place", "Emberdale")
	b.Await(`me().X === 1`)

	// One key goes down before the kill and stays down. Another comes and goes while the server is away.
	b.Await(`window.pressed = [], window.lost = [], window.press = game.press.bind(game)`)
	b.Await(`game.press = (key) => (pressed.push(key), press(key).catch((error) => { lost.push(key); throw error }))`)
	b.Await(`window.key = (kind, code) => (dispatchEvent(new KeyboardEvent(kind, {code})), true), key("keydown", "KeyE")`)
	require.NoError(t, server.cmd.Process.Kill())
	server.wait()
	b.AwaitText("#status", "Reconnecting")
	b.Await(`document.querySelector("#status").getBoundingClientRect().right <= 390`)
	b.Await(`key("keydown", "KeyA") && key("keyup", "KeyA")`)
	b.Await(`lost.includes("A")`) // until then it would reach a server that came back
	b.AwaitText("#hint", "A key press was lost")
	b.Await(`pressed = [], window.patched = false, game.on("patch", () => { patched = true })`)
	launch(t, dir, "--serve", address, "--players", "1")
	b.Await(`patched && game.world === "valley-2" && me().Ore >= dug && document.querySelector("#curtain").hidden`)
	b.Await(`pressed.length > 1 && pressed.every((key) => key === "E")`)
	b.Await(`dispatchEvent(new Event("blur")) && !document.querySelector(".held")`)

	// The same secret in another tab is a second login.
	second := browser{b.NewTab(), t}
	second.open(address)
	b.AwaitText("#trouble", "another tab")
	second.pressUntil(`game.world === "valley-1" ? "" : "a"`)
	second.AwaitText("#experience", "Festival")
}
