package chain

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/saveload"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.steps": "80"} {
		if err := flag.Set(name, value); err != nil { // defaults: the command line is parsed after this
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// In a transcript, +1.2 puts piece 2 of lane 1 and -1.2 deletes it. A row of the default size takes 50 bytes.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		h := newHarness(t, 2)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			h.log.Reset()
			first, count, size := 0, 0, 42
			h.failAfter = -1
			for name, into := range map[string]*int{"first": &first, "rows": &count, "size": &size, "fail-after": &h.failAfter} {
				d.MaybeScanArgs(t, name, into)
			}
			switch d.Cmd {
			case "checkpoint":
				h.set(first, count, size)
				if err := h.checkpoint(d.HasArg("last"), nil); err != nil {
					fmt.Fprintln(&h.log, "error:", err)
				}
			case "start-chore":
				h.startChore()
				fmt.Fprintln(&h.log, "started:", h.chore != nil)
			case "chore":
				h.startChore()
				h.finishChore()
			case "ask":
				h.writer.AskForRebase()
			case "crash":
				h.resume()
			default:
				t.Fatalf("unknown command %q", d.Cmd)
			}
			h.check()
			if h.writer.WantsCheckpoint() {
				fmt.Fprintln(&h.log, "a checkpoint is wanted")
			}
			if h.writer.ChoreIsUseless() {
				fmt.Fprintln(&h.log, "the chore is useless")
			}
			return h.log.String()
		})
	})
}

func TestEveryKeptRevisionReadsBackAndNothingElseStays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHarness(t, rapid.SampledFrom([]int{1, 2, 2, 5}).Draw(t, "history"))
		mayFail := func(t *rapid.T) {
			h.failAfter = rapid.SampledFrom([]int{-1, -1, -1, -1, -1, 0, 1, 2}).Draw(t, "failAfter")
		}
		change := func(t *rapid.T) {
			count := rapid.SampledFrom([]int{0, 1, 1, 3, 10, 10, 30, 120}).Draw(t, "rows")
			h.set(rapid.IntRange(0, 40).Draw(t, "first"), count, rapid.SampledFrom([]int{42, 42, 42, 0, 10}).Draw(t, "size"))
			mayFail(t)
		}
		checkpoint := func(t *rapid.T) {
			change(t)
			_ = h.checkpoint(false, rapid.SampledFrom([]func(){nil, nil, h.startChore, h.finishChore, h.writer.AskForRebase}).Draw(t, "during"))
		}
		h.set(0, 120, 42)
		t.Repeat(map[string]func(*rapid.T){
			"checkpoint": checkpoint, "checkpoint again": checkpoint, "checkpoint once more": checkpoint,
			"start a chore": func(*rapid.T) { h.startChore() },
			"end a chore":   func(t *rapid.T) { mayFail(t); h.finishChore() },
			"end": func(t *rapid.T) {
				if change(t); rapid.Bool().Draw(t, "closes") {
					h.finishChore()
					_ = h.checkpoint(true, nil)
				}
				h.resume()
			},
			"": func(*rapid.T) { h.check() },
		})
		h.failAfter = -1
		for range restAfterFailure + h.history + 3 {
			require.NoError(t, h.checkpoint(false, nil))
			for h.startChore(); h.chore != nil; h.startChore() {
				h.finishChore()
			}
		}
		require.False(t, h.writer.WantsCheckpoint())
		require.ElementsMatch(t, slices.Collect(maps.Keys(h.check())), h.pieces())
		require.LessOrEqual(t, len(h.writer.lanes), h.history+12)
	})
}

func TestWritesAndStorageFollowTheChanges(t *testing.T) {
	h := newHarness(t, 2)
	h.set(0, 500, 42)
	require.NoError(t, h.checkpoint(false, nil))
	h.log.Reset()
	var changed, mostPieces int64
	for i := range 300 {
		h.set(i*20%500, 20, 42)
		changed += h.changed.bytes()
		require.NoError(t, h.checkpoint(false, nil))
		h.finishChore()
		h.startChore()
		mostPieces = max(mostPieces, int64(len(h.pieces())))
	}
	piece := int64(tiny.piece())
	require.NotContains(t, h.log.String(), "wants everything")
	require.Less(t, int64(strings.Count(h.log.String(), "+"))*piece, 4*changed)
	require.Less(t, mostPieces*piece, 4*h.live.bytes())
	require.LessOrEqual(t, len(h.writer.lanes), 5)
	require.Equal(t, h.open(0).Bytes(), h.writer.Bytes())
}

func TestARowMustFitOnePayload(t *testing.T) {
	h := newHarness(t, 2)
	h.set(0, 3, 8000)
	require.NoError(t, h.checkpoint(false, nil))
	h.set(1, 1, 8192)
	err := h.checkpoint(false, nil)
	require.ErrorIs(t, err, saveload.ErrTooLarge)
	require.ErrorContains(t, err, "MaxPayloadBytes is 8192")
	h.check()
}
