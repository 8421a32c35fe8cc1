package experience

import "slices"

// Content is a checked content tree. It never changes, and goroutines may share it. The definitions and plans that
// it returns are shared too: treat them as read-only. Every look-up ignores letter case.
type Content struct {
	version  string
	warnings []Problem

	experiences table[*definition]
	former      table[*definition]
	actionSets  table[*definition]
	features    table[*Feature]
	pawns       table[*PawnData]
	contexts    table[*InputContext]
	maps        table[*level]
	playlists   table[*playlist]

	defaultExperience *definition
	defaultPawn       *PawnData
	defaultPlaylist   *playlist
}

// definition is an experience or an action set.
type definition struct {
	name     string
	features []*Feature
	assets   []Asset
	actions  []Action

	// The rest belongs to experiences only.
	pawn *PawnData
	sets []*definition
	plan func() *Plan
}

// level is a Map definition.
type level struct {
	name       string
	experience *definition
}

type playlist struct {
	mapName    string
	experience *definition
	maxPlayers int
	extraArgs  []Option
}

// Version returns a short digest of the definitions and of the sizes of the assets that they list.
// Comments, layout, encoding and file names do not affect it.
func (c *Content) Version() string { return c.version }

// Warnings returns the problems that did not stop the content from loading.
func (c *Content) Warnings() []Problem { return slices.Clone(c.warnings) }

// Experiences returns the names of all experiences, sorted.
func (c *Content) Experiences() []string { return slices.Clone(c.experiences.names) }

// HasMap reports whether the content defines a map of that name.
func (c *Content) HasMap(name string) bool {
	_, defined := c.maps.get(name)
	return defined
}

// Features returns all game features, sorted by name.
func (c *Content) Features() []*Feature { return slices.Clone(c.features.values) }

// Feature returns a game feature, and whether there is one of that name.
func (c *Content) Feature(name string) (*Feature, bool) { return c.features.get(name) }

// PawnData returns a PawnData definition, and whether there is one of that name.
func (c *Content) PawnData(name string) (*PawnData, bool) { return c.pawns.get(name) }

// PawnDataNames returns the names of all PawnData definitions, sorted.
func (c *Content) PawnDataNames() []string { return slices.Clone(c.pawns.names) }

// table finds values by name in any letter case, and remembers the order in which they were added.
type table[T any] struct {
	names  []string
	values []T
	places map[string]int
}

// add keeps the first value of a name, and reports whether this was it.
func (t *table[T]) add(name string, value T) bool {
	key := fold(name)
	if _, taken := t.places[key]; taken {
		return false
	}
	if t.places == nil {
		t.places = map[string]int{}
	}
	t.places[key] = len(t.names)
	t.names, t.values = append(t.names, name), append(t.values, value)
	return true
}

func (t *table[T]) get(name string) (T, bool) {
	place, ok := t.places[fold(name)]
	if !ok {
		var zero T
		return zero, false
	}
	return t.values[place], true
}

// intern returns the first spelling of name that it was given.
func (t *table[T]) intern(name string) string {
	var zero T
	t.add(name, zero)
	return t.spelling(name)
}

// spelling returns name as it was added, or as given if it never was.
func (t *table[T]) spelling(name string) string {
	if place, ok := t.places[fold(name)]; ok {
		return t.names[place]
	}
	return name
}
