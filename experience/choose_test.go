package experience_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

func travel(t *testing.T, text string) experience.URL {
	t.Helper()
	url, err := experience.ParseURL(text)
	require.NoError(t, err)
	return url
}

func choices(t *testing.T, more ...string) *experience.Content {
	t.Helper()
	for _, name := range []string{"Match", "FromURL", "Dev", "Flag", "OnMap", "Listed"} {
		more = append(more, "{kind: Experience, name: "+name+"}")
	}
	return mustLoad(t, tree("a.yaml", docs(append(more,
		"{kind: Experience, name: Fallback, default: true}", "{kind: Experience, name: Saved, formerly: Older}",
		"{kind: Map, name: L_Valley, defaultExperience: OnMap}", "{kind: Map, name: L_Bare}",
		"{kind: Playlist, name: Quick, map: /Game/L_Valley, experience: Listed, extraArgs: {Bots: 2, Mode: fast, Flag: }}",
		"{kind: Playlist, name: MapOnly, map: L_Valley}")...)))
}

func TestTheFirstSourceThatNamesAnExperienceWins(t *testing.T) {
	content := choices(t)
	sources := experience.Sources{
		Checkpoint: "older", Matchmaking: "LyraExperienceDefinition:match", Developer: " Dev ", CommandLine: "Flag",
		URL: travel(t, "/Game/Maps/L_Valley.L_Valley?experience=fromurl"), Playlist: "quick",
	}
	expect := func(name string, source experience.Source) {
		t.Helper()
		choice, err := content.Choose(sources)
		require.NoError(t, err)
		assert.Equal(t, name, choice.Experience)
		assert.Equal(t, source, choice.Source)
	}
	expect("Saved", "checkpoint")
	sources.Checkpoint = ""
	expect("Match", "matchmaking")
	sources.Matchmaking = "None"
	expect("FromURL", "url")
	sources.URL = travel(t, "/Game/Maps/L_Valley.L_Valley?Experience=")
	expect("Dev", "developer")
	sources.Developer = "LyraExperienceDefinition:none"
	expect("Flag", "command-line")
	sources.CommandLine = ""
	expect("OnMap", "map")
	sources.URL = travel(t, "L_Bare")
	expect("Listed", "playlist")
	sources.URL = travel(t, "?Playlist=MapOnly")
	expect("OnMap", "playlist")
	sources.URL, sources.Playlist = travel(t, "L_Undefined"), ""
	expect("Fallback", "default")
}

func TestANamedPlaylistLendsWhatTheURLLacks(t *testing.T) {
	choice, err := choices(t).Choose(experience.Sources{URL: travel(t, "?bots=9#Gate"), Playlist: "Quick"})
	require.NoError(t, err)
	assert.Equal(t, "Listed", choice.Experience)
	assert.Equal(t, "L_Valley?bots=9?Mode=fast?Flag#Gate", choice.URL.String())
	assert.Equal(t, 16, choice.MaxPlayers)
}

func TestTheDefaultPlaylistAppliesOnlyWhereItChooses(t *testing.T) {
	content := choices(t, "{kind: Playlist, name: Usual, default: yes, experience: Listed, maxPlayers: '3'}")
	for _, c := range []struct {
		sources experience.Sources
		want    experience.Choice
	}{
		{experience.Sources{}, experience.Choice{Experience: "Listed", Source: "playlist", MaxPlayers: 3}},
		{experience.Sources{Checkpoint: "Saved"}, experience.Choice{Experience: "Saved", Source: "checkpoint", MaxPlayers: 3}},
		{experience.Sources{CommandLine: "Flag"}, experience.Choice{Experience: "Flag", Source: "command-line"}},
	} {
		choice, err := content.Choose(c.sources)
		require.NoError(t, err)
		assert.Equal(t, c.want, choice)
	}
}

func TestAnUnknownIDNeverBecomesTheDefault(t *testing.T) {
	content := choices(t)
	for want, sources := range map[string]experience.Sources{
		`unknown experience "Mach" (source: matchmaking); did you mean "Match"?`: {Matchmaking: "Mach"},
		`unknown experience "Older" (source: url); it is now called "Saved"`:     {URL: travel(t, "?Experience=Older")},
		`unknown experience "Map:Dev" (source: developer); the type before`:      {Developer: "Map:Dev"},
		`unknown experience "Lost" (source: checkpoint); if it was renamed`:      {Checkpoint: "Lost"},
		`unknown map "L_Valey"; did you mean "L_Valley"?`:                        {URL: travel(t, "L_Valey")},
		`unknown playlist "Quik"; did you mean "Quick"?`:                         {Playlist: "Quik"},
	} {
		_, err := content.Choose(sources)
		require.ErrorIs(t, err, experience.ErrUnknown)
		assert.ErrorContains(t, err, want)
	}
}

func TestACheckpointResumesWhateverTheURLNames(t *testing.T) {
	for _, url := range []string{"?Experience=Removed", "L_Valey"} {
		choice, err := choices(t).Choose(experience.Sources{Checkpoint: "Saved", URL: travel(t, url)})
		require.NoError(t, err)
		assert.Equal(t, "Saved", choice.Experience)
	}
}

func TestWithoutADefaultThereIsNoChoice(t *testing.T) {
	_, err := mustLoad(t, tree("e.yaml", "kind: Experience")).Choose(experience.Sources{})
	assert.ErrorIs(t, err, experience.ErrNoChoice)
}

func TestTravelURLsFollowUnreal(t *testing.T) {
	url := travel(t, " /Game/L_Valley.umap?a=1?Listen??b=x=y&z%20?A=2#Gate?late=1\r\n")
	assert.Equal(t, "/Game/L_Valley.umap", url.Map)
	assert.Equal(t, "L_Valley", url.MapName())
	assert.Equal(t, "Gate", url.Portal)
	assert.Equal(t, []experience.Option{
		{Key: "A", Value: "2"}, {Key: "Listen"}, {Key: "b", Value: "x=y&z%20"}, {Key: "late", Value: "1"},
	}, url.Options())
	_, found := url.Option("LISTEN")
	assert.True(t, found)
	_, found = url.Option("z")
	assert.False(t, found)
	assert.Equal(t, url, travel(t, url.String()))
}

func TestMalformedTravelURLsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Experience=B": "in place of the map", "L?=1": "no key", "L#Gate?Color=#f00": `a "#" in an option`, "L?a=\x1b[2J": "control character",
		strings.Repeat("x", 8193): "the limit is 8192",
	} {
		_, err := experience.ParseURL(text)
		assert.ErrorContains(t, err, want)
	}
}
