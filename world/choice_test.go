package world_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
)

const choices = `
- {kind: ActionSet, name: Base, actions: [{type: AddComponents, world: Mine}]}
- {kind: Experience, name: Matched, actionSets: Base}
- {kind: Experience, name: Linked, actionSets: Base}
- {kind: Experience, name: Hacked, actionSets: Base}
- {kind: Experience, name: Flagged, actionSets: Base}
- {kind: Experience, name: Mapped, actionSets: Base}
- {kind: Experience, name: Listed, actionSets: Base}
- {kind: Experience, name: Usual, actionSets: Base, default: true}
- {kind: Map, name: L_Valley, defaultExperience: Mapped}
- {kind: Playlist, name: Solo, experience: Listed, maxPlayers: 1, extraArgs: {Bots: 2}}
`

func (s *stage) chose(w *runtime.World, name string, source experience.Source) {
	status := s.status(w)
	s.Equal(name, status.Experience)
	s.Equal(source, status.Source)
	s.Equal(name, ask[Sight](s, w, Look{}).Experience)
}

func TestTheFirstSourceThatNamesAnExperienceWins(t *testing.T) {
	simulate(t, func(s *stage) {
		host := runtime.Sources{Developer: "Hacked", Development: true, CommandLine: "Flagged", Playlist: "Solo"}
		url, assigned := "/Game/Maps/L_Valley?experience=LyraExperienceDefinition:linked", "Matched"
		for _, step := range []struct {
			name   string
			source experience.Source
			unset  func()
		}{
			{"Matched", experience.SourceMatchmaking, func() { assigned = "" }},
			{"Linked", experience.SourceURL, func() { url = "L_Valley?Experience=None" }},
			{"Hacked", experience.SourceDeveloper, func() { host.Development = false }},
			{"Flagged", experience.SourceCommandLine, func() { host.CommandLine = "" }},
			{"Mapped", experience.SourceMap, func() { url = "" }},
			{"Listed", experience.SourcePlaylist, func() { host.Playlist = "" }},
			{"Usual", experience.SourceDefault, func() {}},
		} {
			s.start(choices, func(cfg *runtime.Config) { cfg.Sources = host })
			s.chose(s.open(step.name, url, runtime.Assigned(assigned)), step.name, step.source)
			s.Contains(s.log.String(), fmt.Sprintf("experience=%s source=%s", step.name, step.source))
			step.unset()
		}
	})
}

func TestAResumedWorldKeepsItsExperienceUnlessItRechooses(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		s.NoError(s.open("w", "Linked").Close(s.ctx))
		w := s.open("w", "L_Valley", runtime.Assigned("Matched"), runtime.AwaitAssignment(time.Second))
		s.chose(w, "Linked", experience.SourceCheckpoint)
		s.NoError(w.Close(s.ctx))
		s.chose(s.open("w", "L_Valley", runtime.Rechoose()), "Mapped", experience.SourceMap)

		s.start(strings.ReplaceAll(strings.Replace(choices, "name: Mapped", "name: Renamed, formerly: Mapped", 1), "Experience: Mapped", "Experience: Usual"))
		s.chose(s.open("w", ""), "Renamed", experience.SourceCheckpoint)
	})
}

func TestAnUnknownExperienceIsRefusedWithANearMatch(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		_, err := s.rt.Open(s.ctx, "w", "?Experience=Linkd")
		s.ErrorIs(err, experience.ErrUnknown)
		s.ErrorContains(err, `(source: url); did you mean "Linked"?`)
		w := s.open("w", "")
		s.ErrorContains(w.Switch(s.ctx, "?Experience=Linkd"), `did you mean "Linked"?`)
		s.ErrorContains(w.Switch(s.ctx, "Linkd"), `did you mean "Linked"?`)
		s.ErrorIs(w.Switch(s.ctx, "Nowhere"), experience.ErrUnknown)
		_, err = s.rt.Open(s.ctx, "other", "Linkd")
		s.ErrorIs(err, experience.ErrUnknown)
		s.chose(w, "Usual", experience.SourceDefault)
	})
}

func TestAWorldWaitsForItsAssignment(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		w := s.openAsync("w", "Linked", runtime.AwaitAssignment(time.Minute))
		joined := s.meanwhile(func() error { _, err := w.Join(s.ctx, "ana"); return err })
		s.sleep(59 * time.Second)
		s.Equal(runtime.Progress{State: runtime.Unloaded, Waiting: "a matchmaking assignment"}, s.status(w).Progress)
		s.ErrorIs(w.Assign(s.ctx, "Machted"), experience.ErrUnknown)
		s.NoError(w.Assign(s.ctx, "Matched"))
		s.NoError(joined())
		s.sleep(2 * time.Second)
		s.chose(w, "Matched", experience.SourceMatchmaking)
		s.ErrorIs(w.Assign(s.ctx, "Usual"), runtime.ErrNotRun)
	})
}

func TestAnAssignmentThatNeverComesFailsTheWorld(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		w := s.openAsync("w", "", runtime.AwaitAssignment(time.Minute))
		s.Equal(time.Minute, s.timed(func() {
			err := w.Wait(s.ctx)
			s.ErrorIs(err, runtime.ErrTimeout)
			s.ErrorContains(err, "matchmaking assignment")
		}))
		s.chose(s.open("w", ""), "Usual", experience.SourceDefault)
	})
}

func TestGameCodeReadsTheURL(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		w := s.open("w", "/Game/Maps/L_Valley?Bots=1?bots=a=b#Gate")
		s.Equal(Sight{Experience: "Mapped", Map: "L_Valley", Bots: "a=b"}, ask[Sight](s, w, Look{}))
		s.NoError(w.Switch(s.ctx, "?Experience=Linked?Bots=4"))
		s.NoError(w.Close(s.ctx))
		s.Equal(Sight{Experience: "Linked", Map: "L_Valley", Bots: "4"}, ask[Sight](s, s.open("w", ""), Look{}))
	})
}

func TestAPlaylistLendsItsOptionsAndItsCap(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		switched := s.open("switched", "")
		s.NoError(switched.Switch(s.ctx, "?Playlist=Solo"))
		for _, w := range []*runtime.World{s.open("opened", "?Playlist=Solo"), switched} {
			s.Equal(Sight{Experience: "Listed", Bots: "2"}, ask[Sight](s, w, Look{}))
			s.join(w, "ana")
			_, err := w.Join(s.ctx, "bo")
			s.ErrorIs(err, runtime.ErrWorldFull)
		}
	})
}

func TestAWorldResumesAfterItsPlaylistHasGone(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(choices)
		s.open("w", "?Playlist=Solo")
		const most = 8 << 10
		_, err := s.rt.Open(s.ctx, "long", "?Playlist=Solo?A="+strings.Repeat("a", most-len("?Playlist=Solo?A=")))
		s.ErrorContains(err, "with the playlist's options", "its stored URL would be past the limit")

		s.start(strings.Replace(choices, "Solo", "Alone", 1))
		s.Equal(Sight{Experience: "Listed", Bots: "2"}, ask[Sight](s, s.open("w", ""), Look{}))
		_, err = s.rt.Open(s.ctx, "new", "?Playlist=Solo")
		s.ErrorIs(err, experience.ErrUnknown)
	})
}
