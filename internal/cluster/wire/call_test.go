package wire

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

type (
	mine struct{ Ore int }
	dig  struct{ Depth int }
)

func mineCodec(t *testing.T) Codec {
	r := world.NewRegistry()
	world.Component[mine](r, "Mine")
	world.Handle(r, "Dig", func(*mine, *world.World, dig) (int, error) { return 0, nil })
	game, err := (*driver.Registry)(r).Compile()
	require.NoError(t, err)
	return Codec{game}
}

// filler gives every field of a value something other than its zero, so that one which is lost on the way shows.
type filler struct {
	t       *testing.T
	samples map[reflect.Type]any // for the types that cannot be filled field by field
	count   int
}

func (f *filler) fill(v reflect.Value, path string) {
	f.count++
	if sample, ok := f.samples[v.Type()]; ok {
		v.Set(reflect.ValueOf(sample))
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(path)
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(1 + f.count%100).Convert(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fallthrough
	case kind == reflect.Array:
		f.fill(v.Index(0), path)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(f.filled(v.Type().Key(), path), f.filled(v.Type().Elem(), path))
	case kind == reflect.Struct:
		f.fillStruct(v, path)
	default:
		f.t.Errorf("%s is a %v, which needs a case in body.go to cross nodes, and a sample in this test", path, v.Type())
	}
}

func (f *filler) fillStruct(v reflect.Value, path string) {
	// These belong to one node: the promise of the answer, the handle's escort, and what a world notes on a command while it runs it.
	isCommand := v.Type() == reflect.TypeFor[driver.Request]()
	for field, value := range v.Fields() {
		switch name := path + "." + field.Name; {
		case field.Anonymous && field.Name == "Ask", field.Type == reflect.TypeFor[messages.Escort](), isCommand && (field.Name == "Origin" || !field.IsExported()):
		case field.Type == reflect.TypeFor[engine.Ticket[*messages.NextPatch]](): // a reader on another node asks without one
		case !field.IsExported():
			f.t.Errorf("%s is not exported, so it cannot cross nodes", name)
		default:
			f.fill(value, name)
		}
	}
}

func (f *filler) filled(t reflect.Type, path string) reflect.Value {
	v := reflect.New(t).Elem()
	f.fill(v, path)
	return v
}

func TestEveryFieldOfEveryRequestAndAnswerCrossesNodes(t *testing.T) {
	c, stream := mineCodec(t), engine.NewStream[messages.Event](nil, "an event", 1)
	url, err := experience.ParseURL("Valley?Bots=3#Gate")
	require.NoError(t, err)
	for _, route := range messages.Routes {
		t.Run(route.Name, func(t *testing.T) {
			f := &filler{t: t, samples: map[reflect.Type]any{
				reflect.TypeOf(url): url, reflect.TypeOf(stream): stream, reflect.TypeFor[time.Time](): time.Unix(1e9, 5).UTC(),
				reflect.TypeFor[error]():               c.Revive(c.Describe(errors.New("a failure"))),
				reflect.TypeFor[*driver.CommandType](): c.Game.CommandNamed("Dig"),
				reflect.TypeFor[any]():                 dig{Depth: 3},
			}}
			sent := route.New()
			f.fill(reflect.ValueOf(sent).Elem(), route.Name)
			out, err := c.Pack(sent)
			require.NoError(t, err)
			data, err := Encode(&Message{Kind: Request, Call: &out.Call})
			require.NoError(t, err)
			m, err := Decode(data)
			require.NoError(t, err)
			assert.Equal(t, out.Subscriber != nil, m.Call.Subscribe)
			received, err := c.Unpack(m.Call, out.Subscriber)
			require.NoError(t, err)
			assert.Equal(t, sent, received)

			f.samples[reflect.TypeFor[any]()] = 7 // Dig's reply
			answer := f.filled(sent.AnswerType(), "the answer").Interface()
			data, err = c.PackReply(received, answer)
			require.NoError(t, err)
			crossed, err := c.UnpackReply(sent, data, nil)
			require.NoError(t, err)
			assert.Equal(t, answer, crossed)
		})
	}
}

func TestARequestThatLacksItsPlayerOrItsStreamIsRefused(t *testing.T) {
	c := newCodec(t)
	for _, name := range []string{"Join", "Leave", "Drop", "Press", "Remap", "Subscribe"} {
		out, err := c.Pack(messages.RouteNamed(name).New())
		require.NoError(t, err)
		_, err = c.Unpack(&out.Call, nil)
		assert.ErrorIs(t, err, saveload.ErrInvalid, name)
	}
}
