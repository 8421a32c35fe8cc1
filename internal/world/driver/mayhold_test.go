package driver

import (
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
)

func forgetfulGame() *Game {
	return &Game{components: map[string]*ComponentType{"Depot": {Hooks: Hooks{Forget: func(any, *World, string) {}}}}}
}

// unvisitedWorld returns a world that has an empty depot, and then what write adds.
func unvisitedWorld(t *testing.T, write func(*RowWriter)) *chain.Snapshot {
	header, err := (&Checkpoint{Visitors: Visitors{Counted: true}}).Header()
	require.NoError(t, err)
	base := func(w *RowWriter) { w.Component(Holder{}, "Depot", Saved{Version: 1, Data: marshal(t, depot{})}) }
	return snapshotOf(t, header, Rows(base), Rows(write))
}

func putRow(t *testing.T, w *RowWriter, key int, text string) {
	w.Table(Holder{}, "Depot", rowsPath, false, batchOfRows{codec.RowBatch{Put: marshal(t, map[int]string{key: text})}})
}

func TestAStoredWorldIsSearchedForAUser(t *testing.T) {
	for name, c := range map[string]struct {
		write             func(*RowWriter)
		noHook, givenHook bool
	}{
		"a seat":            {func(w *RowWriter) { w.Seats([]Seat{{User: "Zoe"}, {User: "bo"}}, nil) }, true, true},
		"a private profile": {func(w *RowWriter) { w.Private([]PrivateRow{{User: "Zoe"}}, nil) }, true, true},
		"a reply":           {func(w *RowWriter) { w.Replies([]Remembered{{Number: 1, User: "Zoe"}}, nil) }, true, true},
		"a seat given up":   {func(w *RowWriter) { w.Seats([]Seat{{User: "Zoe"}}, nil); w.Seats(nil, []string{"Zoe"}) }, false, true},
		"a row":             {func(w *RowWriter) { putRow(t, w, 1, "for zoe"); putRow(t, w, 2, "") }, false, true},
		"somebody else":     {func(w *RowWriter) { w.Seats([]Seat{{User: "bo"}}, nil); putRow(t, w, 1, "for bo") }, false, false},
	} {
		s := unvisitedWorld(t, c.write)
		for game, want := range map[*Game]bool{new(Game): c.noHook, forgetfulGame(): c.givenHook} {
			mayHold, err := game.MayHold(t.Context(), s, "Zoe")
			require.NoError(t, err)
			require.Equal(t, want, mayHold, name)
		}
	}
}

func TestSearchingForAUserDoesNotPutTheWorldTogether(t *testing.T) {
	s := unvisitedWorld(t, func(w *RowWriter) {
		for key := range 64 {
			putRow(t, w, key, strings.Repeat("x", 256<<10))
		}
	})
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	mayHold, err := forgetfulGame().MayHold(t.Context(), s, "zoe")
	goruntime.ReadMemStats(&after)
	require.NoError(t, err)
	require.False(t, mayHold)
	require.Less(t, int64(after.TotalAlloc-before.TotalAlloc), s.Bytes()/4)
}
