package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// snapshotOf returns a world that is its root alone.
func snapshotOf(t require.TestingT, header []byte, sources ...chain.Source) *chain.Snapshot {
	root := (&chain.Root{Header: header}).Encode()
	for _, source := range sources {
		require.NoError(t, source(100, func(b chain.Batch) error {
			root = chain.AppendBatch(root, b)
			return nil
		}))
	}
	s, err := chain.NewSnapshot(nil, "w", saveload.Info{Schema: CheckpointSchema, Version: CheckpointVersion}, root)
	require.NoError(t, err)
	return s
}

func marshal(t require.TestingT, v any) []byte {
	data, err := codec.Marshal(v)
	require.NoError(t, err)
	return data
}

// fillAll gives every saved field a value of its own, so that a field which the format forgets shows.
func fillAll(v reflect.Value, next *int) {
	*next++
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("save") != "-" {
				fillAll(value, next)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillAll(v.Elem(), next)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 3, 3))
		for i := range 3 {
			fillAll(v.Index(i), next)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range 2 {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fillAll(key, next)
			fillAll(value, next)
			v.SetMapIndex(key, value)
		}
	case reflect.String:
		v.SetString("é" + strings.Repeat("x", *next))
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(*next).Convert(v.Type()))
	}
}

func TestEveryFieldOfACheckpointIsStored(t *testing.T) {
	c := new(Checkpoint)
	fillAll(reflect.ValueOf(c).Elem(), new(0))
	for user, profile := range c.Private {
		profile.Books = Books{} // a private profile has none
		c.Private[user] = profile
	}
	content, err := c.Content()
	require.NoError(t, err)
	read, err := ReadCheckpoint(t.Context(), snapshotOf(t, content.Header, content.Rows))
	require.NoError(t, err)
	require.Equal(t, c, read)
}

func TestEveryFieldOfAProfilesBooksIsStored(t *testing.T) {
	var p Profile
	fillAll(reflect.ValueOf(&p.Books).Elem(), new(0))
	encoded, err := p.Encode()
	require.NoError(t, err)
	read, err := ProfileFrom(encoded)
	require.NoError(t, err)
	require.Equal(t, p.Books, read.Books)
}

func TestReceiptsLoseTheirOldestRepliesBeforeAnyKey(t *testing.T) {
	limits := &Limits{Receipts: 4, PayloadBytes: 64 << 20}
	var receipts []Receipt
	for _, key := range []string{"a", "b", "c"} {
		receipts = withReceipt(receipts, Receipt{Key: key, Reply: make([]byte, receiptReplyBytes/3)}, limits)
	}
	captured := receipts
	receipts = withReceipt(receipts, Receipt{Key: "d", Reply: make([]byte, receiptReplyBytes/3)}, limits)
	receipts = withReceipt(receipts, Receipt{Key: "e", Reply: make([]byte, receiptReplyBytes+1)}, limits)
	var kept []string
	for _, receipt := range receipts {
		kept = append(kept, fmt.Sprint(receipt.Key, " ", receipt.Reply != nil))
	}
	require.Equal(t, []string{"b true", "c true", "d true", "e false"}, kept)
	require.NotNil(t, captured[0].Reply, "a capture's list does not change")
	require.Nil(t, withReceipt(captured, Receipt{Key: "d", Reply: make([]byte, 3)}, limits)[0].Reply)
}

type depot struct {
	Rows map[int]int
	Paid int
}

// rowsPath is the path of depot.Rows: its key in CBOR.
const rowsPath = "\x64Rows"

type batchOfRows struct{ codec.RowBatch }

func (batchOfRows) Len() int { return 1 }

func (b batchOfRows) Encode(_ int, yield func(codec.RowBatch) error) error { return yield(b.RowBatch) }

func TestDeltasGiveTheWorldThatAModelDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := map[Holder]*depot{}
		var deltas []chain.Source
		write := func(delta func(*RowWriter)) { deltas = append(deltas, Rows(delta)) }
		holders := rapid.SampledFrom([]Holder{{}, {ScopePawn, "ana"}, {ScopePlayer, "ana"}, {ScopePawn, "bo"}})
		small := rapid.IntRange(0, 3)
		fields := func(paid int) Saved {
			return Saved{Version: 1, Data: marshal(t, depot{Rows: map[int]int{}, Paid: paid})}
		}
		replace := func(h Holder) {
			saved := fields(0)
			model[h] = &depot{Rows: map[int]int{}}
			write(func(w *RowWriter) {
				w.Seats([]Seat{{User: "ana"}, {User: "bo"}}, nil)
				w.Private([]PrivateRow{{User: "ana"}}, nil)
				w.Component(h, "Depot", saved)
			})
		}
		held := func(t *rapid.T) Holder {
			h := holders.Draw(t, "holder")
			if model[h] == nil {
				replace(h)
			}
			return h
		}
		t.Repeat(map[string]func(*rapid.T){
			"replace": func(t *rapid.T) { replace(holders.Draw(t, "holder")) },
			"fields": func(t *rapid.T) {
				h := held(t)
				model[h].Paid++
				saved := fields(model[h].Paid)
				write(func(w *RowWriter) { w.Fields(h, "Depot", saved) })
			},
			"rows": func(t *rapid.T) {
				h, reset, key, row := held(t), small.Draw(t, "reset") == 0, small.Draw(t, "key"), small.Draw(t, "row")
				if reset {
					clear(model[h].Rows)
				}
				model[h].Rows[key] = row
				delete(model[h].Rows, key+1)
				batch := batchOfRows{codec.RowBatch{Put: marshal(t, map[int]int{key: row}), Deleted: marshal(t, []int{key + 1})}}
				write(func(w *RowWriter) { w.Table(h, "Depot", rowsPath, reset, batch) })
			},
			"drop": func(t *rapid.T) {
				h, withHolder := held(t), rapid.Bool().Draw(t, "with its holder")
				delete(model, h)
				write(func(w *RowWriter) {
					switch {
					case withHolder && h.Scope == ScopePawn:
						w.Seats([]Seat{{User: h.User}}, []string{h.User})
					case withHolder && h.Scope == ScopePlayer:
						w.Private([]PrivateRow{{User: h.User}}, []string{h.User})
					default:
						w.DropComponent(h, "Depot")
					}
				})
			},
		})
		header, err := new(Checkpoint).Header()
		require.NoError(t, err)
		s := snapshotOf(t, header, deltas...)
		require.Equal(t, model, depotsOf(t, s))

		outline, err := ReadOutline(context.Background(), s)
		require.NoError(t, err)
		copied, err := outline.Content(context.Background())
		require.NoError(t, err)
		require.Equal(t, model, depotsOf(t, snapshotOf(t, copied.Header, copied.Rows)))

		previews, err := outline.Preview(context.Background())
		require.NoError(t, err)
		require.Equal(t, model[Holder{}] != nil, len(previews) == 1)
		for _, p := range previews {
			shown, err := codec.ToJSON(p.Saved.Data)
			require.NoError(t, err)
			want, err := json.Marshal(model[Holder{}])
			require.NoError(t, err)
			require.JSONEq(t, string(want), string(shown))
		}
	})
}

func depotsOf(t require.TestingT, s *chain.Snapshot) map[Holder]*depot {
	c, err := ReadCheckpoint(context.Background(), s)
	require.NoError(t, err)
	stored := map[Holder]map[string]Saved{{}: c.Components, {ScopePlayer, "ana"}: c.Private["ana"].Components}
	for _, seat := range c.Seats {
		stored[Holder{ScopePawn, seat.User}] = seat.Pawn
	}
	depots := map[Holder]*depot{}
	for h, components := range stored {
		if saved, found := components["Depot"]; found {
			depots[h] = new(depot)
			require.NoError(t, (&Lineage{Version: 1}).upgrade(saved, depots[h]))
		}
	}
	return depots
}

func TestRowsThatBelongToNothingAreCorrupt(t *testing.T) {
	header, err := new(Checkpoint).Header()
	require.NoError(t, err)
	for want, write := range map[string]func(*RowWriter){
		`component Body of pawn "ana" has no seat`:       func(w *RowWriter) { w.Component(Holder{ScopePawn, "ana"}, "Body", Saved{}) },
		"table Rows of component Depot has no component": func(w *RowWriter) { w.Table(Holder{}, "Depot", rowsPath, true, batchOfRows{}) },
		`unknown collection "alarms"`:                    func(w *RowWriter) { w.emit(chain.Batch{Collection: "alarms"}) },
	} {
		_, err := ReadCheckpoint(t.Context(), snapshotOf(t, header, Rows(write)))
		require.ErrorIs(t, err, saveload.ErrCorrupt)
		require.ErrorContains(t, err, want)
	}
}

func TestAClientCannotPushOutTheHostsReceipts(t *testing.T) {
	limits := &Limits{Receipts: 2, PayloadBytes: 64 << 20}
	host := Receipt{Key: "order", Reply: []byte{1}}
	receipts := []Receipt{host}
	for i := range 5 {
		receipts = withReceipt(receipts, Receipt{Key: fmt.Sprint(ClientReceipts, i), Reply: make([]byte, receiptReplyBytes)}, limits)
	}
	require.Len(t, receipts, 3)
	require.Equal(t, host, receipts[0])
}
