package codec

import (
	"reflect"
	"unsafe"
)

// Appender encodes many values of one type, and leaves out their secret fields. For a flat type it neither looks anything up nor
// allocates.
type Appender struct {
	typ        reflect.Type
	layout     layout // nil unless the type is flat and has no secrets
	hasSecrets bool
}

// NewAppender returns the appender of a type.
func NewAppender(t reflect.Type) Appender {
	a := Appender{typ: t, hasSecrets: HasSecrets(t)}
	if r := rootOf(t); r.lenient == nil && !a.hasSecrets {
		a.layout = r.layout
	}
	return a
}

// HasSecrets reports whether Append leaves any field out.
func (a *Appender) HasSecrets() bool { return a.hasSecrets }

// Append encodes v into an empty buffer.
func (a *Appender) Append(buffer []byte, v any) ([]byte, error) {
	if a.layout != nil && reflect.TypeOf(v) == a.typ {
		// The second word of an interface points to its value, unless that is a pointer itself, which no flat type is.
		return a.layout.save(buffer, (*[2]unsafe.Pointer)(unsafe.Pointer(&v))[1]), nil
	}
	data, err := Append(buffer, v)
	if err != nil || !a.hasSecrets {
		return data, err
	}
	return WithoutSecrets(reflect.TypeOf(v), data)
}
