package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

// A time is saved as its instant and its offset from UTC. If those would not bring its zone back, the zone's name is
// saved with them, in one of two forms: formZone for a zone of the IANA database or the machine's own, and
// formFixedZone for one that is only a name for an offset.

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
	text, err := t.AppendText(buffer[:0])
	isWide := err != nil || offset%60 != 0
	if form, name := zoneOf(*t, isWide); form != "" {
		out = appendString(appendForm(out, form, 2), name)
	}
	if isWide {
		return writeCBOR(appendHead(out, majorTag, tagWideTime), wideTime{t.Unix(), int64(t.Nanosecond()), offset})
	}
	return append(appendHead(appendHead(out, majorTag, tagTime), majorText, uint64(len(text))), text...), nil
}

// zoneOf returns the form and the name under which the zone of t is saved, or nothing if its offset is enough.
func zoneOf(t time.Time, isWide bool) (form, name string) {
	if t.Location() == time.UTC {
		return "", ""
	}
	abbreviation, offset := t.Zone()
	start, end := t.ZoneBounds()
	isFixed := start.IsZero() && end.IsZero()
	switch name = t.Location().String(); {
	case t.Location() == time.Local:
		// Go reads RFC 3339 with the local offset as local time, unless that offset is 0, as in London's winter.
		if isFixed || offset != 0 && !isWide {
			return "", ""
		}
		return formZone, "Local"
	case name == "" || name == "UTC" && offset == 0:
		return "", ""
	case isFixed && name == abbreviation:
		return formFixedZone, name
	}
	if zone, err := loadZone(name); err == nil {
		if _, known := t.In(zone).Zone(); known == offset {
			return formZone, name
		}
	}
	return formFixedZone, abbreviation // the program made this zone from data of its own
}

var zones sync.Map // a name to its func() (*time.Location, error)

// loadZone reads each zone from the disk once.
func loadZone(name string) (*time.Location, error) {
	if name == "Local" {
		return time.Local, nil // a program may assign to it, so it is not remembered
	}
	load, ok := zones.Load(name)
	if !ok {
		load, _ = zones.LoadOrStore(name, sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) }))
	}
	return load.(func() (*time.Location, error))()
}

func readTime(item []byte, pointer any) error {
	t, r := pointer.(*time.Time), reader{data: item}
	form, count, content := r.form()
	if count != 2 || form != formZone && form != formFixedZone || !content.isString() {
		return readInstant(r, t)
	}
	name := string(content.take(content.head()))
	if err := readInstant(content, t); err != nil {
		return err
	}
	if form == formFixedZone {
		_, offset := t.Zone()
		*t = t.In(time.FixedZone(name, offset))
		return nil
	}
	zone, err := loadZone(name)
	if err != nil {
		return fmt.Errorf("this machine lacks the time zone %.64q; install tzdata, or import time/tzdata", name)
	}
	*t = t.In(zone)
	return nil
}

func readInstant(r reader, t *time.Time) error {
	if r.major() != majorTag {
		return errors.New("the save holds " + r.describe())
	}
	switch tag := r.head(); {
	case tag == tagTime && r.isString():
		return t.UnmarshalText(r.take(r.head()))
	case tag == tagWideTime:
		var wide wideTime
		err := validator.Unmarshal(r.item(), &wide)
		*t = time.Unix(wide.Seconds, wide.Nanoseconds).UTC()
		if wide.OffsetSeconds != 0 {
			*t = t.In(time.FixedZone("", wide.OffsetSeconds))
		}
		return err
	}
	return errors.New("the save holds a tagged value that is not a time")
}

// keyHoldsTime reports whether a key is a time, or an array or a struct with one in it.
func keyHoldsTime(s *shape) bool {
	if s.kind == reflect.Array && s.elem != nil {
		return keyHoldsTime(s.elem)
	}
	return s.typ == timeType || slices.ContainsFunc(s.fields, func(f field) bool { return keyHoldsTime(f.shape) })
}
