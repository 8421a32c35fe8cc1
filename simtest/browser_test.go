package simtest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/testbrowser"
)

// inSight is true in the page if the element that a selector finds is wholly on the screen, and nothing covers its middle.
func inSight(selector string) string {
	return fmt.Sprintf(`(element => {
		const box = element.getBoundingClientRect()
		return box.width > 0 && box.left >= 0 && box.right <= innerWidth &&
			element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2))
	})(document.querySelector(%q))`, selector)
}

func TestThePageLeadsToTheLastStepOfEachLevelInABrowser(t *testing.T) {
	tab := testbrowser.New(t)
	f := breaks(t, "the assertion", aDayOnTheFarm)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { assert.NoError(t, f.WriteHTML(w)) }))
	defer server.Close()

	tab.Do(chromedp.EmulateViewport(1000, 800), chromedp.Navigate(server.URL))
	tab.AwaitText("header code", fmt.Sprintf("FirstSeed(%d)", f.Seed))
	tab.AwaitText("#game-rows .fault", "the store is down")
	tab.Await(`(rows => rows.scrollWidth === rows.clientWidth)(document.querySelector("#game-rows"))`)
	assert.False(t, tab.Holds(`document.querySelector("#full-rows").checkVisibility()`))

	const lastStep = "#full-rows tr:last-child .step"
	tab.Do(chromedp.Click(chromedp.CSS("#full")))
	tab.Await(inSight("#full-0"))
	assert.False(t, tab.Holds(inSight(lastStep)))
	tab.Do(chromedp.Click(chromedp.CSS("#full-rows > p > a")))
	tab.Await(inSight(lastStep))
	// A fault's lane may be off the screen, and the name at the start of its row leads there.
	tab.Do(chromedp.Click(chromedp.CSS("#full-rows tr:has(.fault) a")))
	tab.Await(inSight("#full-rows .fault:target"))
}
