package codec

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
)

// ToJSON shows CBOR as compact JSON, in the stored order. Bytes become base64, and times RFC 3339. What JSON has no
// form for becomes a string: NaN, the infinities, and keys that are not strings. Bytes in a field named by nested
// are themselves shown as CBOR, if they are. A shared value is shown at each pointer to it, or as "(shown above)"
// within itself and once the output has grown too long.
func ToJSON(data []byte, nested ...string) ([]byte, error) {
	if err := validator.Wellformed(data); err != nil {
		return nil, fmt.Errorf("the save is not CBOR: %w", err)
	}
	r := jsonReader{reader: reader{data: data}, nested: nested}
	return r.appendJSON(nil), nil
}

// showItem shows the start of a well-formed item, for an error.
func showItem(item []byte) string {
	r := jsonReader{reader: reader{data: item}}
	return fmt.Sprintf("%.80s", r.appendJSON(nil))
}

type jsonReader struct {
	reader
	nested []string
	inKey  bool
	shared []shownValue // of this scope; nil outside one
}

func (r *jsonReader) appendJSON(out []byte) []byte {
	switch r.major() {
	case majorUint:
		return strconv.AppendUint(out, r.head(), 10)
	case majorNegInt:
		n := new(big.Int).SetUint64(r.head())
		return n.Not(n).Append(out, 10)
	case majorBytes:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), r.take(r.head())), '"')
	case majorText:
		return appendJSONString(out, string(r.take(r.head())))
	case majorArray:
		return r.appendJSONList(out, '[', ']', r.appendJSON)
	case majorMap:
		return r.appendJSONList(out, '{', '}', r.appendJSONPair)
	case majorTag:
		return r.appendJSONTagged(out)
	}
	return r.appendJSONSimple(out)
}

func (r *jsonReader) appendJSONList(out []byte, opening, closing byte, appendOne func([]byte) []byte) []byte {
	out = append(out, opening)
	for i := range r.head() {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendOne(out)
	}
	return append(out, closing)
}

func (r *jsonReader) appendJSONPair(out []byte) []byte {
	key := r.reader
	out = append(r.appendJSONKey(out), ':')
	if value := r.reader; key.major() == majorText && value.major() == majorBytes && slices.Contains(r.nested, string(key.take(key.head()))) {
		if shown, err := ToJSON(value.take(value.head())); err == nil {
			r.reader = value
			return append(out, shown...)
		}
	}
	return r.appendJSON(out)
}

func (r *jsonReader) appendJSONKey(out []byte) []byte {
	// Keys within keys would double their quoting at every level, so only the outermost is quoted.
	if r.inKey {
		return r.appendJSON(out)
	}
	start := len(out)
	r.inKey = true
	out = r.appendJSON(out)
	r.inKey = false
	if out[start] == '"' {
		return out
	}
	return appendJSONString(out[:start], string(out[start:]))
}

func (r *jsonReader) appendJSONTagged(out []byte) []byte {
	switch name, arguments, content := r.form(); {
	case name == formZero && arguments == 0:
		r.reader = content
		return append(out, "null"...)
	case arguments == 1, arguments == 2 && (name == formZone || name == formFixedZone):
		r.reader = content
		if arguments == 2 {
			r.item()
		}
		return r.appendJSON(out)
	case !r.inKey && r.skip(scopePrefix):
		outer := r.shared
		r.shared = []shownValue{}
		out = r.appendJSON(out)
		r.shared = outer
		return out
	case !r.inKey && r.shared != nil && r.skip(sharedPrefix):
		number, start := len(r.shared), len(out)
		r.shared = append(r.shared, shownValue{})
		out = r.appendJSON(out)
		r.shared[number] = shownValue{start, len(out)}
		return out
	case !r.inKey && r.shared != nil && r.skip(referencePrefix):
		return r.appendJSONReference(out)
	}
	return r.appendJSONStandardTag(out)
}

// shownValue is where a shared value lies in the output. It is empty until the value is complete.
type shownValue struct{ start, end int }

func (r *jsonReader) appendJSONReference(out []byte) []byte {
	const maxGrowth, minRoom = 64, 1 << 20 // sharing within shared values doubles the output at every level
	item := reader{data: r.item()}
	if item.major() == majorUint && len(out) < minRoom+maxGrowth*len(r.data) {
		if number := item.head(); number < uint64(len(r.shared)) && r.shared[number].end > 0 {
			return append(out, out[r.shared[number].start:r.shared[number].end]...)
		}
	}
	return append(out, `"(shown above)"`...)
}

func (r *jsonReader) appendJSONStandardTag(out []byte) []byte {
	content := *r
	switch tag := content.head(); {
	case (tag == tagBigInt || tag == tagNegBigInt) && content.major() == majorBytes:
		n := new(big.Int).SetBytes(content.take(content.head()))
		*r = content
		if tag == tagNegBigInt {
			n.Not(n)
		}
		return n.Append(out, 10)
	case tag == tagWideTime:
		var t time.Time
		if readTime(r.item(), &t) != nil {
			return append(out, "null"...)
		}
		return appendJSONString(out, t.Format("2006-01-02T15:04:05.999999999Z07:00:00"))
	}
	*r = content
	return r.appendJSON(out)
}

func (r *jsonReader) appendJSONSimple(out []byte) []byte {
	if r.isFloat() {
		f := r.float()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return appendJSONString(out, fmt.Sprint(f))
		}
		number, _ := json.Marshal(f) // a finite number always encodes
		return append(out, number...)
	}
	switch r.item()[0] {
	case cborTrue:
		return append(out, "true"...)
	case cborFalse:
		return append(out, "false"...)
	}
	return append(out, "null"...)
}

func appendJSONString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
