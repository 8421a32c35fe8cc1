package experience

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/content/document"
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

// goName checks a name and its settings against the vocabulary. It returns the registered spelling, and the settings
// with a digest that tells apart all that the game's type does.
func (l *loader) goName(of goKind, name string, line int, settings Settings) (string, Settings) {
	l.addSettingsToVersion(settings)
	if l.goNames == nil {
		return name, settings
	}
	check, known := l.goNames[of].get(name)
	if !known {
		l.errorf(line, "unknown %v %q%s", of, name, l.goHint(of, name))
		return name, settings
	}
	name = l.goNames[of].spelling(name)
	precision, err := runCheck(check, settings)
	if check != nil {
		settings.digest = settings.node.Digest(precision)
	}
	if located, ok := errors.AsType[*Error](err); ok && slices.ContainsFunc(located.Problems, isError) {
		l.problems = append(l.problems, located.Problems...)
	} else if err != nil {
		l.errorf(line, "%v %q: %v", of, name, err)
	}
	return name, settings
}

// addSettingsToVersion adds what the digest of the whole definition leaves out, and the game's type may not. It makes no
// use of the vocabulary, so that the greenroom command and the game agree on the version.
func (l *loader) addSettingsToVersion(settings Settings) {
	if settings.IsZero() {
		return
	}
	facts := []string{settings.digest}
	for _, field := range settings.node.Fields {
		facts = append(facts, field.Text)
	}
	slices.Sort(facts)
	l.addToVersion(facts...)
}

func (l *loader) goHint(of goKind, name string) string {
	for other := range goKinds {
		if _, ok := l.goNames[other].get(name); ok {
			return fmt.Sprintf("; the game registers that name among its %vs", other)
		}
	}
	return l.hint(name, l.goNames[of].names)
}

// runCheck calls game code, whose panic must not end the host. It returns how exactly that code reads the settings.
func runCheck(check func(Settings) error, settings Settings) (precision document.Precision, err error) {
	if check == nil {
		return document.Loose, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("checking its settings panicked: %v", cause)
		}
	}()
	// A channel, because the check may keep the settings and decode them later, from any goroutine.
	precisions := make(chan document.Precision, 2)
	settings.precisions = precisions
	err = check(settings)
	if len(precisions) != 1 {
		return document.Ordered, err // there is no one type to go by
	}
	return <-precisions, err
}
