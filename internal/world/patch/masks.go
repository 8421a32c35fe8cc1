package patch

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

const maskRemedy = "show a type without that method, one that holds only what players may see"

// checkMask fails if a view would pass over a method with which t writes itself, since that method may be there to hide something.
func checkMask(t reflect.Type, path string, asText bool) error {
	methods := reflect.PointerTo(t)
	writesJSON := methods.Implements(reflect.TypeFor[json.Marshaler]()) && t != reflect.TypeFor[json.RawMessage]()
	switch {
	case writesJSON && (!asText || jsonDiffersFromText(t)):
		return fmt.Errorf("%s cannot be shown: a view would pass over the MarshalJSON of %v, and send what that may hide; %s", path, t, maskRemedy)
	case !asText && methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return fmt.Errorf("%s cannot be shown: a view would pass over the MarshalText of %v, and send what that may hide; add UnmarshalText, or %s",
			path, t, maskRemedy)
	}
	return nil
}

// jsonDiffersFromText tries the zero value of a type that has both forms. Most such types, as time.Time and big.Int, say the same in
// both. A number, a bool or null counts as the same, since enums and optional values are written so. A type that cannot write its
// zero value gives no sign of a difference.
func jsonDiffersFromText(t reflect.Type) (differs bool) {
	defer func() { _ = recover() }()
	zero := reflect.New(t).Interface()
	text, textErr := zero.(textual).MarshalText()
	data, jsonErr := json.Marshal(zero)
	var written any
	if textErr != nil || jsonErr != nil || bytes.Equal(data, text) || json.Unmarshal(data, &written) != nil {
		return false
	}
	switch written := written.(type) {
	case string:
		return written != string(text)
	case []any, map[string]any:
		return true
	}
	return false
}

// checkMasks applies checkMask to the Go type that t describes, and to all of its parts that are shown.
func (t *Type) checkMasks(goType reflect.Type, path string) error {
	if err := checkMask(goType, path, t.asText); err != nil {
		return err
	}
	if t.Key != nil {
		if err := t.Key.checkMasks(goType.Key(), path+"[key]"); err != nil {
			return err
		}
	}
	if t.Elem != nil {
		return t.Elem.checkMasks(goType.Elem(), path+"[]")
	}
	for _, f := range t.Fields {
		if err := f.Type.checkMasks(goType.FieldByIndex(f.index).Type, path+"."+f.Name); err != nil {
			return err
		}
	}
	return nil
}
