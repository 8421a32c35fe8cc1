package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// ErrMismatch means that stored data does not fit the type that it is loaded into.
var ErrMismatch = errors.New("the stored value does not fit the type")

// pathError says where in a value a walk failed. Its path is gathered on the way out, so success costs nothing.
type pathError struct {
	steps    []string // innermost first
	cause    error
	mismatch bool
}

func (e *pathError) Error() string        { return e.path() + ": " + e.cause.Error() }
func (e *pathError) Unwrap() error        { return e.cause }
func (e *pathError) Is(target error) bool { return e.mismatch && target == ErrMismatch }

func (e *pathError) path() string {
	const shown = 12 // steps at each end of a long path
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > 2*shown {
		steps = slices.Replace(steps, shown, len(steps)-shown, " ... ")
	}
	return strings.Join(steps, "")
}

// under adds an outer step to the path of e, which is not nil.
func (e *pathError) under(step string) *pathError {
	e.steps = append(e.steps, step)
	return e
}

func failure(format string, args ...any) *pathError {
	return &pathError{cause: fmt.Errorf(format, args...)}
}

func mismatch(format string, args ...any) *pathError {
	return &pathError{cause: fmt.Errorf(format, args...), mismatch: true}
}

func indexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

func keyStep(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return fmt.Sprintf("[%.64q]", key.String())
	}
	return fmt.Sprintf("[%v]", key)
}

// reference identifies what a map or slice refers to.
type reference struct {
	address unsafe.Pointer // which keeps the memory from being used for something else
	length  int
	typ     reflect.Type
}

func referenceOf(v reflect.Value) reference {
	r := reference{address: v.UnsafePointer(), typ: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	return r
}
