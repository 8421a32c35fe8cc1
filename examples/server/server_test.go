package main

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

const threeWool = `{"good":"wool","count":3,"price":20}`

var anasProfile = []saveload.Key{{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: "ana"}}}

func startInMemory(t *testing.T) string {
	base, _ := start(t, runtime.Config{Store: memstore.New()})
	return base
}

func TestATradeReachesEveryoneAndEachBagOnlyItsOwner(t *testing.T) {
	base := startInMemory(t)
	ana, ben := connect(t, base, "north", "ana"), connect(t, base, "north", "ben")
	ana.must("/commands/Sell", threeWool)
	assert.JSONEq(t, `{"gold":80,"goods":{"wool":13,"salt":10}}`, ben.must("/commands/Buy", `{"offer":1}`))

	offer, taken := Offer{ID: 1, Seller: "ana", Good: "wool", Count: 3, Price: 20}, Taken{Offer: 1, By: "ben"}
	assert.Equal(t, offer, expect[Offer](ana, "offered"))
	assert.Equal(t, bag(100, 7), expect[Bag](ana, "bag"))
	assert.Equal(t, bag(120, 7), expect[Bag](ana, "bag"))
	assert.Equal(t, taken, expect[Taken](ana, "taken"))

	assert.Equal(t, offer, expect[Offer](ben, "offered"))
	assert.Equal(t, taken, expect[Taken](ben, "taken"))
	assert.Equal(t, bag(80, 13), expect[Bag](ben, "bag"))
}

func TestOneOfManyBuyersGetsAnOffer(t *testing.T) {
	base := startInMemory(t)
	connect(t, base, "north", "ana").must("/commands/Sell", threeWool)
	statuses := make([]int, 4)
	var buying sync.WaitGroup
	for i := range statuses {
		buyer := connect(t, base, "north", strings.Repeat("b", i+1))
		buying.Go(func() { statuses[i], _ = buyer.post("/commands/Buy", `{"offer":1}`, "") })
	}
	buying.Wait()
	assert.ElementsMatch(t, []int{200, 409, 409, 409}, statuses)
}

func TestARetryAfterARestartDoesNotSellTwice(t *testing.T) {
	config := runtime.Config{DataDir: t.TempDir()}
	base, stop := start(t, config)
	ana := connect(t, base, "north", "ana")
	_, first := ana.post("/commands/Sell", threeWool, "k1")
	stop()
	expect[Offer](ana, "offered")
	expect[Bag](ana, "bag")
	assert.Contains(t, expect[failure](ana, "end").Error, "stop")

	base, _ = start(t, config)
	_, second := connect(t, base, "north", "ana").post("/commands/Sell", threeWool, "k1")
	assert.Equal(t, first, second)
	view := connect(t, base, "north", "ana").view
	assert.Equal(t, bag(100, 7), view.Bag)
	assert.Len(t, view.Offers, 1)
}

func TestAnAnswerMeansThatTheTradeIsStored(t *testing.T) {
	store := memstore.New()
	base, _ := start(t, runtime.Config{Store: store, Worlds: []runtime.WorldOption{runtime.Autosave(0)}})
	ana := connect(t, base, "north", "ana")
	for _, good := range []string{"wool", "salt"} {
		before, err := store.Heads(t.Context(), anasProfile)
		require.NoError(t, err)
		ana.must("/commands/Sell", `{"count":1,"good":"`+good+`"}`)
		after, err := store.Heads(t.Context(), anasProfile)
		require.NoError(t, err)
		assert.Greater(t, after[0].Revision, before[0].Revision)
	}
}

func TestTheBagTravelsAndTheTakingsWait(t *testing.T) {
	base := startInMemory(t)
	north := connect(t, base, "north", "ana")
	north.must("/commands/Sell", threeWool)
	assert.Equal(t, View{Bag: bag(100, 7), Offers: []Offer{}}, connect(t, base, "south", "ana").view)
	status, _ := north.post("/commands/Withdraw", `{"offer":1}`, "")
	assert.Equal(t, http.StatusUnauthorized, status)

	connect(t, base, "north", "ben").must("/commands/Buy", `{"offer":1}`)
	assert.Equal(t, bag(120, 7), connect(t, base, "north", "ana").view.Bag)
	assert.Equal(t, bag(120, 7), connect(t, base, "south", "ana").view.Bag)
}

func TestLeavingEndsTheStream(t *testing.T) {
	ana := connect(t, startInMemory(t), "north", "ana")
	ana.must("/leave", "")
	assert.Contains(t, expect[failure](ana, "end").Error, "the player left")
}

func TestALostConnectionFreesTheProfileAfterTheGracePeriod(t *testing.T) {
	store := memstore.New()
	base, _ := start(t, runtime.Config{Store: store, Timeouts: runtime.Timeouts{Grace: time.Millisecond}})
	ana := connect(t, base, "north", "ana")
	free := func() bool {
		heads, err := store.Heads(t.Context(), anasProfile)
		return err == nil && heads[0].Holder == ""
	}
	require.False(t, free())
	require.NoError(t, ana.stream.Close())
	require.Eventually(t, free, 10*time.Second, 10*time.Millisecond)
}

func TestAClientThatMissedEventsGetsANewView(t *testing.T) {
	// A sale emits two events in one turn, so a queue of one soon overflows.
	base, _ := start(t, runtime.Config{Store: memstore.New(), Limits: runtime.Limits{Events: 1}})
	ana := connect(t, base, "north", "ana")
	for range 10 {
		ana.must("/commands/Sell", `{"good":"wool","count":1}`)
	}
	ana.must("/leave", "")
	views := 0
	for ana.lines.Scan() {
		if ana.lines.Text() == "event: view" {
			views++
		}
	}
	assert.Positive(t, views)
}

func TestBadRequestsAreNamedAndChangeNothing(t *testing.T) {
	base := startInMemory(t)
	connect(t, base, "north", "ana").must("/commands/Sell", `{"good":"wool","count":1,"price":500}`)
	ben := connect(t, base, "north", "ben")
	before := ben.must("/commands/Look", "")
	for _, c := range []struct {
		command, body string
		status        int
		says          string
	}{
		{"Steal", "", 404, "Steal"},
		{"Sell", "{", 400, "Sell"},
		{"Sell", `{"colour":"red"}`, 400, "colour"},
		{"Sell", strings.Repeat(" ", maxCommandBytes+1), 413, "too large"},
		{"Sell", `{"good":"wool","count":-1}`, 409, "at least 1"},
		{"Sell", `{"good":"wool","count":11}`, 409, "you have 10"},
		{"Buy", `{"offer":1}`, 409, "costs 500"},
		{"Buy", `{"offer":2}`, 409, "no such offer"},
		{"Withdraw", `{"offer":1}`, 409, "of yours"},
	} {
		status, reply := ben.post("/commands/"+c.command, c.body, "")
		assert.Equal(t, c.status, status, reply)
		assert.Contains(t, reply, c.says)
	}
	assert.Equal(t, before, ben.must("/commands/Look", ""))

	for path, want := range map[string]int{"/towns/west/events?user=ana": 404, "/towns/north/events": 400} {
		response, err := web.Get(base + path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, path)
	}
}
