package simtest

import (
	"reflect"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// mapChance is a call into game code at which a map in a component has several entries, so that a walk over it could go two ways.
type mapChance struct {
	call      string
	component reflect.Type
	field     int
}

// mapChances is the set of those in a run.
type mapChances map[mapChance]bool

func (chances mapChances) note(call driver.GameCall) {
	call.World.EachLiveComponent(func(c driver.LiveComponent) {
		value := reflect.ValueOf(c.Value).Elem()
		for i := 0; value.Kind() == reflect.Struct && i < value.NumField(); i++ {
			if field := value.Field(i); field.Kind() == reflect.Map && field.Len() > 1 {
				chances[mapChance{call.String(), value.Type(), i}] = true
			}
		}
	})
}

// extraRepeats returns how many more repeats a run deserves, given in how many earlier runs each chance has come. Go walks a map
// of two entries in the same order seven times in eight, so one repeat would miss most walks that few seeds reach.
func (chances mapChances) extraRepeats(earlier map[mapChance]int) (repeats int) {
	const forANewChance = 12
	for chance := range chances {
		earlier[chance]++
		repeats = max(repeats, forANewChance/earlier[chance])
	}
	return repeats
}
