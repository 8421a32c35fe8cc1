package saveload

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
)

// RegisterCodec says how to save a type that you cannot change, or an interface: each T is saved as the Stored that
// save returns, and load turns that back. It holds for the whole process, wherever a T is saved or copied: in
// components, commands, replies, events and slots. Call it before you register or declare the types that hold a T.
//
// Stored is any type that can be saved. Neither function is called for a nil pointer, slice, map or interface. Both
// must be safe for concurrent use, and save must give equal results for equal values. A T that was saved before it had
// a codec still loads.
//
// The error matches [ErrInvalid]. Times and the language's own types, such as string and []byte, cannot have a codec.
func RegisterCodec[T, Stored any](save func(T) (Stored, error), load func(Stored) (T, error)) error {
	if err := codec.Register(save, load); err != nil {
		return fmt.Errorf("%w: the codec for %v: %w", ErrInvalid, reflect.TypeFor[T](), err)
	}
	return nil
}
