package codec

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"regexp"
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
	reflect.TypeFor[time.Time]():     {trusted: true, write: writeTime, read: readTime},
	reflect.TypeFor[big.Int]():       {trusted: true, write: writeCBOR, read: readBigInt},
	reflect.TypeFor[net.IP]():        {write: writeIP, read: readIP},
	reflect.TypeFor[regexp.Regexp](): {write: writeRegexp, read: readRegexp},
	// The text form of a big.Float drops its precision.
	reflect.TypeFor[big.Float](): stringCodec(appendBytes, (*big.Float).GobEncode, (*big.Float).GobDecode),
}

// methodCodecs are in order of preference.
var methodCodecs = []*selfCodec{cborCodec, binaryCodec, textCodec}

var (
	cborCodec = &selfCodec{
		marshaler: reflect.TypeFor[cbor.Marshaler](), unmarshaler: reflect.TypeFor[cbor.Unmarshaler](),
		write: writeOwnCBOR,
		read: func(item []byte, pointer any) error {
			return pointer.(cbor.Unmarshaler).UnmarshalCBOR(bytes.Clone(item))
		},
	}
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
	if IsMessage(t) {
		return protobufCodec, ""
	}
	return nil, ""
}

func (c *selfCodec) fits(t reflect.Type) bool { return c.isImplementedBy(t) && !embeds(t, c) }

func (c *selfCodec) isImplementedBy(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(c.marshaler) && reflect.PointerTo(t).Implements(c.unmarshaler)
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

// outcome says what became of a value that was written by its own methods and read back.
type outcome int

const (
	readBack   outcome = iota
	readAsZero         // though the value is not zero
	unreadable
	unwritable
)

// save appends the addressable v, once it is sure that the result can be loaded.
func (c *selfCodec) save(out []byte, v reflect.Value) ([]byte, error) {
	out, _, err := c.try(out, v)
	return out, err
}

func (c *selfCodec) try(out []byte, v reflect.Value) (_ []byte, result outcome, err error) {
	defer catch(&err)
	result = unwritable // should write panic
	start := len(out)
	out, err = c.write(out, v.Addr().Interface())
	if err != nil {
		return nil, unwritable, err
	}
	if c.trusted {
		return out, readBack, nil
	}
	loaded := reflect.New(v.Type()).Elem()
	if err := c.load(out[start:], loaded); err != nil {
		return nil, unreadable, fmt.Errorf("%v cannot read what it wrote: %w", v.Type(), err)
	}
	if loaded.IsZero() && !v.IsZero() {
		return out, readAsZero, nil
	}
	return out, readBack, nil
}

// self writes a value through its own methods. Those often overlook the values that stand for nothing: a null
// uuid.NullUUID writes what it cannot read, and a valid but empty string in a nullable type comes back as null. Such
// a value is saved by its fields if they are all exported, or else, if it is the zero value, as just that.
func (e *encoder) self(s *shape, v reflect.Value) *pathError {
	out, result, err := s.self.try(e.out, v)
	switch {
	case s.hasPlainFields && (result == unreadable || result == readAsZero && isNullable(s.plain)):
		return e.value(s.plain, v)
	case err == nil:
		e.out = out
	case v.IsZero() && s.typ.Size() > 0:
		e.out = appendForm(e.out, formZero, 0)
	default:
		return &pathError{cause: err}
	}
	return nil
}

// isNullable goes by the convention of database/sql. Any other type that comes back as zero may mean to, as a secret does.
func isNullable(s *shape) bool {
	_, hasValid := s.byKey[string(appendString(nil, "Valid"))]
	return hasValid
}

// self goes by the stored form, since the type may have gained methods since it was saved.
func (d *decoder) self(s *shape, v reflect.Value) *pathError {
	methods := s.self
	switch {
	case d.skipForm(formZero, 0):
		v.SetZero()
		return nil
	case s.plain == nil || d.major() == majorBytes:
	case d.major() == majorText && s.text != nil:
		methods = s.text
	default:
		return d.value(s.plain, v)
	}
	if err := methods.load(d.item(), v); err != nil {
		return mismatch("cannot load %v: %w", s.typ, err)
	}
	return nil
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
