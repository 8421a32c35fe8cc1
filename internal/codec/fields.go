package codec

import "bytes"

// Append is [Marshal] into the end of a buffer.
func Append(buffer []byte, v any) ([]byte, error) {
	return marshal(v, (*encoder).value, func(data []byte) []byte { return append(buffer, data...) })
}

// EachField visits the fields of a struct that [Marshal] has written, or the entries of a map whose keys are text. Any other
// value is one field with no name. The values are parts of data.
func EachField(data []byte, visit func(name string, value []byte)) {
	r := reader{data: data}
	r.skip(scopePrefix)
	r.skip(sharedPrefix)
	if r.major() != majorMap {
		visit("", data)
		return
	}
	for range r.head() {
		key := reader{data: r.item()}
		if key.major() != majorText {
			visit("", data)
			return
		}
		visit(string(key.take(key.head())), r.item())
	}
}

// ChangedField returns the first field that two encoded values both have, and in which they differ. It finds none in bytes that
// are not CBOR.
func ChangedField(before, after []byte) (name string, was, is []byte, found bool) {
	if bytes.Equal(before, after) || validator.Wellformed(before) != nil || validator.Wellformed(after) != nil {
		return "", nil, nil, false
	}
	earlier := map[string][]byte{}
	EachField(before, func(field string, value []byte) { earlier[field] = value })
	EachField(after, func(field string, value []byte) {
		if old, had := earlier[field]; had && !found && !bytes.Equal(old, value) {
			name, was, is, found = field, old, value, true
		}
	})
	return name, was, is, found
}
