package codec

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// selfCodec saves a type through its own methods. Its functions take a pointer to the value.
type selfCodec struct {
	marshaler, unmarshaler reflect.Type
	write                  func(out []byte, pointer any) ([]byte, error)
	read                   func(item []byte, pointer any) error
	trusted                bool // reads whatever it writes
}

var knownCodecs = map[reflect.Type]*selfCodec{
	reflect.TypeFor[time.Time](): {trusted: true, write: writeTime, read: readTime},
	reflect.TypeFor[big.Int]():   {trusted: true, write: writeCBOR, read: readBigInt},
	// The text form of a big.Float drops its precision.
	reflect.TypeFor[big.Float](): stringCodec(appendBytes, (*big.Float).GobEncode, (*big.Float).GobDecode),
}

// methodCodecs are in order of preference.
var methodCodecs = []*selfCodec{
	{
		marshaler: reflect.TypeFor[cbor.Marshaler](), unmarshaler: reflect.TypeFor[cbor.Unmarshaler](),
		write: writeOwnCBOR,
		read: func(item []byte, pointer any) error {
			return pointer.(cbor.Unmarshaler).UnmarshalCBOR(bytes.Clone(item))
		},
	},
	binaryCodec,
	textCodec,
}

var (
	binaryCodec = stringCodec(appendBytes, encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)
	textCodec   = stringCodec(appendText, encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText)
)

// selfCodecOf returns how t marshals itself, nil if it does not, or why its methods cannot work.
func selfCodecOf(t reflect.Type) (self *selfCodec, fault string) {
	if known := knownCodecs[t]; known != nil {
		return known, ""
	}
	for _, c := range methodCodecs {
		if !c.fits(t) {
			continue
		}
		if t.Implements(c.unmarshaler) {
			return nil, "has an " + c.unmarshaler.Method(0).Name + " method that cannot set it, for want of a pointer receiver"
		}
		return c, ""
	}
	return nil, ""
}

func (c *selfCodec) fits(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(c.marshaler) && reflect.PointerTo(t).Implements(c.unmarshaler) && !embeds(t, c)
}

// embeds reports whether t may have one of c's methods only by promotion from an embedded field.
func embeds(t reflect.Type, c *selfCodec) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		for _, holder := range []reflect.Type{f.Type, reflect.PointerTo(f.Type)} {
			if f.Anonymous && (holder.Implements(c.marshaler) || holder.Implements(c.unmarshaler)) {
				return true
			}
		}
	}
	return false
}

// isImmutable reports whether t holds pointers only to things that never change.
func isImmutable(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[netip.Addr]()
}

// save appends the addressable v, once it is sure that the result can be loaded.
func (c *selfCodec) save(out []byte, v reflect.Value) (_ []byte, err error) {
	defer catch(&err)
	start := len(out)
	if out, err = c.write(out, v.Addr().Interface()); err != nil || c.trusted {
		return out, err
	}
	if err := c.load(out[start:], reflect.New(v.Type()).Elem()); err != nil {
		return nil, fmt.Errorf("%v cannot read what it wrote: %w", v.Type(), err)
	}
	return out, nil
}

func (c *selfCodec) load(item []byte, v reflect.Value) (err error) {
	defer catch(&err)
	return c.read(item, v.Addr().Interface())
}

// catch turns a panic in the user's code into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

func stringCodec[M, U any](appendData func(out, data []byte) []byte, marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) *selfCodec {
	return &selfCodec{
		marshaler: reflect.TypeFor[M](), unmarshaler: reflect.TypeFor[U](),
		write: func(out []byte, pointer any) ([]byte, error) {
			data, err := marshal(pointer.(M))
			return appendData(out, data), err
		},
		read: func(item []byte, pointer any) error {
			r := reader{data: item}
			if !r.isString() {
				return errors.New("the save holds " + r.describe())
			}
			// A copy, because not every method heeds the rule against keeping its argument.
			return unmarshal(pointer.(U), bytes.Clone(r.take(r.head())))
		},
	}
}

func appendText(out, text []byte) []byte { return appendString(out, string(text)) }

func writeOwnCBOR(out []byte, pointer any) ([]byte, error) {
	data, err := pointer.(cbor.Marshaler).MarshalCBOR()
	if err != nil {
		return nil, err
	}
	return append(out, data...), selfValidator.Wellformed(data)
}

func writeCBOR(out []byte, pointer any) ([]byte, error) {
	data, err := cbor.Marshal(pointer)
	return append(out, data...), err
}

func readBigInt(item []byte, pointer any) error {
	r := reader{data: item}
	if r.major() > majorNegInt && r.peek() != majorTag|tagBigInt && r.peek() != majorTag|tagNegBigInt {
		return errors.New("the save holds " + r.describe())
	}
	return validator.Unmarshal(item, pointer)
}

// wideTime holds a time that RFC 3339 cannot: one outside the years 0 to 9999, or with an odd offset (RFC 9581).
type wideTime struct {
	Seconds       int64 `cbor:"1,keyasint"`
	Nanoseconds   int64 `cbor:"-9,keyasint"`
	OffsetSeconds int   `cbor:"offset"`
}

func writeTime(out []byte, pointer any) ([]byte, error) {
	t := pointer.(*time.Time)
	_, offset := t.Zone()
	var buffer [len(time.RFC3339Nano)]byte
	if text, err := t.AppendText(buffer[:0]); err == nil && offset%60 == 0 {
		return append(appendHead(appendHead(out, majorTag, tagTime), majorText, uint64(len(text))), text...), nil
	}
	return writeCBOR(appendHead(out, majorTag, tagWideTime), wideTime{t.Unix(), int64(t.Nanosecond()), offset})
}

func readTime(item []byte, pointer any) error {
	t, r := pointer.(*time.Time), reader{data: item}
	if r.major() != majorTag {
		return errors.New("the save holds " + r.describe())
	}
	switch tag := r.head(); {
	case tag == tagTime && r.isString():
		return t.UnmarshalText(r.take(r.head()))
	case tag == tagWideTime:
		var wide wideTime
		err := validator.Unmarshal(r.item(), &wide)
		if *t = time.Unix(wide.Seconds, wide.Nanoseconds).UTC(); wide.OffsetSeconds != 0 {
			*t = t.In(time.FixedZone("", wide.OffsetSeconds))
		}
		return err
	}
	return errors.New("the save holds a tagged value that is not a time")
}
