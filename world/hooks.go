package world

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// hookFinder looks for a component's optional methods, and notes those that would silently never be called.
type hookFinder struct {
	sample   any
	scope    driver.Scope
	mistakes []error
}

// has reports whether the component has the one method of the interface H.
func has[H any](f *hookFinder) bool {
	if _, ok := f.sample.(H); ok {
		return true
	}
	wanted := reflect.TypeFor[H]().Method(0)
	if _, named := reflect.TypeOf(f.sample).MethodByName(wanted.Name); named {
		f.mistakes = append(f.mistakes, fmt.Errorf("the method %s of a %v component must be a %v", wanted.Name, f.scope, wanted.Type))
	}
	return false
}

// refuse notes the one method of the interface H, which is called only on components of another scope.
func refuse[H any](f *hookFinder, calledOn driver.Scope) {
	if _, ok := f.sample.(H); ok {
		name := reflect.TypeFor[H]().Method(0).Name
		f.mistakes = append(f.mistakes, fmt.Errorf("the method %s is called on %v components only, and this is a %v component", name, calledOn, f.scope))
	}
}

type (
	initHook[O Owner]   interface{ Init(O) }
	startHook[O Owner]  interface{ Start(O) error }
	tickHook[O Owner]   interface{ Tick(O) }
	stopHook[O Owner]   interface{ Stop(O) }
	changedHook         interface{ Changed() bool }
	snapshotHook[T any] interface{ Snapshot() *T }
	admitHook           interface{ Admit(*Player) error }
	joinedHook          interface{ Joined(*Player) }
	leavingHook         interface{ Leaving(*Player) }
	leftHook            interface{ Left(*World, string) }
	forgetHook          interface{ Forget(*World, string) }
	advanceHook         interface{ Advance(*Player, InitState) bool }
)

func commonHooks[T any, O Owner](f *hookFinder) (h driver.Hooks) {
	if has[initHook[O]](f) {
		h.Init = func(c any, o driver.Owner) { c.(initHook[O]).Init(ownerAs[O](o)) }
	}
	if has[startHook[O]](f) {
		h.Start = func(c any, o driver.Owner) error { return c.(startHook[O]).Start(ownerAs[O](o)) }
	}
	if has[tickHook[O]](f) {
		h.Tick = func(c any, o driver.Owner) { c.(tickHook[O]).Tick(ownerAs[O](o)) }
	}
	if has[stopHook[O]](f) {
		h.Stop = func(c any, o driver.Owner) { c.(stopHook[O]).Stop(ownerAs[O](o)) }
	}
	if has[changedHook](f) {
		h.Changed = func(c any) bool { return c.(changedHook).Changed() }
	}
	if has[snapshotHook[T]](f) {
		h.Snapshot = func(c any) any {
			snapshot := c.(snapshotHook[T]).Snapshot()
			if snapshot == nil || snapshot == c.(*T) && reflect.TypeFor[T]().Size() > 0 {
				panic(fmt.Sprintf("the Snapshot of %T must return a copy", c))
			}
			return snapshot
		}
	}
	return h
}

func worldHooks[T any](f *hookFinder) driver.Hooks {
	h := commonHooks[T, *World](f)
	refuse[advanceHook](f, driver.ScopePawn)
	if has[admitHook](f) {
		h.Admit = func(c any, p *driver.Player) error { return c.(admitHook).Admit((*Player)(p)) }
	}
	if has[joinedHook](f) {
		h.Joined = func(c any, p *driver.Player) { c.(joinedHook).Joined((*Player)(p)) }
	}
	if has[leavingHook](f) {
		h.Leaving = func(c any, p *driver.Player) { c.(leavingHook).Leaving((*Player)(p)) }
	}
	if has[leftHook](f) {
		h.Left = func(c any, w *driver.World, user string) { c.(leftHook).Left((*World)(w), user) }
	}
	if has[forgetHook](f) {
		h.Forget = func(c any, w *driver.World, user string) { c.(forgetHook).Forget((*World)(w), user) }
	}
	return h
}

func playerHooks[T any](f *hookFinder) driver.Hooks {
	h := commonHooks[T, *Player](f)
	refuse[admitHook](f, driver.ScopeWorld)
	refuse[joinedHook](f, driver.ScopeWorld)
	refuse[leavingHook](f, driver.ScopeWorld)
	refuse[leftHook](f, driver.ScopeWorld)
	refuse[forgetHook](f, driver.ScopeWorld)
	if f.scope != driver.ScopePawn {
		refuse[advanceHook](f, driver.ScopePawn)
	} else if has[advanceHook](f) {
		h.Advance = func(c any, p *driver.Player, to driver.InitState) bool {
			return c.(advanceHook).Advance((*Player)(p), InitState(to))
		}
	}
	return h
}
