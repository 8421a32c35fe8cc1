package bench

import (
	"bytes"
	"context"
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/measure/benchdata"
	"github.com/greenroom/greenroom/saveload"
)

// Values are what a run saves in slots. [Typed] makes them.
type Values interface {
	save(ctx context.Context, saves saveload.Saves, slot saveload.Slot, n uint64, policy saveload.Policy) (revision uint64, err error)
	saveAsync(saves saveload.Saves, slot saveload.Slot, n uint64) *saveload.Op[uint64]
	load(ctx context.Context, saves saveload.Saves, slot saveload.Slot) error
	// readBack loads a slot, and returns a test of whether it holds the value for a number.
	readBack(ctx context.Context, saves saveload.Saves, slot saveload.Slot) (revision uint64, is func(n uint64) bool, err error)
}

// Typed returns values that are saved and loaded through a schema. value is given a random number for each save, and
// must return an equal value whenever it is given that number again, since that is how the data is checked. It is
// called from many goroutines, and its time counts as part of the save.
func Typed[T any](schema saveload.Schema[T], value func(n uint64) T) Values {
	equal := func(a, b T) bool { return codec.Diff(&a, &b) == "" }
	if schema.Codec != nil {
		equal = func(a, b T) bool {
			first, _ := schema.Codec.Marshal(&a)
			second, err := schema.Codec.Marshal(&b)
			return reflect.DeepEqual(a, b) || err == nil && bytes.Equal(first, second)
		}
	}
	return &typed[T]{schema, value, equal}
}

func rawValues(source *benchdata.Source) Values {
	return &typed[[]byte]{saveload.Raw, source.Payload, bytes.Equal}
}

type typed[T any] struct {
	schema saveload.Schema[T]
	value  func(n uint64) T
	equal  func(a, b T) bool
}

func (t *typed[T]) String() string { return fmt.Sprint(reflect.TypeFor[T]()) }

func (t *typed[T]) save(ctx context.Context, saves saveload.Saves, slot saveload.Slot, n uint64, policy saveload.Policy) (uint64, error) {
	if policy == 0 {
		return t.schema.Save(ctx, saves, slot, t.value(n))
	}
	return t.schema.Save(ctx, saves, slot, t.value(n), policy)
}

func (t *typed[T]) saveAsync(saves saveload.Saves, slot saveload.Slot, n uint64) *saveload.Op[uint64] {
	return t.schema.SaveAsync(saves, slot, t.value(n))
}

func (t *typed[T]) load(ctx context.Context, saves saveload.Saves, slot saveload.Slot) error {
	_, _, err := t.schema.Load(ctx, saves, slot)
	return err
}

func (t *typed[T]) readBack(ctx context.Context, saves saveload.Saves, slot saveload.Slot) (uint64, func(uint64) bool, error) {
	loaded, info, err := t.schema.Load(ctx, saves, slot)
	return info.Revision, func(n uint64) bool { return t.equal(loaded, t.value(n)) }, err
}
