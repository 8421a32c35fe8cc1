package codec

import (
	"bytes"
	"reflect"
	"unsafe"
)

// keyChecker finds stored keys that still load, but that this program would save as other bytes. That happens when the type of
// the keys has changed without a migration, for example by gaining a field or marshaling methods.
type keyChecker[K any] struct {
	shape  *root
	normal func(K) K // or nil
	// A plain integer has only one encoding. A plain string has another if it was saved from a type of bytes.
	always, whenBytes bool

	key     K
	encoder encoder
}

func newKeyChecker[K any](shape *root, normal func(K) K) *keyChecker[K] {
	isString := shape.kind == reflect.String
	isPlain := !shape.hasCodec() && (isString || shape.kind >= reflect.Bool && shape.kind <= reflect.Uint64)
	return &keyChecker[K]{shape: shape, normal: normal, always: !isPlain, whenBytes: isString}
}

// applies reports whether a stored key that begins with this byte could be outdated.
func (c *keyChecker[K]) applies(first byte) bool {
	return c.always || c.whenBytes && first&majorMask == majorBytes
}

// isOutdated takes a key, and the bytes from the start of the item that it was loaded from. No CBOR item is a prefix of
// another, so it does not need to know where that item ends.
func (c *keyChecker[K]) isOutdated(key *K, stored []byte) bool {
	c.key = *key
	if c.normal != nil {
		c.key = c.normal(c.key)
	}
	e := &c.encoder
	e.out = e.out[:0]
	if c.shape.layout != nil {
		e.out = c.shape.layout.save(e.out, unsafe.Pointer(&c.key))
	} else if e.value(c.shape.shape, reflect.ValueOf(&c.key).Elem()) != nil {
		return true
	}
	return !bytes.HasPrefix(stored, e.out)
}
