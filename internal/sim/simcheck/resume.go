package simcheck

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Resume is what came of taking a running world through a resume.
type Resume struct {
	// Comparable says that the world must go on as it would have. It is false for a game that means a resume to change
	// something: its Start changes saved state or starts work, or it loses a field that is tagged as not saved.
	Comparable bool
	// Lost describes each unexported field that has another value than before.
	Lost []string
}

// Rehearse takes a world through a resume, in place. Unless the result is Comparable, the world is unusable afterwards.
func (c *Checker) Rehearse(w *driver.World) (r Resume) {
	old, state, rest := w.LiveComponents(), simstate.Of(w), w.WithoutComponents()
	if w.RehearseResume() != nil {
		return r
	}
	live, restNow := w.LiveComponents(), w.WithoutComponents()
	c.checkTimers(w, rest.LastTimer, restNow.Timers)
	if len(live) != len(old) || differingPart(rest, restNow) != "" || len(changesSince(state, w)) > 0 {
		return r
	}
	r.Comparable = true
	for i := range live {
		r.compareFields(simstate.Name(live[i].Place), reflect.ValueOf(old[i].Value).Elem(), reflect.ValueOf(live[i].Value).Elem())
	}
	return r
}

// checkTimers passes over a timer for the next tick, which is a way to finish starting.
func (c *Checker) checkTimers(w *driver.World, lastBefore uint64, timers []driver.Timer) {
	for _, added := range w.TimersAfter(lastBefore) {
		isTwin := func(t driver.Timer) bool {
			return t.ID <= lastBefore && t.Command.Name == added.Command.Name && bytes.Equal(t.Command.Data, added.Command.Data)
		}
		if (added.Every > 0 || added.Due > w.Time()+w.Step()) && slices.ContainsFunc(timers, isTwin) {
			c.failf(ResumesAlike, "a resume gives world %s a second timer for %s: timers are saved, and Start, Activate and OnLoaded run again "+
				"on each resume.\nSet the timer in Init or in a handler.", w.Name(), added.Command.Name)
		}
	}
}

// compareFields looks at the fields that are not saved. Only a component and the structs that it embeds may have unexported ones.
func (r *Resume) compareFields(name string, before, after reflect.Value) {
	if before.Kind() != reflect.Struct {
		return
	}
	for i := range before.NumField() {
		field, a, b := before.Type().Field(i), exposed(before.Field(i)), exposed(after.Field(i))
		tagged := field.Tag.Get("save") == "-" || field.Tag.Get("cbor") == "-"
		switch {
		case field.Anonymous && !tagged && a.Kind() == reflect.Struct:
			r.compareFields(name, a, b)
		case field.IsExported() && !tagged, a.Kind() == reflect.Func && a.IsNil() == b.IsNil(), reflect.DeepEqual(a.Interface(), b.Interface()):
		case tagged:
			r.Comparable = false
		default:
			r.Lost = append(r.Lost, fmt.Sprintf("%s.%s was %s, and is %s", name, field.Name, outline(a), outline(b)))
		}
	}
}

func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// outline describes any value, and shows no address.
func outline(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Map, reflect.Slice:
		return fmt.Sprintf("a %v of length %d", v.Kind(), v.Len())
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		if v.IsNil() {
			return "nil"
		}
		return "a " + v.Type().String()
	case reflect.Struct, reflect.Array:
		if v.IsZero() {
			return "zero"
		}
		return "a " + v.Type().String()
	case reflect.String:
		return fmt.Sprintf("%.60q", v)
	}
	return fmt.Sprint(v)
}
