package experience

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// goKind is a kind of name that Go code registers.
type goKind int

const (
	worldComponent goKind = iota
	playerComponent
	pawnComponent
	actionType
	command
	goKinds
)

func (k goKind) String() string {
	return [goKinds]string{"world component", "player component", "pawn component", "action type", "command"}[k]
}

// goNames is a [Vocabulary] in the form that a load looks names up in.
type goNames [goKinds]table[func(Settings) error]

func indexVocabulary(v *Vocabulary) *goNames {
	if v == nil {
		return nil
	}
	var names goNames
	for _, stock := range stockTypes() {
		names[actionType].add(stock, nil)
	}
	for of, checks := range []map[string]func(Settings) error{
		worldComponent: v.WorldComponents, playerComponent: v.PlayerComponents, pawnComponent: v.PawnComponents,
		actionType: v.Actions,
	} {
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			names[of].add(name, checks[name])
		}
	}
	for _, name := range v.Commands {
		names[command].add(name, nil)
	}
	return &names
}

// goName checks a name and its settings against the vocabulary, and returns the registered spelling.
func (l *loader) goName(of goKind, name string, line int, settings Settings) string {
	if l.goNames == nil {
		return name
	}
	check, known := l.goNames[of].get(name)
	if !known {
		l.errorf(line, "unknown %v %q%s", of, name, l.goHint(of, name))
		return name
	}
	name = l.goNames[of].spelling(name)
	err := runCheck(check, settings)
	if located, ok := errors.AsType[*Error](err); ok && slices.ContainsFunc(located.Problems, isError) {
		l.problems = append(l.problems, located.Problems...)
	} else if err != nil {
		l.errorf(line, "%v %q: %v", of, name, err)
	}
	return name
}

func (l *loader) goHint(of goKind, name string) string {
	for other := range goKinds {
		if _, ok := l.goNames[other].get(name); ok {
			return fmt.Sprintf("; the game registers that name among its %vs", other)
		}
	}
	return l.hint(name, l.goNames[of].names)
}

// runCheck calls game code, whose panic must not end the host.
func runCheck(check func(Settings) error, settings Settings) (err error) {
	if check == nil {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("checking its settings panicked: %v", cause)
		}
	}()
	return check(settings)
}
