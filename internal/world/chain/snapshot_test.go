package chain

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

// chained returns a world with a base in lane 0, and four deltas of one piece each in lane 1, at ticks 4, 6, 8 and 10.
func chained(t *testing.T) *harness {
	h := newHarness(t, 2)
	h.set(0, 200, 42)
	require.NoError(t, h.checkpoint(false, nil))
	for i := range 4 {
		h.set(i, 5, 42)
		require.NoError(t, h.checkpoint(false, nil))
	}
	return h
}

func (h *harness) payload(key saveload.Key) []byte {
	loaded, err := Direct{h.store}.StartLoad(context.Background(), key, 0)()
	require.NoError(h.t, err)
	return loaded.Value
}

func TestDamageIsCorruptAndTheChainCanBeCutBeforeIt(t *testing.T) {
	damages := map[string]func(*harness, saveload.Key) saveload.Write{
		"missing": func(h *harness, key saveload.Key) saveload.Write {
			return h.write(key, saveload.WriteDelete, "", nil, 0)
		},
		"flipped": func(h *harness, key saveload.Key) saveload.Write {
			write := h.write(key, saveload.WritePut, PieceSchema, h.payload(key), 1)
			write.Record.Data[20] ^= 1
			return write
		},
		"another piece": func(h *harness, key saveload.Key) saveload.Write {
			return h.write(key, saveload.WritePut, PieceSchema, h.payload(pieceKey(testWorld, 0, 1)), 1)
		},
		"left by a write that failed": func(h *harness, key saveload.Key) saveload.Write {
			stale := AppendBatch(h.payload(key)[:sumBytes], Batch{Collection: "r000", Put: []byte("stale")})
			return h.write(key, saveload.WritePut, PieceSchema, stale, 1)
		},
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			for _, at := range []struct {
				lane, index int
				whole       string
			}{{0, 0, ""}, {0, 7, ""}, {1, 0, "2"}, {1, 2, "6"}, {1, 3, "8"}} {
				h := chained(t)
				h.send(damage(h, pieceKey(testWorld, at.lane, at.index)))
				_, err := readRows(h.open(0))
				require.ErrorIs(t, err, saveload.ErrCorrupt)
				require.NotErrorIs(t, err, saveload.ErrNotFound)

				whole, err := h.open(0).LastWhole(t.Context())
				if at.whole == "" {
					require.ErrorIs(t, err, saveload.ErrCorrupt)
					continue
				}
				require.NoError(t, err)
				require.Equal(t, at.whole, string(whole.Header))
				read, err := readRows(whole)
				require.NoError(t, err)
				require.Equal(t, h.byTick[at.whole], read)
			}
		})
	}
}

func TestAReaderStartsAgainWhenTheWorldReplacesItsBase(t *testing.T) {
	h := chained(t)
	replaceBase := func() {
		for range 3 {
			h.set(0, 200, 42)
			require.NoError(t, h.checkpoint(false, nil))
		}
	}
	var read rows
	tries := 0
	require.NoError(t, Read(t.Context(), Direct{h.store}, testWorld, 0, func(s *Snapshot) (err error) {
		if tries++; tries == 1 {
			replaceBase()
		}
		read, err = readRows(s)
		return err
	}))
	require.Equal(t, 2, tries)
	require.Equal(t, h.live, read)

	overtaken := func(s *Snapshot) error {
		replaceBase()
		_, err := readRows(s)
		return err
	}
	require.ErrorIs(t, Read(t.Context(), Direct{h.store}, testWorld, h.writer.head.Revision, overtaken), saveload.ErrNotFound)
	require.ErrorIs(t, Read(t.Context(), Direct{h.store}, testWorld, 0, overtaken), saveload.ErrConflict)
}

func TestDamageIsNotTakenForAWorldThatMovedOn(t *testing.T) {
	h := chained(t)
	s := h.open(0)
	for range 3 {
		require.NoError(t, h.checkpoint(false, nil))
	}
	h.send(h.write(pieceKey(testWorld, 1, 1), saveload.WriteDelete, "", nil, 0))
	_, err := readRows(s)
	require.ErrorIs(t, err, saveload.ErrCorrupt)
	require.ErrorContains(t, err, "piece 1.1 of its deltas")
}

func TestReplacingAWorldKeepsItsOlderRevisionAndReusesLanes(t *testing.T) {
	h := chained(t)
	for range 6 {
		h.set(0, 100, 42)
		revision, err := Replace(testWorld, h.survey(), tiny, Content{Rows: h.live.source()}, h.commit)
		require.NoError(t, err)
		h.stored[revision] = maps.Clone(h.live)
		h.check()
	}
	require.LessOrEqual(t, len(h.survey().lanes), 4)
}

func TestASmallWorldResumesWithoutListing(t *testing.T) {
	h := newHarness(t, 2)
	survey := func() (err error) {
		_, err = Survey(t.Context(), unlistable{}, testWorld, h.open(0), HeadOf(h.head(RootKey(testWorld))), false)
		return err
	}
	h.set(0, 2, 42)
	require.NoError(t, h.checkpoint(false, nil))
	require.NoError(t, survey())

	h.set(0, 200, 42)
	h.failAfter = 1
	require.Error(t, h.checkpoint(false, nil))
	require.ErrorIs(t, survey(), saveload.ErrUnavailable, "the failed write has left pieces")
}

type unlistable struct{ Store }

func (unlistable) List(context.Context, saveload.Query) ([]saveload.Listing, error) {
	return nil, saveload.ErrUnavailable
}

func FuzzRoot(f *testing.F) {
	root := Root{Header: []byte("h"), segments: []segment{{1, 2, 3, 4, 5}}, retired: []retiredLane{{6, 7}}, tidySerial: 8}
	f.Add(AppendBatch(root.Encode(), Batch{Collection: "c", Put: []byte("p"), Deleted: []byte("d")}))
	f.Fuzz(func(t *testing.T, payload []byte) {
		root, err := decodeRoot(payload)
		if err != nil {
			require.ErrorIs(t, err, saveload.ErrCorrupt)
			return
		}
		again, err := decodeRoot(root.Encode())
		require.NoError(t, err)
		require.Equal(t, root, again)
		if err := eachEntry(root.tail, func(entry) error { return nil }); err != nil {
			require.ErrorIs(t, err, saveload.ErrCorrupt)
		}
	})
}
