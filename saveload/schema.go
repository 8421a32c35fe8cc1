package saveload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
)

// Schema saves and loads values of one type. Its name and version are stored with each value, so that a value is never
// read as, or overwritten by, something that it is not.
//
// By default a value is stored as CBOR. A type that would lose data, through an unexported field, a channel, a function
// or an interface, is refused unless the field is tagged `save:"-"` or its type has a codec: see [RegisterCodec].
// A []byte is stored as it is.
type Schema[T any] struct {
	// Name must stay the same for good. Only a Schema[[]byte] may have none.
	Name string
	// Version grows by one with each migration.
	Version int
	// Migrations lead from each older version that should still load to the next.
	Migrations []Migration
	// Codec replaces CBOR, and the check of the type along with it.
	Codec Codec
}

// Raw saves and loads bytes as they are, under no schema.
var Raw Schema[[]byte]

// Codec turns values into bytes and back. It must be safe for concurrent use. Both methods get a pointer to the
// schema's type, or to the type that a migration reads. Marshal gives up the bytes that it returns.
type Codec interface {
	Marshal(value any) ([]byte, error)
	Unmarshal(data []byte, into any) error
}

// Migration turns a stored value of one version into one of the next. [Migrate] makes one.
type Migration codec.Step

// Migrate returns the migration from version from, whose type was From, to version from+1. It runs on each load of an
// older value, and changes nothing in the store.
func Migrate[From, To any](from int, fn func(From) (To, error)) Migration {
	return Migration(codec.NewStep(from, fn))
}

// Declare returns the schema, and an error that matches [ErrInvalid] if its type would lose data or its migrations do
// not lead to it. A schema that was not declared gives the same error on every use.
func Declare[T any](schema Schema[T]) (Schema[T], error) { return schema, schema.check() }

// SaveAsync starts a save and gives the slot's new revision once that is durable. value is captured before SaveAsync
// returns, and may be changed at once.
func (s Schema[T]) SaveAsync(saves Saves, slot Slot, value T, options ...SaveOption) *Op[uint64] {
	return serviceOf(saves).Write(s.put(slot, value, options))
}

// Save is [Schema.SaveAsync], waited for. It starts nothing if ctx has already ended. If ctx ends later the save goes
// on, and the error matches [ErrOutcomeUnknown] as well as ctx's own.
func (s Schema[T]) Save(ctx context.Context, saves Saves, slot Slot, value T, options ...SaveOption) (uint64, error) {
	return awaitWrite(ctx, Key{Slot: slot}, func() *Op[uint64] { return s.SaveAsync(saves, slot, value, options...) })
}

// Change captures value as one slot's part in a [Commit], which fails if the value cannot be encoded.
func (s Schema[T]) Change(slot Slot, value T, options ...SaveOption) Change {
	change := s.put(slot, value, options)
	if change.Borrowed {
		change.Payload, change.Borrowed = bytes.Clone(change.Payload), false
	}
	return Change{change}
}

// LoadAsync starts a load, which sees every save to the slot that was accepted before it and committed. An older
// version is migrated.
func (s Schema[T]) LoadAsync(saves Saves, slot Slot, options ...LoadOption) *Op[Loaded[T]] {
	return derive(s.read(saves, slot, options), func(stored Loaded[[]byte], loaded *engine.Promise[Loaded[T]]) {
		engine.Job("decode", loaded, func() (Loaded[T], error) {
			value, info, err := s.decode(slot, stored)
			return Loaded[T]{Value: value, Info: info}, err
		})
	})
}

// Load is [Schema.LoadAsync], waited for.
func (s Schema[T]) Load(ctx context.Context, saves Saves, slot Slot, options ...LoadOption) (value T, _ Info, _ error) {
	stored, err := awaitRead(ctx, Key{Slot: slot}, func() *Op[Loaded[[]byte]] { return s.read(saves, slot, options) })
	if err != nil {
		return value, Info{}, err
	}
	return s.decode(slot, stored)
}

// Claimed returns the value that a slot held when it was claimed, or the error that a load would have given then.
func (s Schema[T]) Claimed(claim *Claim) (value T, _ Info, _ error) {
	err := s.check()
	switch {
	case err != nil:
	case claim.grant.Err != nil:
		err = claim.grant.Err
	case claim.grant.Info.Revision == 0:
		err = ErrNotFound
	default:
		return s.decode(claim.slot, Loaded[[]byte]{Value: bytes.Clone(claim.grant.Payload), Info: claim.grant.Info})
	}
	return value, Info{}, named(Key{Slot: claim.slot}, err)
}

func (s Schema[T]) read(saves Saves, slot Slot, options []LoadOption) *Op[Loaded[[]byte]] {
	return request.Unseal[reader](saves).Read(slot, revisionOf(options), s.check())
}

func (s Schema[T]) isRaw() bool {
	_, isBytes := any((*T)(nil)).(*[]byte)
	return isBytes && s.Codec == nil
}

func (s Schema[T]) steps() []codec.Step {
	steps := make([]codec.Step, len(s.Migrations))
	for i, migration := range s.Migrations {
		steps[i] = codec.Step(migration)
	}
	return steps
}

func (s Schema[T]) check() error {
	if err := s.fault(); err != nil {
		return fmt.Errorf("%w: schema %q: %w", ErrInvalid, s.Name, err)
	}
	return nil
}

func (s Schema[T]) fault() error {
	switch {
	case s.Name == "" && !s.isRaw():
		return errors.New("it needs a name")
	case s.Version < 0:
		return fmt.Errorf("its version is %d, and must not be negative", s.Version)
	}
	if s.Codec == nil && !s.isRaw() {
		if err := codec.Check(reflect.TypeFor[T](), false); err != nil {
			return err
		}
	}
	if len(s.Migrations) == 0 {
		return nil
	}
	steps := s.steps()
	if err := codec.CheckSteps(steps, s.Version, reflect.TypeFor[T]()); err != nil || s.Codec != nil {
		return err
	}
	return codec.CheckStepTypes(steps, false)
}

func (s Schema[T]) put(slot Slot, value T, options []SaveOption) call {
	change := newCall(slot, WritePut, options...)
	change.Schema, change.Version, change.Err = s.Name, s.Version, s.check()
	switch {
	case change.Err != nil:
	case s.isRaw():
		change.Payload, change.Borrowed = *any(&value).(*[]byte), true
	default:
		change.Payload, change.Err = s.encode(value)
	}
	return change
}

func (s Schema[T]) format() Codec {
	if s.Codec != nil {
		return s.Codec
	}
	return defaultCodec{}
}

func (s Schema[T]) encode(value T) (payload []byte, err error) {
	err = engine.Catch(func() (err error) {
		payload, err = s.format().Marshal(&value)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: encoding %s: %w", ErrInvalid, s.Name, err)
	}
	return payload, nil
}

func (s Schema[T]) decode(slot Slot, stored Loaded[[]byte]) (value T, _ Info, err error) {
	if err = s.accepts(stored); err != nil {
		return value, Info{}, named(Key{Slot: slot}, err)
	}
	if s.isRaw() && stored.Info.Version == s.Version {
		*any(&value).(*[]byte) = stored.Value
		return value, stored.Info, nil
	}
	decoded := new(T)
	err = engine.Catch(func() error {
		return codec.Upgrade(s.format(), s.steps(), stored.Info.Version, s.Version, stored.Value, decoded)
	})
	if err != nil {
		return value, Info{}, named(Key{Slot: slot}, fmt.Errorf("%w: %w", ErrWrongSchema, err))
	}
	return *decoded, stored.Info, nil
}

func (s Schema[T]) accepts(stored Loaded[[]byte]) error {
	info := stored.Info
	// Zero bytes are a value only to the codec that wrote them, as protobuf does for a message of defaults.
	mayBeEmpty := s.isRaw() || info.Schema != "" && (s.Codec != nil || info.Schema != s.Name || info.Version != s.Version)
	switch {
	case len(stored.Value) == 0 && !mayBeEmpty:
		return ErrEmpty
	case info.Schema != s.Name:
		return fmt.Errorf("%w: it holds %s, not %s", ErrWrongSchema, request.DescribeSchema(info.Schema), request.DescribeSchema(s.Name))
	case info.Version > s.Version:
		return fmt.Errorf("%w: it holds version %d, and this program knows up to %d", ErrTooNew, info.Version, s.Version)
	}
	return nil
}

// defaultCodec is CBOR that lets bytes pass, so that a migration can start from a version that was plain bytes.
type defaultCodec struct{}

func (defaultCodec) Marshal(value any) ([]byte, error) { return codec.Marshal(value) }

func (defaultCodec) Unmarshal(data []byte, into any) error {
	if raw, isBytes := into.(*[]byte); isBytes {
		*raw = data
		return nil
	}
	return codec.Unmarshal(data, into)
}
