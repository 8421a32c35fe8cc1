package codec_test

import (
	"encoding/hex"
	"encoding/json"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/internal/codec"
)

type room struct {
	ID    int
	Doors map[int8]*room
	Key   **room
}

// drawRooms draws any graph, and returns a function that builds it.
func drawRooms(t *rapid.T) func() []*room {
	const count = 5
	links := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, count-1), 3, 3), 0, 12).Draw(t, "links")
	return func() []*room {
		rooms, keys := make([]*room, count), make([]**room, count)
		for i := range rooms {
			rooms[i] = &room{ID: i, Doors: map[int8]*room{}}
			keys[i] = new(rooms[i])
		}
		*keys[0] = nil
		for _, l := range links {
			rooms[l[0]].Doors[int8(l[1]-2)] = rooms[l[2]]
			rooms[l[1]].Key = keys[l[0]]
		}
		return rooms
	}
}

func TestAnyGraphOfPointersIsSavedAndCopiedAsThatGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		build := drawRooms(t)
		rooms := build()
		data := marshal(t, rooms)
		require.Equal(t, data, marshal(t, build()))
		for _, copied := range [][]*room{roundTrip(t, rooms), codec.Cloner[[]*room]()(rooms)} {
			require.Empty(t, codec.Diff(rooms, copied))
			for i, r := range copied {
				require.NotSame(t, rooms[i], r)
				require.Len(t, r.Doors, len(rooms[i].Doors))
				for door, next := range r.Doors {
					require.Same(t, copied[rooms[i].Doors[door].ID], next)
				}
				require.Equal(t, rooms[i].Key == nil, r.Key == nil)
				require.Equal(t, rooms[i].Key == rooms[0].Key, r.Key == copied[0].Key)
			}
		}
	})
}

func TestDamagedGraphsLoadOrAreAMismatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := marshal(t, drawRooms(t)())
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		for _, b := range []byte{0, 1, 9, 0x1b, 0x1c, 0x1d, 0x20, 0x28, 0x41, 0x81, 0xa1, 0xd8, 0xd9, 0xf6} {
			data[at] = b
			if err := codec.Unmarshal(data, new([]*room)); err != nil {
				require.ErrorIs(t, err, codec.ErrMismatch)
			}
			if shown, err := codec.ToJSON(data); err == nil {
				require.True(t, json.Valid(shown), "%s", shown)
			}
		}
	})
}

func TestOnlySharingChangesTheBytes(t *testing.T) {
	one := new(7)
	assert.Equal(t, "820707", hex.EncodeToString(marshal(t, []*int{one, new(7)})))
	assert.Equal(t, "d90128"+"82"+"d81c07"+"d81d00", hex.EncodeToString(marshal(t, []*int{one, one})))
	assert.Equal(t, "82a0a0", hex.EncodeToString(marshal(t, []*struct{}{{}, {}})), "such pointers are equal by chance")
	assert.Equal(t, "value[1]", codec.Diff([]*int{one, one}, []*int{one, new(7)}))
	assert.Equal(t, "value[1]", codec.Diff([]*int{one, new(7)}, []*int{one, one}))
}

func TestATypesOwnTagsAreNotTakenForSharing(t *testing.T) {
	reference, scope := &cbor.RawMessage{0xd8, 0x1d, 0}, &cbor.RawMessage{0xd9, 1, 0x28, 0}
	for _, v := range [][]*cbor.RawMessage{{reference, scope}, {scope, scope, reference}} {
		assert.Equal(t, v, roundTrip(t, v))
	}
}

func TestSharingThatTheTypeCannotHoldIsAMismatch(t *testing.T) {
	one := new(7)
	data := marshal(t, struct{ A, B *int }{one, one})
	assert.ErrorContains(t, codec.Unmarshal(data, new(struct{ A, B int })), "a pointer to a shared value")
	assert.ErrorContains(t, codec.Unmarshal(data, new(struct {
		A *int
		B *int64
	})), "shares this value with a *int")
}

func TestToJSONShowsASharedValueAtEachPointer(t *testing.T) {
	type fork struct{ Left, Right *fork }
	leaf := new(fork)
	leaf.Left = leaf
	shown, err := codec.ToJSON(marshal(t, fork{leaf, leaf}))
	require.NoError(t, err)
	assert.Equal(t, `{"Left":{"Left":"(shown above)","Right":null},"Right":{"Left":"(shown above)","Right":null}}`, string(shown))

	for range 100 {
		leaf = &fork{leaf, leaf}
	}
	shown, err = codec.ToJSON(marshal(t, leaf))
	require.NoError(t, err)
	assert.Less(t, len(shown), 4<<20)
}
