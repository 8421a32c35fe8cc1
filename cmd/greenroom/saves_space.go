package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/saveload"
)

// spaceName is a key space as flags and JSON spell it.
type spaceName saveload.Space

var (
	spaceNames = []string{"saves", "worlds", "profiles"}
	allSpaces  = []saveload.Space{saveload.SpaceSaves, saveload.SpaceWorlds, saveload.SpaceProfiles}
)

func (s spaceName) String() string                   { return spaceNames[s] }
func (s spaceName) Type() string                     { return "space" }
func (s spaceName) MarshalText() ([]byte, error)     { return []byte(s.String()), nil }
func (s *spaceName) UnmarshalText(text []byte) error { return s.Set(string(text)) }

func (s *spaceName) Set(name string) error {
	i := slices.Index(spaceNames, name)
	if i < 0 {
		return fmt.Errorf("the spaces are %s", strings.Join(spaceNames, ", "))
	}
	*s = spaceName(i)
	return nil
}

func (s spaceName) keyWords() []string { return [][]string{{"USER", "NAME"}, {"WORLD"}, {"USER"}}[s] }

func (s spaceName) key(args []string) saveload.Key {
	key := saveload.Key{Space: saveload.Space(s)}
	switch key.Space {
	case saveload.SpaceWorlds:
		key.Name = args[0]
	case saveload.SpaceProfiles:
		key.User = args[0]
	default:
		key.User, key.Name = args[0], args[1]
	}
	return key
}

// checkQuery refuses a query that nothing in the space could match.
func (s spaceName) checkQuery(q saveload.Query) error {
	switch space := saveload.Space(s); {
	case space == saveload.SpaceWorlds && q.User != "":
		return usageErrorf("worlds have no user; select them with --prefix")
	case space == saveload.SpaceProfiles && q.Prefix != "":
		return usageErrorf("profiles have no name for --prefix to match; select one by its user")
	}
	return nil
}
