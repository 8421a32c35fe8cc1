package inspect_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
)

func TestTheListSaysHowEachWorldIs(t *testing.T) {
	f := start(t, inspect.Options{})
	busy := f.open("busy")
	f.join(busy, "ana")
	_, err := busy.Step(t.Context(), 1234)
	require.NoError(t, err)
	f.hide(busy, "")
	f.open("paused", runtime.Paused())
	f.fail(f.open("broken"))
	f.until(kind(runtime.NoticeAsleep), func() { f.open("idle", runtime.SleepAfter(time.Millisecond)) })
	f.until(func(n runtime.Notice) bool { return n.World == "new" }, func() {
		_, err := f.rt.OpenAsync(t.Context(), "new", "", runtime.AwaitAssignment(time.Hour))
		require.NoError(t, err)
	})

	text := f.get("").text()
	assert.Contains(t, text, "Worlds 5 1 asleep Failed 1 0 stuck Players 1")
	assert.Regexp(t, `busy B_Vault url Loaded 1 1,234 0.0 ms \d+\.\d s ago`, text)
	assert.Contains(t, text, "paused B_Vault url Paused")
	assert.Regexp(t, "broken B_Vault url Failed .*the vault caved in", text)
	assert.Contains(t, text, "idle B_Vault url Asleep")
	assert.Contains(t, text, "new Unloaded waits for a matchmaking assignment")
	assert.Equal(t, []string{"broken"}, f.get("?show=trouble").names())

	f.get(worldQuery("world", "idle"))
	assert.Contains(t, f.get(worldQuery("world", "idle")).text(), "idle Asleep", "looking does not wake it")
}

func TestPagesHoldEveryMatchingWorldOnce(t *testing.T) {
	f := start(t, inspect.Options{})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprintf("Vale-%03d", i))
		f.hide(f.open(want[i]), "")
	}
	f.join(f.open("Peak"), "ana")

	for _, query := range []string{"?q=+vALE", "?view=stored&prefix=Vale"} {
		names, pages := f.walk(query)
		assert.Equal(t, want, names, query)
		assert.Equal(t, 3, pages, query)
	}
	for _, query := range []string{"?q=vale-0", "?view=stored&prefix=Vale-0"} {
		_, pages := f.walk(query)
		assert.Equal(t, 2, pages, "no empty page follows a full one")
	}
	assert.Contains(t, f.get("?q=b_vault&page=99").text(), "101–121 of 121")
	assert.Contains(t, f.get("?q=nothing").text(), "No open world matches")
	assert.Equal(t, "Peak", f.get("?sort=players").names()[0])
	assert.Equal(t, "Peak", f.get("?sort=name").names()[0])
	f.hide(f.open(want[0]), "newest")
	assert.Equal(t, want[1], f.get("?sort=checkpoint&q=vale").names()[0])
}

func TestAWorldsPageShowsWhatIsInIt(t *testing.T) {
	f := start(t, inspect.Options{})
	w := f.open("vale")
	f.join(w, "ana")
	f.hide(w, "")
	text := f.get(worldQuery("world", "vale")).text()
	assert.Contains(t, text, "Features Banking")
	assert.Regexp(t, `Load timeline Loading \S+ m?s LoadingGameFeatures .* Loaded`, text)
	assert.Contains(t, text, "Components Vault version 1 Active Players 1 ana")
	assert.Contains(t, text, "the newest")

	require.NoError(t, w.Close(t.Context()))
	assert.Regexp(t, "vale Not open here Checkpoints .*the newest", f.get(worldQuery("world", "vale")).text())
}

func TestAWorldThatHangsHoldsUpNoPageAndKeepsItsQueue(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { c.Timeouts.Stuck = time.Hour })
	w := f.open("vale")
	f.hide(w, "rubies")
	hang := runtime.AskAsync[bool](w, Hang{})
	<-f.hanging
	for range 5 {
		assert.Contains(t, f.get(worldQuery("world", "vale")).text(), "the world does not answer")
	}
	status, err := w.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, status.CommandsWaiting, "the command that hangs, and one question")
	assert.Contains(t, f.get(worldQuery("checkpoint", "vale")).text(), "rubies")

	f.release()
	_, err = hang.Wait(t.Context())
	require.NoError(t, err)
	f.hide(w, "")
	assert.Contains(t, f.get(worldQuery("world", "vale")).text(), "Vault version 1 Active")
}

func TestAStuckWorldIsInTrouble(t *testing.T) {
	f := start(t, inspect.Options{}, func(c *runtime.Config) { c.Timeouts.Stuck = 20 * time.Millisecond })
	w := f.open("vale")
	runtime.AskAsync[bool](w, Hang{})
	<-f.hanging
	require.Eventually(t, func() bool { return len(f.get("?show=trouble").names()) == 1 }, 10*time.Second, 5*time.Millisecond)
	assert.Contains(t, f.get(worldQuery("world", "vale")).text(), "vale Stuck")
}

func TestBadRequestsAreNamed(t *testing.T) {
	f := start(t, inspect.Options{})
	f.hide(f.open("vale"), "")
	for _, c := range []struct {
		method, query string
		status        int
		says          string
	}{
		{"POST", "", 405, "read-only"},
		{"GET", "?view=secrets", 400, `no view "secrets"`},
		{"GET", "?page=-1", 400, "page must be"},
		{"GET", "?view=stored&page=99999999999", 400, "page must be"},
		{"GET", "?sort=luck", 400, "luck"},
		{"GET", "?view=world&name=nowhere", 404, "nowhere"},
		{"GET", "?view=checkpoint&name=vale&revision=99", 404, "revision 99"},
		{"GET", "?view=slot&user=ana&name=none", 404, "ana/none"},
		{"GET", "?view=slot&user=%ff", 400, "UTF-8"},
	} {
		response := f.request(c.method, c.query)
		assert.Equal(t, c.status, response.Code, c.query)
		assert.Contains(t, document(response.Body.String()).text(), c.says)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
	require.NoError(t, f.rt.Stop(t.Context()))
	assert.Equal(t, http.StatusServiceUnavailable, f.request("GET", "").Code)
}

// BenchmarkPages compares each page with the bare call that lists the worlds.
func BenchmarkPages(b *testing.B) {
	f := start(b, inspect.Options{})
	for i := range 10_000 {
		f.open(fmt.Sprint("valley-", i))
	}
	f.hide(f.open("valley-9999"), "")
	b.Run("Runtime.Worlds", func(b *testing.B) {
		for b.Loop() {
			_, err := f.rt.Worlds(b.Context())
			require.NoError(b, err)
		}
	})
	for _, query := range []string{"view=worlds", "q=valley-99", "sort=checkpoint&page=200", "view=world&name=valley-9999", "view=stored&page=200"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, http.StatusOK, f.request("GET", "?"+query).Code)
			}
		})
	}
}
