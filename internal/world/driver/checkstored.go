package driver

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// CheckCheckpoint loads every part of a checkpoint that this game knows, and returns what fails.
func (g *Game) CheckCheckpoint(c *Checkpoint) (problems []error) {
	problems = g.CheckSaved(ScopeWorld, c.Components)
	for _, seat := range c.Seats {
		problems = append(problems, g.CheckSaved(ScopePawn, seat.Pawn)...)
	}
	for _, user := range slices.Sorted(maps.Keys(c.Private)) {
		problems = append(problems, g.CheckSaved(ScopePlayer, c.Private[user].Components)...)
	}
	if err := g.checkPacked(c); err != nil {
		problems = append(problems, err)
	}
	return append(problems, g.unknownCommands(c)...)
}

// unknownCommands returns an error for each alarm and letter whose command this game lacks. They do not stop the world from
// opening, but such an alarm keeps failing, and such a letter cannot be run or taken back.
func (g *Game) unknownCommands(c *Checkpoint) (problems []error) {
	check := func(holder string, packed Packed) {
		if g.storedCommand(packed.Name) == nil {
			problems = append(problems, fmt.Errorf("%w %q in %s", worlderr.ErrUnknownCommand, packed.Name, holder))
		}
	}
	for _, timer := range c.Timers {
		if timer.IsAlarm {
			check("an alarm", timer.Command)
		}
	}
	for _, letter := range c.Mail.Outbox {
		check("a letter to "+ShowAddress(letter.Address()), letter.Command)
	}
	return problems
}

// CheckSaved loads saved components. One that no type claims is a problem, since a rename without Formerly looks so.
func (g *Game) CheckSaved(scope Scope, stored map[string]Saved) (problems []error) {
	unclaimed := maps.Clone(stored)
	for _, name := range slices.Sorted(maps.Keys(g.components)) {
		t := g.components[name]
		key, saved, found := t.savedIn(stored)
		if !found || t.Scope != scope {
			continue
		}
		delete(unclaimed, key)
		if err := t.decode(saved, reflect.New(t.GoType).Interface()); err != nil {
			problems = append(problems, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unclaimed)) {
		problems = append(problems, fmt.Errorf("%w: no %v component is named %q, now or formerly", worlderr.ErrOrphaned, scope, name))
	}
	return problems
}

// ReadComponent loads one stored component, through its migrations, into a pointer to its type.
func (g *Game) ReadComponent(scope Scope, stored map[string]Saved, into any) error {
	wanted := reflect.TypeOf(into).Elem()
	for _, t := range g.components {
		if t.GoType != wanted || t.Scope != scope {
			continue
		}
		_, saved, found := t.savedIn(stored)
		if !found {
			return fmt.Errorf("component %s: %w", t.Name, saveload.ErrNotFound)
		}
		return t.decode(saved, into)
	}
	return fmt.Errorf("%w: %v is not a registered %v component", saveload.ErrInvalid, wanted, scope)
}

// CheckWaiting returns why the commands that wait for a user would not load.
func (g *Game) CheckWaiting(books Books, inbox Inbox) (problems []error) {
	for _, packed := range books.Waiting(inbox) {
		if _, _, err := g.unpack(packed); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}
