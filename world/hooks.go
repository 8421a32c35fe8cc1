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
	initer[O Owner]    interface{ Init(O) }
	starter[O Owner]   interface{ Start(O) error }
	ticker[O Owner]    interface{ Tick(O) }
	stopper[O Owner]   interface{ Stop(O) }
	changer            interface{ Changed() bool }
	snapshotter[T any] interface{ Snapshot() *T }
	admitter           interface{ Admit(*Player) error }
	greeter            interface{ Joined(*Player) }
	usher              interface{ Leaving(*Player) }
	mourner            interface{ Left(*World, string) }
	forgetter          interface{ Forget(*World, string) }
	advancer           interface{ Advance(*Player, InitState) bool }
)

func commonHooks[T any, O Owner](f *hookFinder) (h driver.Hooks) {
	if has[initer[O]](f) {
		h.Init = func(c any, o driver.Owner) { c.(initer[O]).Init(ownerAs[O](o)) }
	}
	if has[starter[O]](f) {
		h.Start = func(c any, o driver.Owner) error { return c.(starter[O]).Start(ownerAs[O](o)) }
	}
	if has[ticker[O]](f) {
		h.Tick = func(c any, o driver.Owner) { c.(ticker[O]).Tick(ownerAs[O](o)) }
	}
	if has[stopper[O]](f) {
		h.Stop = func(c any, o driver.Owner) { c.(stopper[O]).Stop(ownerAs[O](o)) }
	}
	if has[changer](f) {
		h.Changed = func(c any) bool { return c.(changer).Changed() }
	}
	if has[snapshotter[T]](f) {
		h.Snapshot = func(c any) any {
			snapshot := c.(snapshotter[T]).Snapshot()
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
	refuse[advancer](f, driver.ScopePawn)
	if has[admitter](f) {
		h.Admit = func(c any, p *driver.Player) error { return c.(admitter).Admit((*Player)(p)) }
	}
	if has[greeter](f) {
		h.Joined = func(c any, p *driver.Player) { c.(greeter).Joined((*Player)(p)) }
	}
	if has[usher](f) {
		h.Leaving = func(c any, p *driver.Player) { c.(usher).Leaving((*Player)(p)) }
	}
	if has[mourner](f) {
		h.Left = func(c any, w *driver.World, user string) { c.(mourner).Left((*World)(w), user) }
	}
	if has[forgetter](f) {
		h.Forget = func(c any, w *driver.World, user string) { c.(forgetter).Forget((*World)(w), user) }
	}
	return h
}

func playerHooks[T any](f *hookFinder) driver.Hooks {
	h := commonHooks[T, *Player](f)
	refuse[admitter](f, driver.ScopeWorld)
	refuse[greeter](f, driver.ScopeWorld)
	refuse[usher](f, driver.ScopeWorld)
	refuse[mourner](f, driver.ScopeWorld)
	refuse[forgetter](f, driver.ScopeWorld)
	if f.scope != driver.ScopePawn {
		refuse[advancer](f, driver.ScopePawn)
	} else if has[advancer](f) {
		h.Advance = func(c any, p *driver.Player, to driver.InitState) bool {
			return c.(advancer).Advance((*Player)(p), InitState(to))
		}
	}
	return h
}
