package codec

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
)

// The parts of CBOR (RFC 8949) that saves use.
const (
	majorUint   = 0 << 5
	majorNegInt = 1 << 5
	majorBytes  = 2 << 5
	majorText   = 3 << 5
	majorArray  = 4 << 5
	majorMap    = 5 << 5
	majorTag    = 6 << 5
	majorMask   = 7 << 5

	cborFalse   = 0xf4
	cborTrue    = 0xf5
	cborNull    = 0xf6
	cborFloat16 = 0xf9
	cborFloat32 = 0xfa
	cborFloat64 = 0xfb

	tagTime       = 0
	tagBigInt     = 2
	tagNegBigInt  = 3
	tagWideTime   = 1001
	pointerPrefix = "\xd9\x56\x52" // tag 22098, indirection: tells a pointer to nil from a nil pointer
)

// The encoder's limits. The validator's are no tighter, so whatever was saved can be loaded.
const (
	maxDepth     = 10_000 // pointers and containers inside one another
	maxSelfDepth = 1_000  // further levels in the output of a MarshalCBOR method
	maxElements  = math.MaxInt32
)

var (
	validator     = newValidator(maxDepth + maxSelfDepth + 2)
	selfValidator = newValidator(maxSelfDepth)
)

func newValidator(depth int) cbor.DecMode {
	mode, err := cbor.DecOptions{
		MaxNestedLevels:  depth,
		MaxArrayElements: maxElements,
		MaxMapPairs:      maxElements,
		IndefLength:      cbor.IndefLengthForbidden,
	}.DecMode()
	if err != nil {
		panic(err) // the options are constants
	}
	return mode
}

func appendHead(out []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, major|27), n)
}

func appendInt(out []byte, n int64) []byte {
	if n < 0 {
		return appendHead(out, majorNegInt, uint64(^n))
	}
	return appendHead(out, majorUint, uint64(n))
}

func appendBool(out []byte, b bool) []byte {
	if b {
		return append(out, cborTrue)
	}
	return append(out, cborFalse)
}

func appendFloat(out []byte, f float64) []byte {
	if short := float32(f); float64(short) == f {
		return binary.BigEndian.AppendUint32(append(out, cborFloat32), math.Float32bits(short))
	}
	return binary.BigEndian.AppendUint64(append(out, cborFloat64), math.Float64bits(f))
}

func appendBytes(out, b []byte) []byte {
	return append(appendHead(out, majorBytes, uint64(len(b))), b...)
}

// appendString writes a string that is not UTF-8 as bytes, since CBOR text must be.
func appendString(out []byte, s string) []byte {
	major := byte(majorText)
	if !utf8.ValidString(s) {
		major = majorBytes
	}
	return append(appendHead(out, major, uint64(len(s))), s...)
}

// reader reads CBOR that the validator has passed, so every length in it is backed by data.
type reader struct {
	data []byte
	at   int
}

func (r *reader) peek() byte  { return r.data[r.at] }
func (r *reader) major() byte { return r.data[r.at] & majorMask }

// head reads the number, length or tag with which an item begins.
func (r *reader) head() uint64 {
	n := uint64(r.data[r.at] &^ majorMask)
	r.at++
	if n < 24 {
		return n
	}
	digits := r.take(1 << (n - 24))
	n = 0
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return n
}

func (r *reader) take(n uint64) []byte {
	start := r.at
	r.at += int(n)
	return r.data[start:r.at:r.at]
}

func (r *reader) isString() bool { return r.major() == majorText || r.major() == majorBytes }
func (r *reader) isFloat() bool  { return r.peek() >= cborFloat16 }

func (r *reader) float() float64 {
	switch r.peek() {
	case cborFloat64:
		return math.Float64frombits(r.head())
	case cborFloat32:
		return float64(math.Float32frombits(uint32(r.head())))
	}
	var half float64
	_ = validator.Unmarshal(r.item(), &half) // any three bytes that begin so are a number
	return half
}

// item returns the next item whole.
func (r *reader) item() []byte {
	start := r.at
	for left := uint64(1); left > 0; left-- {
		major := r.major()
		switch n := r.head(); major {
		case majorBytes, majorText:
			r.at += int(n)
		case majorArray:
			left += n
		case majorMap:
			left += 2 * n
		case majorTag:
			left++
		}
	}
	return r.data[start:r.at:r.at]
}

// describe names the kind of the next item.
func (r *reader) describe() string {
	switch {
	case r.peek() == cborNull:
		return "nil"
	case r.peek() == cborTrue || r.peek() == cborFalse:
		return "a bool"
	case r.isFloat():
		return "a float"
	case hasPrefix(r.data[r.at:], sharedPrefix) || hasPrefix(r.data[r.at:], referencePrefix):
		return "a pointer to a shared value"
	case hasPrefix(r.data[r.at:], string(appendForm(nil, formConverted, 1))):
		return "a value that was saved through saveload.RegisterCodec"
	}
	return [...]string{"an integer", "a negative integer", "bytes", "a string", "a list", "a struct or map",
		"a time or other tagged value", "an unknown value"}[r.major()>>5]
}

// skip steps over prefix, if the next item begins with it.
func (r *reader) skip(prefix string) bool {
	if !hasPrefix(r.data[r.at:], prefix) {
		return false
	}
	r.at += len(prefix)
	return true
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// A form is a value that CBOR has no kind for. It is tag 27 on an array of the form's name and its arguments, so a
// program that does not know the form refuses it. The names of dynamicTypes are forms too, of one argument.
const (
	formPrefix    = "\xd8\x1b"
	formNamespace = "go/"

	formZero      = "zero"       // the zero value of a type whose own methods cannot save that
	formConverted = "codec"      // what a registered codec returned
	formZone      = "zone"       // the name of a zone, and a time in it
	formFixedZone = "fixed zone" // the same for a zone with one offset

	formPOSIXRegexp   = "posix regexp"   // an expression for regexp.CompilePOSIX
	formLongestRegexp = "longest regexp" // an expression for regexp.Compile, and then Longest
)

// appendForm begins a form. The caller appends so many arguments.
func appendForm(out []byte, name string, arguments uint64) []byte {
	return appendString(appendHead(append(out, formPrefix...), majorArray, 1+arguments), formNamespace+name)
}

// form returns the name of the next item if it is a form, the number of its arguments, and a reader at the first.
func (r *reader) form() (name string, arguments uint64, content reader) {
	content = *r
	if !content.skip(formPrefix) || content.major() != majorArray {
		return "", 0, *r
	}
	count := content.head()
	if count == 0 || content.major() != majorText {
		return "", 0, *r
	}
	name, found := strings.CutPrefix(string(content.take(content.head())), formNamespace)
	if !found {
		return "", 0, *r
	}
	return name, count - 1, content
}

// skipForm moves to the arguments of the next item, if it is that form.
func (r *reader) skipForm(name string, arguments uint64) bool {
	found, count, content := r.form()
	if found != name || count != arguments {
		return false
	}
	*r = content
	return true
}
