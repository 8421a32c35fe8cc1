package world

import (
	"errors"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/view"
)

// ShowTable registers a view of a table of the component T. Players see what show returns for each row, and nothing of a row
// for which it returns false. They see all such rows, unless the view is [Grouped]. If T is a player's or a pawn's component,
// each player sees only their own table.
//
// show runs only for the rows that have changed, so its result must depend on nothing but its arguments. The fields of S are
// named, and left out, as encoding/json would. No function of a view may change the world.
func ShowTable[T any, K comparable, V, S any](r *Registry, name string, table func(*T) *Table[K, V], show func(K, V) (S, bool), grouping ...Grouping[K, V]) {
	addView(r, name, reflect.TypeFor[T](), reflect.TypeFor[K](), show, grouping, func() viewRows[K, V] {
		return &tableRows[T, K, V]{table: table}
	})
}

// ShowPlayers registers a view that has a row for each present player, bots too, under the user's name. It is how players see
// each other's pawns. show runs for every watched player whenever the world publishes, and may read all of the world.
func ShowPlayers[S any](r *Registry, name string, show func(*Player) (S, bool), grouping ...Grouping[string, *Player]) {
	showRow := func(_ string, p *Player) (S, bool) { return show(p) }
	addView(r, name, nil, reflect.TypeFor[string](), showRow, grouping, func() viewRows[string, *Player] {
		return &playerRows{slots: map[*Player]int{}}
	})
}

// ShowComponent registers a view of one value, which show makes from the component T whenever the world makes its players' patches.
// If T is a world's component, every player sees the value. If it is a player's or a pawn's, only that player does.
func ShowComponent[T, S any](r *Registry, name string, show func(*T) S) {
	showRow := func(_ struct{}, component *T) (S, bool) { return show(component), true }
	addView(r, name, reflect.TypeFor[T](), nil, showRow, nil, func() viewRows[struct{}, *T] { return new(componentRow[T]) })
}

// Grouping decides which players see which rows of a view. [Grouped] returns one.
type Grouping[K comparable, V any] struct {
	newIndex func(b *view.Board, place int, encode view.Encoder) groupIndex[K, V]
	filter   func(*Player) (watches func(K, V) bool) // the same without an index, for simulations to check that by
}

// Grouped puts each row of a view in one group, such as a map cell, a team or an owner. A player sees the rows of the groups
// that watched returns, which is asked whenever the world publishes. For a table, the group of a row must depend on nothing but
// its key and its value.
func Grouped[K comparable, V any, G comparable](groupOf func(K, V) G, watched func(*Player) []G) Grouping[K, V] {
	return Grouping[K, V]{
		newIndex: func(b *view.Board, place int, encode view.Encoder) groupIndex[K, V] {
			return &groups[K, V, G]{view.NewIndex[G](b, place, encode), groupOf, watched}
		},
		filter: func(p *Player) func(K, V) bool {
			names := watched(p)
			return func(key K, value V) bool { return slices.Contains(names, groupOf(key, value)) }
		},
	}
}

// oneGroup shows every row to every player.
func oneGroup[K comparable, V any]() Grouping[K, V] {
	only := []struct{}{{}}
	return Grouped(func(K, V) struct{} { return struct{}{} }, func(*Player) []struct{} { return only })
}

func addView[K comparable, V, S any](
	r *Registry, name string, component, key reflect.Type, show func(K, V) (S, bool), groupings []Grouping[K, V], newRows func() viewRows[K, V],
) {
	described, err := patch.NewView(name, key, reflect.TypeFor[S]())
	r.core().Fail("view", name, err)
	grouping := oneGroup[K, V]()
	if len(groupings) > 0 {
		grouping = groupings[0]
	}
	if len(groupings) > 1 || grouping.newIndex == nil {
		r.core().Fail("view", name, errors.New("a row is in one group, so a view takes one result of Grouped at most"))
	}
	r.core().AddView(driver.ViewType{
		View: described, Component: component,
		NewSource: func(b *view.Board, place int) driver.ViewSource {
			s := &viewSource[K, V, S]{described: &described, rows: newRows(), show: show}
			s.groupIndex = grouping.newIndex(b, place, s.encode)
			return s
		},
		EachVisible: func(o driver.Owner, p *driver.Player, visit func(*patch.Row)) {
			s := &viewSource[K, V, S]{described: &described, show: show}
			watches := grouping.filter((*Player)(p))
			var row patch.Row
			for key, value := range newRows().all(o) {
				if watches(key, value) && s.encodeRow(key, value, &row) {
					visit(&row)
				}
			}
		},
	})
}
