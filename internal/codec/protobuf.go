package codec

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxMessageDepth keeps a message within what the protobuf library reads back: 10,000 levels, of which a map takes two.
const maxMessageDepth = 4_000

// protobufCodec saves a generated message in its wire format, unknown fields included. Proto.Actor links the library
// already.
var protobufCodec = func() *selfCodec {
	c := stringCodec(appendBytes, marshalMessage, unmarshalMessage)
	c.trusted = true
	return c
}()

// IsMessage reports whether t is a struct that the protobuf compiler generated. One that only embeds such a struct is not.
func IsMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Name == "state" && t.Field(0).Type.Name() == "MessageState" &&
		reflect.PointerTo(t).Implements(reflect.TypeFor[proto.Message]())
}

// hasOnlyPlainFields reports whether the message t keeps all that it holds in exported fields that are not oneofs.
func hasOnlyPlainFields(t reflect.Type) bool {
	for f := range t.Fields() {
		isBookkeeping := f.Name == "state" || f.Name == "sizeCache" || f.Name == "unknownFields"
		if f.Type.Kind() == reflect.Interface || !f.IsExported() && !isBookkeeping {
			return false
		}
	}
	return true
}

func marshalMessage(m proto.Message) ([]byte, error) {
	if isTooDeep(m.ProtoReflect(), maxMessageDepth) { // the library would overflow the stack
		return nil, fmt.Errorf("the message is nested more than %d deep, or contains itself", maxMessageDepth)
	}
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(m)
}

func unmarshalMessage(m proto.Message, data []byte) error {
	return proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(data, m)
}

func isTooDeep(m protoreflect.Message, levelsLeft int) (tooDeep bool) {
	if levelsLeft == 0 {
		return true
	}
	fits := func(inner protoreflect.Value) bool {
		tooDeep = isTooDeep(inner.Message(), levelsLeft-1)
		return !tooDeep
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil || field.IsMap() && field.MapValue().Message() == nil:
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, inner protoreflect.Value) bool { return fits(inner) })
		case field.IsList():
			for i := 0; i < value.List().Len() && !tooDeep; i++ {
				fits(value.List().Get(i))
			}
		default:
			fits(value)
		}
		return !tooDeep
	})
	return tooDeep
}
