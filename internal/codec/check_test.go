package codec_test

import (
	"container/list"
	"math/big"
	"net/netip"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/codec"
)

type (
	Base   struct{ ID int }
	Cached struct {
		Hits  int
		cache map[string]int
	}
	private struct{ Level int }
	loop    *loop

	// byValue has an UnmarshalText that cannot work.
	byValue struct{ N int }
	// writeOnly has half of a marshaler.
	writeOnly struct{ n int }
)

func (byValue) MarshalText() ([]byte, error)     { return nil, nil }
func (byValue) UnmarshalText([]byte) error       { return nil }
func (w writeOnly) MarshalText() ([]byte, error) { return []byte{byte(w.n)}, nil }

func TestCheckNamesTheFieldThatWouldBeLost(t *testing.T) {
	for want, value := range map[string]any{
		"Cached.cache cannot be saved: it is unexported": Cached{},
		"value.A[].cache cannot be saved":                struct{ A []*Cached }{},
		"value.A[key].cache cannot be saved":             struct{ A map[struct{ cache int }]int }{},
		"value.A cannot be saved: it is a channel":       struct{ A chan int }{},
		"value.A[] cannot be saved: it is a function":    struct{ A map[int]func() }{},
		"value.A cannot be saved: it is an interface":    struct{ A any }{},
		"value.A[] cannot be saved: it is a complex":     struct{ A [2]complex64 }{},
		"it is a memory address":                         struct{ A uintptr }{},
		"its keys hold pointers":                         struct{ A map[[1]*int]int }{},
		"never leads to a value":                         struct{ A loop }{},
		"embeds private":                                 struct{ *private }{},
		"UnmarshalText method that cannot set it":        struct{ A byValue }{},
		"value.A.n cannot be saved":                      struct{ A writeOnly }{},
		"value.A.name cannot be saved":                   struct{ A *time.Location }{},
		"two fields, Base.ID and ID": struct {
			Base
			ID int
		}{},
		"two fields, A and B": struct {
			A int `cbor:"B"`
			B int
		}{},
		"value.J cannot be saved": struct {
			J func() `json:"-"`
		}{},
	} {
		assert.ErrorContains(t, codec.Check(reflect.TypeOf(value), false), want)
	}
	assert.Error(t, codec.Check(nil, false))
}

func TestCheckPassesTaggedFieldsAndTypesThatMarshalThemselves(t *testing.T) {
	type fine struct {
		private
		Done  chan int `save:"-"`
		Hook  func()   `cbor:"-"`
		_     int
		At    time.Time
		Huge  *big.Int
		Peers map[netip.Addr]netip.Prefix
		Next  *fine
	}
	assert.NoError(t, codec.Check(reflect.TypeFor[fine](), false))
}

func TestAllowingUnexportedFieldsReachesOnlyTheTopAndWhatItEmbeds(t *testing.T) {
	type component struct {
		sync.Mutex
		Base
		*Cached
	}
	assert.NoError(t, codec.Check(reflect.TypeFor[*component](), true))
	assert.Error(t, codec.Check(reflect.TypeFor[*component](), false))
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[struct{ Inner Cached }](), true), "value.Inner.cache")
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[[]Cached](), true), "value[].cache")
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[struct{ list.List }](), true), "value.List.root")
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[struct{ *atomic.Int64 }](), true), "value.Int64.v")
}

func TestCheckAllocatesNothingTheSecondTime(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = codec.Check(reflect.TypeFor[Cached](), false) }))
}
