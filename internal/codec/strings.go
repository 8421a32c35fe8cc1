package codec

import "bytes"

// Holds reports whether encoded data has one of some words in a string. inText decides that for text, which includes the keys of
// maps and so the names of fields, since the two are stored alike. Numbers, times and the names of forms are passed over.
//
// A byte string that is itself an encoded map or list is searched in the same way. Nothing is known of other byte strings, or of
// data that is not CBOR, so there a word counts wherever its bytes occur.
func Holds(data []byte, words []string, inText func(text string) bool) bool {
	inBytes := func(data []byte) bool {
		for _, word := range words {
			if bytes.Contains(data, []byte(word)) {
				return true
			}
		}
		return false
	}
	if found := inBytes(data); !found || validator.Wellformed(data) != nil {
		return found
	}
	for pending := [][]byte{data}; len(pending) > 0; pending = pending[1:] {
		for r := (reader{data: pending[0]}); r.at < len(r.data); {
			switch major, content := r.nextString(); {
			case major == majorText && inText(string(content)):
				return true
			case major == majorBytes && isContainer(content):
				pending = append(pending, content)
			case major == majorBytes && inBytes(content):
				return true
			}
		}
	}
	return false
}

// isContainer does not accept other CBOR, since short bytes of any kind are often a number or a string by chance.
func isContainer(data []byte) bool {
	r := reader{data: data}
	return len(data) > 0 && (r.major() == majorMap || r.major() == majorArray) && validator.Wellformed(data) == nil
}

// nextString reads the next head, and returns the content if it is that of a string. It steps into lists, maps and forms, and over
// times and big numbers.
func (r *reader) nextString() (major byte, content []byte) {
	major = r.major()
	if name, arguments, rest := r.form(); name != "" {
		*r = rest
		if (name == formZone || name == formFixedZone) && arguments > 0 {
			r.item()
		}
		return major, nil
	}
	switch n := r.head(); {
	case major == majorText, major == majorBytes:
		content = r.take(n)
	case major == majorTag && (n == tagTime || n == tagWideTime || n == tagBigInt || n == tagNegBigInt):
		r.item()
	}
	return major, content
}
