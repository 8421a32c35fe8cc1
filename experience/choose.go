package experience

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/text/suggest"
)

// Source says what chose an experience.
type Source string

// The sources, in the order in which they are asked.
const (
	SourceCheckpoint  Source = "checkpoint"
	SourceMatchmaking Source = "matchmaking"
	SourceURL         Source = "url"
	SourceDeveloper   Source = "developer"
	SourceCommandLine Source = "command-line"
	SourceMap         Source = "map"
	SourcePlaylist    Source = "playlist"
	SourceDefault     Source = "default"
)

var (
	// ErrUnknown is wrapped by the error for an experience, map, playlist or feature that the content lacks.
	ErrUnknown = errors.New("unknown")
	// ErrNoChoice means that no source names an experience and that the content has no default.
	ErrNoChoice = errors.New("no source names an experience")
)

// Sources holds what the caller knows about the experience to choose; the content knows the rest.
// An id is a name or Type:Name, in any letter case. Empty and "None" mean unset.
type Sources struct {
	// Checkpoint is the experience of a resumed world. It wins, and may be a former name.
	Checkpoint  string
	Matchmaking string
	// URL gives the Experience and Playlist options, and the map.
	URL URL
	// Developer is the override. Leave it empty outside development mode.
	Developer   string
	CommandLine string
	// Playlist names the playlist to use when the URL names none.
	Playlist string
}

// Choice is a chosen experience.
type Choice struct {
	// Experience is spelt as it is declared.
	Experience string
	Source     Source
	// URL is the caller's, with the playlist's map and extraArgs where it has none of its own.
	URL URL
	// MaxPlayers is the playlist's cap, or 0 when no playlist applies.
	MaxPlayers int
}

// Choose returns the experience that the first set source names. An unknown id is an error that wraps [ErrUnknown]
// and names the source; it never falls through to a later source.
//
// A named playlist always supplies its map, extraArgs and cap. The default playlist does so only when it makes the
// choice, or would have made it but for the checkpoint.
func (c *Content) Choose(sources Sources) (Choice, error) {
	list, err := c.namedPlaylist(sources)
	if err != nil && !isSet(sources.Checkpoint) { // a resumed world has stored the options of a playlist that is gone
		return Choice{}, err
	}
	id, source, err := c.firstSource(sources, list)
	if source == SourcePlaylist && list == nil {
		list = c.defaultPlaylist
	}
	if isSet(sources.Checkpoint) {
		id, source, err = sources.Checkpoint, SourceCheckpoint, nil
	}
	if err != nil {
		return Choice{}, err
	}
	chosen, err := c.findExperience(id, source == SourceCheckpoint, fmt.Sprintf(" (source: %s)", source))
	if err != nil {
		return Choice{}, err
	}
	choice := Choice{Experience: chosen.name, Source: source, URL: sources.URL}
	if list != nil {
		choice.MaxPlayers = list.maxPlayers
		choice.URL.options = lastOfEach(slices.Concat(list.extraArgs, sources.URL.options))
		if choice.URL.Map == "" {
			choice.URL.Map = list.mapName
		}
		if _, err := ParseURL(choice.URL.String()); err != nil { // a resume will have to parse it
			return Choice{}, fmt.Errorf("with the playlist's options: %w", err)
		}
	}
	return choice, nil
}

func (c *Content) namedPlaylist(sources Sources) (*playlist, error) {
	name, _ := sources.URL.Option("Playlist")
	if !isSet(name) {
		name = sources.Playlist
	}
	if !isSet(name) {
		return nil, nil
	}
	bare := stripType(name, "LyraUserFacingExperienceDefinition", "Playlist")
	if list, ok := c.playlists.get(bare); ok {
		return list, nil
	}
	return nil, fmt.Errorf("%w playlist %q%s", ErrUnknown, name, suggest.Hint(bare, c.playlists.names))
}

func (c *Content) firstSource(sources Sources, list *playlist) (string, Source, error) {
	option, _ := sources.URL.Option("Experience")
	switch {
	case isSet(sources.Matchmaking):
		return sources.Matchmaking, SourceMatchmaking, nil
	case isSet(option):
		return option, SourceURL, nil
	case isSet(sources.Developer):
		return sources.Developer, SourceDeveloper, nil
	case isSet(sources.CommandLine):
		return sources.CommandLine, SourceCommandLine, nil
	}
	name := sources.URL.MapName()
	if level, ok := c.maps.get(name); !ok {
		// A map needs no definition, but a near miss of one would silently get the wrong experience.
		if hint := suggest.Hint(name, c.maps.names); hint != "" {
			return "", SourceMap, fmt.Errorf("%w map %q%s", ErrUnknown, name, hint)
		}
	} else if level.experience != nil {
		return level.experience.name, SourceMap, nil
	}
	if list == nil {
		list = c.defaultPlaylist
	}
	if chosen := c.playlistExperience(list); chosen != nil {
		return chosen.name, SourcePlaylist, nil
	}
	if c.defaultExperience == nil {
		return "", SourceDefault, fmt.Errorf(`%w: add "?Experience=NAME" to the URL, or mark one "default: true"`, ErrNoChoice)
	}
	return c.defaultExperience.name, SourceDefault, nil
}

// playlistExperience returns the playlist's own experience, else its map's, else the default one.
func (c *Content) playlistExperience(list *playlist) *definition {
	if list == nil {
		return nil
	}
	if list.experience != nil {
		return list.experience
	}
	if level, ok := c.maps.get(objectName(list.mapName)); ok && level.experience != nil {
		return level.experience
	}
	return c.defaultExperience
}

func (c *Content) findExperience(id string, allowFormer bool, origin string) (*definition, error) {
	name := experienceName(id)
	if found, ok := c.experiences.get(name); ok {
		return found, nil
	}
	renamed, wasRenamed := c.former.get(name)
	if wasRenamed && allowFormer {
		return renamed, nil
	}
	var hint string
	switch {
	case wasRenamed:
		hint = fmt.Sprintf("; it is now called %q", renamed.name)
	case strings.Contains(name, ":"):
		hint = "; the type before the colon must be LyraExperienceDefinition"
	default:
		hint = suggest.Hint(name, c.experiences.names)
	}
	if hint == "" && allowFormer {
		hint = `; if it was renamed, list this name under "formerly"`
	}
	return nil, fmt.Errorf("%w experience %q%s%s", ErrUnknown, strings.TrimSpace(id), origin, hint)
}

func isSet(id string) bool {
	name := fold(experienceName(id))
	return name != "" && name != "none" && name != "none:none"
}

func experienceName(id string) string { return stripType(id, "LyraExperienceDefinition", "Experience") }

// stripType removes the "Type:" of an id if it is one of types.
func stripType(id string, types ...string) string {
	kind, name, found := strings.Cut(id, ":")
	if found && slices.ContainsFunc(types, func(t string) bool { return fold(t) == fold(kind) }) {
		id = name
	}
	return strings.TrimSpace(id)
}
