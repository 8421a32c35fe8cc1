package inspect_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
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
	assert.Contains(t, text, "In trouble 1 1 failed Worlds 5 1 asleep Players 1")
	assert.Regexp(t, `busy Loaded B_Vault 1 0 1,234 0.0 ms \d+\.\d s ago`, text)
	assert.Contains(t, text, "paused Paused")
	assert.Regexp(t, "broken Failed .*the vault caved in", text)
	assert.Contains(t, text, "idle Asleep")
	assert.Contains(t, text, "new Unloaded waits for a matchmaking assignment")
	assert.Equal(t, []string{"broken"}, f.get("?show=trouble").names())
	assert.Equal(t, []string{"broken", "new", "busy", "idle", "paused"}, f.get("").names())

	f.get(worldQuery("world", "idle"))
	assert.Contains(t, f.get(worldQuery("world", "idle")).text(), "idle Asleep", "looking does not wake it")
}

func TestPagesHoldEveryMatchingWorldOnce(t *testing.T) {
	f := start(t, inspect.Options{})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprintf("Vale-%d", i))
		f.hide(f.open(want[i]), "")
	}
	f.join(f.open("Peak"), "ana")

	for _, query := range []string{"?q=+vALE", "?sort=name&q=ALE-+", "?view=stored&q=+aLE+", "?view=stored&prefix=Vale"} {
		names, pages := f.walk(query)
		assert.Equal(t, want, names, query)
		assert.Equal(t, 3, pages, query)
	}
	assert.Contains(t, f.get("?q=b_vault&page=99").text(), "101–121 of 121")
	assert.Contains(t, f.get("?q=nothing").text(), "No open world matches")
	assert.Equal(t, "Peak", f.get("?sort=players").names()[0])
	assert.Equal(t, "Peak", f.get("?sort=name").names()[0])
	f.hide(f.open(want[0]), "newest")
	assert.Equal(t, want[1], f.get("?sort=checkpoint&q=vale").names()[0])

	for _, name := range want[100:] {
		require.NoError(t, f.rt.Delete(t.Context(), f.close(name)))
	}
	for _, query := range []string{"?q=vale", "?view=stored&q=vale"} {
		_, pages := f.walk(query)
		assert.Equal(t, 2, pages, "no empty page follows a full one")
	}
}

func (f *fixture) close(name string) string {
	require.NoError(f, f.open(name).Close(f.Context()))
	return name
}

func TestPagesHoldEveryWorldOnceWhileTheOrderChanges(t *testing.T) {
	f := start(t, inspect.Options{})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprint("vale-", i))
		f.hide(f.open(want[i]), "")
	}
	random := rand.New(rand.NewPCG(1, 2))
	othersLook := func() {
		for range 40 { // more new orders than are kept
			f.hide(f.open(want[random.IntN(len(want))]), "")
			f.get("?sort=checkpoint")
		}
	}
	saveSome := func() {
		for range 60 {
			f.hide(f.open(want[random.IntN(len(want))]), "")
		}
	}
	names, _ := f.walk("?sort=checkpoint", saveSome)
	assert.ElementsMatch(t, want, names)

	second := f.get("?sort=checkpoint").link("Next")
	before := f.get(second).names()
	othersLook()
	assert.Equal(t, before, f.get(second).names(), "an order that is being paged through outlasts newer ones")
	f.close(before[0])
	assert.Contains(t, f.get(second).text(), before[0]+" Closed")
	assert.Equal(t, "?sort=checkpoint", f.get(second).link("Sort again"))

	neverFollowed := f.get("?sort=checkpoint").link("Next")
	othersLook()
	assert.Regexp(t, "no longer kept.* 1–50 of", f.get(neverFollowed).text())
}

func TestRestartsAreCountedAndExplained(t *testing.T) {
	f := start(t, inspect.Options{}, func(c *runtime.Config) { c.Limits.Restarts = 5 })
	f.open("calm")
	w := f.open("vale")
	_, err := runtime.Ask[bool](t.Context(), w, Panic{})
	require.Error(t, err)
	f.hide(w, "")
	f.await("", "vale Restarted")
	assert.Regexp(t, "Restarts 1 since the start.* vale Restarted .*the vault caved in .* calm Loaded", f.get("").text())
	assert.Regexp(t, "Last restarts .* UTC .*the vault caved in Stack .*fixture_test.go", f.get(worldQuery("world", "vale")).text())
}

func TestAWorldsPageShowsItsConnectionsOutboxAndAlarms(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	w := f.open("vale")
	view, err := runtime.OpenView(t.Context(), f.join(w, "ana"))
	require.NoError(t, err)
	defer view.Close()
	require.NoError(t, f.join(w, "ben").Drop(t.Context()))
	f.plan(w, "rubies", 60)
	f.await(worldQuery("world", "vale"), "Receiver missing")
	f.await("?show=trouble", "vale Not delivering")
	f.hide(w, "")

	assert.Regexp(t, `Players 2 seats, 1 connected, 1 watching views .* ana Connected 1 0 ben Dropped seat held for 30.0 s 0 0`, f.get(worldQuery("world", "vale")).text())
	for _, view := range []string{"world", "checkpoint"} {
		page := f.get(worldQuery(view, "vale"))
		assert.Regexp(t, `Outbox 60 letters .* Hide world nowhere Receiver missing [^{]*{"Secret":"rubies"}`, page.text())
		assert.Regexp(t, `Alarms 60, .* Hide [-\d :]* UTC in 3.0 h {"Secret":"rubies"}`, page.text())
		assert.Regexp(t, "10 of 60 First Alarms .* 50 of 60 Next", f.get(page.link("Next")).text())
	}
	require.NoError(t, w.Close(t.Context()))
	assert.Contains(t, f.get(f.get(worldQuery("world", "vale")).link("See them as of the newest checkpoint.")).text(), "Alarms 60")
}

func TestWhyALetterGoesBackOrAnAlarmFailsIsData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, inspect.Options{})
		from, w := f.open("peak"), f.open("vale")
		f.onRefuse = sync.OnceFunc(func() { // a sender that hangs cannot take its letter back
			runtime.AskAsync[bool](from, Hang{})
			<-f.hanging
		})
		f.ask(from, Post{"vale", "pearls"})
		synctest.Wait()
		f.ask(w, Remind{"opals"})
		time.Sleep(4 * time.Second)
		lists := func(view string) string {
			_, text, _ := strings.Cut(f.get(worldQuery(view, "vale")).text(), "Outbox")
			return text
		}
		for _, view := range []string{"world", "checkpoint"} {
			assert.Contains(t, lists(view), "Going back an error, whose text is hidden")
			assert.Contains(t, lists(view), "Failed 3 times")
			assert.NotRegexp(t, "pearls|opals", lists(view))
			assert.NotContains(t, f.get(worldQuery(view, "vale")), "pearls")
		}
		f.serve(inspect.Options{ShowData: true})
		assert.Regexp(t, "Going back there are no pearls.* there are no opals", lists("world"))
		assert.Contains(t, lists("checkpoint"), "Going back there are no pearls")
	})
}

func TestTheLinkToAnOlderCheckpointOutlastsIt(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	w := f.open("vale")
	f.hide(w, "tin")
	f.hide(w, "silver")
	older := regexp.MustCompile(`\?view=checkpoint[^"]*revision=\d+`).FindString(string(f.get(worldQuery("world", "vale"))))
	assert.Contains(t, f.get(html.UnescapeString(older)).text(), "tin")
	f.hide(w, "gold")
	assert.Regexp(t, "is no longer kept.* This is revision .*silver", f.get(html.UnescapeString(older)).text())
}

func TestAnErrorPageLeadsOn(t *testing.T) {
	f := start(t, inspect.Options{})
	f.hide(f.open("valley-77"), "")
	save(f, vaults, "ana", "box", Vault{})
	for query, way := range map[string][2]string{
		"?view=checkpoint&name=valley-77&revision=99": {"The world's page", "valley-77 Loaded"},
		"?view=world&name=Valley-77+":                 {"Search the stored worlds for this name", "1–1 of 1"},
		"?view=slot&user=Ana&name=Box":                {"Search the slots for this name", "ana box"},
		"?view=secrets":                               {"All open worlds", "valley-77"},
	} {
		link := document(f.request("GET", query).Body.String()).link(html.EscapeString(way[0]))
		require.NotEmpty(t, link, query)
		assert.Contains(t, f.get(link).text(), way[1])
	}
}

func TestAWorldsPageShowsWhatIsInIt(t *testing.T) {
	f := start(t, inspect.Options{})
	w := f.open("vale")
	f.join(w, "ana")
	f.hide(w, "")
	text := f.get(worldQuery("world", "vale")).text()
	assert.Contains(t, text, "Features Banking")
	assert.Regexp(t, `Load timeline Loading \S+ m?s LoadingGameFeatures .* Loaded`, text)
	assert.Contains(t, text, "Components Vault version 1 Active Players 1 seat, 1 connected")
	assert.Contains(t, text, "the newest")

	require.NoError(t, w.Close(t.Context()))
	assert.Regexp(t, "vale Not open here .*Checkpoints .*the newest", f.get(worldQuery("world", "vale")).text())
}

func TestAWorldThatHangsHoldsUpNoPageAndKeepsItsQueue(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { c.Timeouts.Stuck = time.Hour })
	w := f.open("vale")
	f.hide(w, "rubies")
	hang := runtime.AskAsync[bool](w, Hang{})
	<-f.hanging
	inspect.SetPartTimeout(f.handler, 100*time.Millisecond)
	for range 5 {
		assert.Contains(t, f.get(worldQuery("world", "vale")).text(), "the world does not answer")
	}
	status, err := w.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, status.CommandsWaiting, "the command that hangs, and one question")
	assert.Contains(t, f.get(worldQuery("checkpoint", "vale")).text(), "rubies")

	f.release()
	inspect.SetPartTimeout(f.handler, 4*time.Second)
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
	f.await(worldQuery("world", "vale"), "vale Stuck")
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
		{"GET", "?view=world&name=vale&alarms=soon", 400, "soon"},
		{"GET", "?view=user", 400, "name is empty"},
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
