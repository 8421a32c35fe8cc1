package inspect_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// recorded runs a test whose worlds are recorded, on a clock that begins with the year 2000 and moves only when all wait.
func recorded(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) {
			c.Worlds, c.Limits.Restarts = append(c.Worlds, runtime.Record(24*time.Hour)), 5
		}))
	})
}

func flush() { time.Sleep(2 * time.Second) }

func (f *fixture) ask(w *runtime.World, command any) {
	_, err := runtime.Ask[bool](f.Context(), w, command)
	require.NoError(f, err)
}

var secretNumber = regexp.MustCompile(`n\d+\b`)

func (d document) secrets() []string { return secretNumber.FindAllString(d.text(), -1) }

func TestPagesHoldEveryEntryOnceInBothDirections(t *testing.T) {
	recorded(t, func(t *testing.T, f *fixture) {
		w := f.open("vale")
		var want []string
		for _, burst := range []int{3, 120, 1, 30, 7} { // each at one instant, and an hour after the one before
			time.Sleep(time.Hour)
			for range burst {
				want = append(want, fmt.Sprint("n", len(want)))
				f.ask(w, Hide{want[len(want)-1]})
			}
		}
		flush()
		page := f.get(worldQuery("history", "vale"))
		assert.Equal(t, want[len(want)-50:], page.secrets(), "it begins with the latest")
		got := page.secrets()
		for page.link("Earlier") != "" && len(got) < 1000 {
			page = f.get(page.link("Earlier"))
			got = append(page.secrets(), got...)
		}
		assert.Equal(t, want, got)
		got = page.secrets()
		for page.link("Later") != "" && len(got) < 1000 {
			page = f.get(page.link("Later"))
			got = append(got, page.secrets()...)
		}
		assert.Equal(t, want, got)

		within := func(span string) []string { return f.get(worldQuery("history", "vale") + span).secrets() }
		assert.Equal(t, want[123:154], within("&from=2000-01-01T02:30&to=2000-01-01T04:00:00"))
		assert.Equal(t, want[3:53], within("&from=2000-01-01T01:30"))
		assert.Equal(t, want[:3], within("&to=2000-01-01T01:30"))
		assert.Equal(t, want[123:], within("&from=2:30&to=05:10:00+UTC"), "it is just after five")
		assert.Equal(t, want[:3], within("&from=23:00&to=2000-01-01+01:30"), "23:00 was yesterday")
		assert.Empty(t, within("&from=2001-01-01T00:00"))
		for _, bad := range []string{"&from=noon", "&after=x", "&from=2000-01-02T00:00&to=2000-01-01T00:00"} {
			assert.Equal(t, http.StatusBadRequest, f.request("GET", worldQuery("history", "vale")+bad).Code, bad)
		}
	})
}

// download follows a link to an incident, and returns the kinds of its entries.
func (f *fixture) download(link string) (kinds []history.Kind) {
	response := f.request("GET", link)
	require.Equal(f, http.StatusOK, response.Code, link)
	assert.Regexp(f, `^attachment; filename=vale-20000101-\d{6}.incident$`, response.Header().Get("Content-Disposition"))
	path := filepath.Join(f.TempDir(), "incident")
	require.NoError(f, os.WriteFile(path, response.Body.Bytes(), 0o600))
	file, err := history.ReadFile(path)
	require.NoError(f, err)
	for entry, err := range file.Entries(f.Context(), history.Query{}) {
		require.NoError(f, err)
		kinds = append(kinds, entry.Kind)
	}
	return kinds
}

func TestAHistoryShowsAPanicWhatItUndidAndItsIncident(t *testing.T) {
	recorded(t, func(t *testing.T, f *fixture) {
		w := f.open("vale")
		f.join(w, "eve")
		require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{"rubies"}))
		time.Sleep(time.Minute)
		f.ask(w, Hide{"rubies" + markup})
		_, err := runtime.Ask[bool](t.Context(), w, Panic{})
		require.Error(t, err)
		f.hide(w, "later")
		flush()

		page := f.get(worldQuery("history", "vale"))
		assert.Regexp(t, `join eve .* inbox eve Gift {"Secret":"rubies"} .* 00:01:00.000 command Undone Hide {"Secret":"rubies.* → true .* panic .*the vault caved in .*Stack.* Hide {"Secret":"later"}`, page.text())
		assert.NotContains(t, page, "<img")
		user := f.get("?view=user&name=eve")
		assert.Regexp(t, `History .* join vale .* inbox vale Gift {"Secret":"rubies"} .* panic vale`, user.text())
		assert.NotContains(t, user.text(), "Hide")
		assert.Contains(t, f.get(f.get(worldQuery("world", "vale")).link("2000-01-01 00:01:00 UTC")).text(), "the vault caved in", "a restart leads to its history")

		ofPanic, ofPage := f.download(page.link("Download this panic")), f.download(page.link("Download as an incident"))
		assert.Equal(t, history.Panic, ofPanic[len(ofPanic)-1])
		assert.Subset(t, ofPanic, []history.Kind{history.Join, history.Command})
		assert.Equal(t, history.Command, ofPage[len(ofPage)-1])

		f.serve(inspect.Options{})
		for _, query := range []string{worldQuery("history", "vale"), "?view=user&name=eve", "?view=history&user=eve"} {
			assert.Contains(t, f.get(query).text(), "Gift")
			assert.NotRegexp(t, "rubies|Download|→", f.get(query).text())
		}
		assert.Equal(t, http.StatusForbidden, f.request("GET", page.link("Download this panic")).Code)
		assert.Equal(t, http.StatusForbidden, f.request("GET", page.link("Download as an incident")).Code)
	})
}

func TestAGapIsMarkedAndAnErrorsTextIsData(t *testing.T) {
	recorded(t, func(t *testing.T, f *fixture) {
		w := f.open("vale")
		f.join(w, "eve")
		_, err := runtime.Ask[bool](t.Context(), w, Refuse{"pearls"})
		require.Error(t, err)
		flush()
		require.NoError(t, saveload.Erase(t.Context(), f.rt.Saves(), "eve"))
		flush()
		text := f.get(worldQuery("history", "vale")).text()
		assert.Regexp(t, "gap Something is missing here: .*erased.* there are no pearls", text)
		f.serve(inspect.Options{})
		assert.Regexp(t, "Refuse an error, whose text is hidden", f.get(worldQuery("history", "vale")).text())
		assert.Contains(t, f.get(worldQuery("history", "peak")).text(), "This world has no recording")
	})
}

func TestHistoryIsReadFromAFolderUntilTheRuntimeHasClosedThat(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { c.Store, c.DataDir = nil, t.TempDir() })
	f.hide(f.open("vale", runtime.Record(time.Hour)), "rubies")
	f.await(worldQuery("history", "vale"), "rubies")
	require.NoError(t, f.rt.Stop(t.Context()))
	for _, view := range []string{"history", "incident"} {
		assert.Equal(t, http.StatusServiceUnavailable, f.request("GET", worldQuery(view, "vale")).Code)
	}
}
