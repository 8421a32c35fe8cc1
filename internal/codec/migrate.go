package codec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Format turns values into bytes and back.
type Format interface {
	Marshal(v any) ([]byte, error)
	Unmarshal(data []byte, into any) error
}

// CBOR is the default Format: this package's Marshal and Unmarshal.
var CBOR Format = cborFormat{}

type cborFormat struct{}

func (cborFormat) Marshal(v any) ([]byte, error)         { return Marshal(v) }
func (cborFormat) Unmarshal(data []byte, into any) error { return Unmarshal(data, into) }

// Step migrates a value from one version to the next.
type Step struct {
	from    int
	in, out reflect.Type
	run     func(from any) (to any, err error) // from a *From to a *To
}

// NewStep returns the step that turns a value of version from into one of version from+1.
func NewStep[From, To any](from int, fn func(From) (To, error)) Step {
	step := Step{from: from, in: reflect.TypeFor[From](), out: reflect.TypeFor[To]()}
	if fn != nil {
		step.run = func(old any) (_ any, err error) {
			defer catch(&err)
			next, err := fn(*old.(*From))
			return &next, err
		}
	}
	return step
}

// CheckSteps refuses steps that, in the order of their versions, do not form one chain of types that ends in final
// at version. The chain may begin at any version, and may be empty.
func CheckSteps(steps []Step, version int, final reflect.Type) error {
	steps = inOrder(steps)
	for i, step := range steps {
		switch {
		case step.run == nil:
			return errors.New("a migration has no function")
		case step.from < 0 || step.from >= version:
			return fmt.Errorf("there is a migration from version %d, but the current version is %d", step.from, version)
		case i > 0 && steps[i-1].from == step.from:
			return fmt.Errorf("there are two migrations from version %d", step.from)
		}
	}
	for i, step := range steps {
		nextVersion, nextType := version, final
		if i+1 < len(steps) {
			nextVersion, nextType = steps[i+1].from, steps[i+1].in
		}
		if nextVersion != step.from+1 {
			return fmt.Errorf("there is no migration from version %d to %d", step.from+1, step.from+2)
		}
		if step.out != nextType {
			return fmt.Errorf("the migration from version %d returns %v, but version %d is %v", step.from, step.out, nextVersion, nextType)
		}
	}
	return nil
}

// CheckStepTypes applies Check to the type that each step reads. It is for steps that are used with CBOR.
func CheckStepTypes(steps []Step, allowUnexported bool) error {
	for _, step := range steps {
		if err := Check(step.in, allowUnexported); err != nil {
			return fmt.Errorf("the migration from version %d: %w", step.from, err)
		}
	}
	return nil
}

func inOrder(steps []Step) []Step {
	byVersion := func(a, b Step) int { return cmp.Compare(a.from, b.from) }
	if slices.IsSortedFunc(steps, byVersion) {
		return steps
	}
	return slices.SortedFunc(slices.Values(steps), byVersion)
}

// Upgrade loads data of storedVersion into the value of version that into points to, through the steps between. A
// nil format means CBOR. A stored version from which no steps lead is an error that matches ErrMismatch; a step's
// own error is wrapped. With CBOR, the fields of into that are not saved are left alone.
func Upgrade(format Format, steps []Step, storedVersion, version int, data []byte, into any) error {
	if format == nil {
		format = CBOR
	}
	if storedVersion == version {
		return format.Unmarshal(data, into)
	}
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("loading needs a pointer to a value, not %T", into)
	}
	if err := CheckSteps(steps, version, target.Type().Elem()); err != nil {
		return err
	}
	steps = inOrder(steps)
	first := slices.IndexFunc(steps, func(step Step) bool { return step.from == storedVersion })
	if first < 0 {
		return fmt.Errorf("%w: no migration leads from version %d to %d", ErrMismatch, storedVersion, version)
	}
	value, err := migrate(format, steps[first:], data)
	if err != nil {
		return err
	}
	if _, isCBOR := format.(cborFormat); !isCBOR {
		target.Elem().Set(reflect.ValueOf(value).Elem())
		return nil
	}
	if data, err = Marshal(value); err != nil {
		return fmt.Errorf("migrating to version %d: %w", version, err)
	}
	return Unmarshal(data, into)
}

func migrate(format Format, steps []Step, data []byte) (any, error) {
	value := reflect.New(steps[0].in).Interface()
	err := format.Unmarshal(data, value)
	if err != nil {
		return nil, fmt.Errorf("reading version %d: %w", steps[0].from, err)
	}
	for _, step := range steps {
		if value, err = step.run(value); err != nil {
			return nil, fmt.Errorf("migrating from version %d to %d: %w", step.from, step.from+1, err)
		}
	}
	return value, nil
}
