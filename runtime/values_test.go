package runtime_test

import (
	"bytes"
	"container/list"
	"encoding/gob"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// startWith runs a game whose one component is a T.
func startWith[T any](l *lab, register func(*world.Registry)) (*runtime.Runtime, *runtime.World) {
	rt := l.start(func(cfg *runtime.Config) {
		cfg.Content = tree("{kind: Experience, name: Only, default: true, actions: [{type: AddComponents, world: [State]}]}")
		cfg.Registry = world.NewRegistry()
		world.Component[T](cfg.Registry, "State")
		register(cfg.Registry)
	})
	return rt, l.open(rt, "valley", runtime.Stepped)
}

// requireResumes fills a component, restarts the runtime, and checks the component inside the resumed world.
func requireResumes[T any](t *testing.T, fill func(*T), holds func(*T) bool) {
	inLab(t, func(l *lab) {
		type Fill struct{}
		type Check struct{}
		register := func(r *world.Registry) {
			world.Handle(r, "Fill", func(state *T, _ *world.World, _ Fill) (bool, error) {
				fill(state)
				return holds(state), nil
			})
			world.Query(r, "Check", func(state *T, _ *world.World, _ Check) (bool, error) { return holds(state), nil })
		}
		rt, w := startWith[T](l, register)
		require.True(l, ask[bool](l, w, Fill{}, runtime.Durable()))
		require.NoError(l, rt.Stop(l.ctx))
		_, w = startWith[T](l, register)
		require.True(l, ask[bool](l, w, Check{}))
	})
}

type box[V any] struct{ Value V }

// requireComesBack takes a value through a component, a command with its reply and event, and a slot.
func requireComesBack[V any](t *testing.T, build func() V, holds func(V) bool) {
	requireResumes(t, func(b *box[V]) { b.Value = build() }, func(b *box[V]) bool { return holds(b.Value) })
	inLab(t, func(l *lab) {
		rt, w := startWith[struct{}](l, func(r *world.Registry) {
			world.Event[box[V]](r, "Echoed")
			world.Handle(r, "Echo", func(_ *struct{}, w *world.World, command box[V]) (box[V], error) {
				world.Emit(w, command)
				return command, nil
			})
		})
		events, err := runtime.Subscribe(l.ctx, w)
		require.NoError(l, err)
		for range 2 { // the second reply is the remembered one
			require.True(l, holds(ask[box[V]](l, w, box[V]{build()}, runtime.IdempotencyKey("once")).Value), "in a reply")
		}
		event, err := events.Next(l.ctx)
		require.NoError(l, err)
		require.True(l, holds(event.Value.(box[V]).Value), "in an event")

		schema, slot := saveload.Schema[V]{Name: "value", Version: 1}, saveload.Slot{User: "ana", Name: "value"}
		_, err = schema.Save(l.ctx, rt.Saves(), slot, build())
		require.NoError(l, err)
		loaded, _, err := schema.Load(l.ctx, rt.Saves(), slot)
		require.NoError(l, err)
		require.True(l, holds(loaded), "in a slot")
	})
}

func TestPointersToOneValueStayOne(t *testing.T) {
	type item struct {
		Wear int
		Twin *item
	}
	type hero struct {
		Held *item
		Bag  []*item
	}
	requireComesBack(t, func() hero {
		sword := &item{Wear: 3}
		sword.Twin = &item{Wear: 3, Twin: sword}
		return hero{sword, []*item{sword.Twin, sword}}
	}, func(h hero) bool {
		return h.Held == h.Bag[1] && h.Held != h.Bag[0] && h.Bag[0].Twin == h.Held && h.Held.Wear == 3
	})
}

func TestAPointerBackToTheComponentStaysThat(t *testing.T) {
	type guild struct {
		Members []struct{ Guild *guild }
		Ranks   world.Table[int, string]
	}
	requireResumes(t, func(g *guild) {
		g.Members = []struct{ Guild *guild }{{g}}
		g.Ranks.Set(1, "squire")
	}, func(g *guild) bool { return g.Members[0].Guild == g && g.Ranks.Len() == 1 })
}

func TestATableComesBackWithItsRows(t *testing.T) {
	type row struct{ Held, Same *int }
	requireComesBack(t, func() (table world.Table[string, row]) {
		held := new(7)
		table.Set("a", row{held, held})
		table.Set("b", row{held, new(7)})
		return table
	}, func(table world.Table[string, row]) bool {
		rows := maps.Collect(table.All())
		return len(rows) == 2 && rows["a"].Held == rows["a"].Same && rows["b"].Held != rows["b"].Same && *rows["a"].Held == 7
	})
}

func TestATimeKeepsItsZone(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	requireComesBack(t, func() time.Time { return time.Date(2026, 3, 28, 4, 0, 0, 0, berlin) },
		func(at time.Time) bool {
			return at.AddDate(0, 0, 1).Format(time.RFC3339) == "2026-03-29T04:00:00+02:00"
		})
}

type jsonPurse struct{ gold int }

func (p jsonPurse) MarshalJSON() ([]byte, error)     { return json.Marshal(p.gold) }
func (p *jsonPurse) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.gold) }

type gobPurse struct{ coins map[string]int }

func (p gobPurse) GobEncode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(p.coins)
	return out.Bytes(), err
}

func (p *gobPurse) GobDecode(data []byte) error {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&p.coins)
}

func TestUnexportedStateIsSavedThroughItsJSONOrGobMethods(t *testing.T) {
	requireResumes(t, func(p *jsonPurse) { p.gold = 5 }, func(p *jsonPurse) bool { return p.gold == 5 })
	requireResumes(t, func(p *gobPurse) { p.coins = map[string]int{"gold": 5} }, func(p *gobPurse) bool { return p.coins["gold"] == 5 })
	requireComesBack(t, func() []gobPurse { return []gobPurse{{map[string]int{"gold": 5}}} }, func(p []gobPurse) bool { return p[0].coins["gold"] == 5 })
}

func TestANullUUIDIsSaved(t *testing.T) {
	ids := [2]uuid.NullUUID{{}, {UUID: uuid.Max, Valid: true}}
	requireComesBack(t, func() [2]uuid.NullUUID { return ids }, func(loaded [2]uuid.NullUUID) bool { return loaded == ids })
}

func TestProtobufMessagesAreSaved(t *testing.T) {
	build := func() *structpb.Struct {
		message, _ := structpb.NewStruct(map[string]any{"hp": 5, "tags": []any{"a", nil}})
		message.ProtoReflect().SetUnknown([]byte{0x78, 1})
		return message
	}
	requireComesBack(t, build, func(loaded *structpb.Struct) bool { return proto.Equal(build(), loaded) })

	inLab(t, func(l *lab) {
		_, w := startWith[struct{}](l, func(r *world.Registry) {
			world.Handle(r, "Double", func(_ *struct{}, _ *world.World, n *wrapperspb.Int32Value) (*wrapperspb.Int32Value, error) {
				n.Value *= 2
				return n, nil
			})
		})
		command := wrapperspb.Int32(4)
		for range 2 {
			require.EqualValues(l, 8, ask[*wrapperspb.Int32Value](l, w, command, runtime.IdempotencyKey("once")).Value)
		}
		require.EqualValues(l, 4, command.Value)
	})
}

func TestJSONValuesKeepTheirTypes(t *testing.T) {
	requireComesBack(t, func() map[string]any {
		return map[string]any{"hp": 5.0, "level": 5, "bag": []any{"rope", nil, map[string]any{"lit": true}}}
	}, func(m map[string]any) bool {
		text, _ := json.Marshal(m["bag"])
		return m["hp"] == 5.0 && m["level"] == 5 && string(text) == `["rope",null,{"lit":true}]`
	})
}

func TestATypeThatYouDoNotOwnCanBeGivenACodec(t *testing.T) {
	require.NoError(t, saveload.RegisterCodec(func(queue *list.List) (names []string, _ error) {
		for e := queue.Front(); e != nil; e = e.Next() {
			names = append(names, e.Value.(string))
		}
		return names, nil
	}, func(names []string) (*list.List, error) {
		queue := list.New()
		for _, name := range names {
			queue.PushBack(name)
		}
		return queue, nil
	}))
	requireComesBack(t, func() *list.List {
		queue := list.New()
		queue.PushBack("ana")
		return queue
	}, func(queue *list.List) bool { return queue.Len() == 1 && queue.Front().Value == "ana" })

	err := saveload.RegisterCodec(func(string) (int, error) { return 0, nil }, func(int) (string, error) { return "", nil })
	require.ErrorIs(t, err, saveload.ErrInvalid)
}

type link struct{ Next *link }

func links(count int) (head link) {
	for range count {
		head = link{new(head)}
	}
	return head
}

func TestWhatIsTooDeepToSaveIsRefusedAtTheDoor(t *testing.T) {
	type Try struct{ Way string }
	endless := links(3_000_000)
	inLab(t, func(l *lab) {
		var registry *world.Registry
		rt, w := startWith[box[[]link]](l, func(r *world.Registry) {
			registry = r
			world.Event[link](r, "Linked")
			world.Handle(r, "Keep", func(b *box[[]link], _ *world.World, command link) (int, error) {
				b.Value = append(b.Value, command)
				return len(b.Value), nil
			})
			world.Handle(r, "Try", func(_ *box[[]link], w *world.World, command Try) (reply link, err error) {
				switch command.Way {
				case "Do":
					_, err = world.Do[int](w, endless)
				case "Send":
					err = world.Send(w, "other", endless)
				case "After":
					world.After(w, time.Second, endless)
				case "Emit":
					world.Emit(w, endless)
				case "reply":
					reply = endless
				}
				return reply, err
			})
		})
		nested := func(depth int) []byte {
			return []byte(strings.Repeat(`{"Next":`, depth) + "null" + strings.Repeat("}", depth))
		}
		deepest, err := registry.DecodeCommand("Keep", nested(4950))
		require.NoError(l, err)
		require.Equal(l, 1, ask[int](l, w, deepest, runtime.Durable()), "what is let in can be saved")
		_, err = registry.DecodeCommand("Keep", nested(5000))
		require.ErrorIs(l, err, saveload.ErrInvalid)
		require.ErrorContains(l, err, "nested more than")

		_, err = runtime.Ask[int](l.ctx, w, endless)
		require.True(l, errors.Is(err, saveload.ErrInvalid) && errors.Is(err, runtime.ErrNotRun), err)
		_, err = saveload.Schema[link]{Name: "links"}.Save(l.ctx, rt.Saves(), saveload.Slot{User: "ana", Name: "links"}, endless)
		require.ErrorIs(l, err, saveload.ErrInvalid)

		for _, way := range []string{"Do", "Send", "After", "Emit", "reply"} {
			w := l.open(rt, way, runtime.Stepped)
			_, err = runtime.Ask[link](l.ctx, w, Try{way})
			require.ErrorContains(l, err, "nested more than", way)
		}
	})
}
