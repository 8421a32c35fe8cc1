package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
)

func (p *player) arrivesIn(world string) {
	p.s.Helper()
	next(p.s, p.events, func(e gateway.Event) bool { return e.Traveled == world })
	assert.Equal(p.s, world, p.World())
}

func TestASessionFollowsItsPlayerOverTheSameSocket(t *testing.T) {
	s := serve(t, nil)
	ana := s.join("ana")
	s.paint("first", "only in town")
	sees(ana, "stalls", "first", Stall{Sign: "only in town"})
	require.NoError(t, ana.do("travel", "port"))
	assert.Equal(t, 2, ana.earn(), "it waits for the arrival, which has earned one")
	ana.arrivesIn("port")
	next(s, ana.experiences, func(e gateway.Experience) bool { return e.World == "port" })
	sees(ana, "stalls", "ana", Stall{Coins: 2})
	ana.ReadMirror(func(m *runtime.Mirror) {
		stalls, err := runtime.ViewRows[string, Stall](m, "stalls")
		require.NoError(t, err)
		assert.Len(t, stalls, 1)
	})
	assert.Len(t, ana.connections, 1)
}

func TestAJourneyThatTheClientDidNotHearOfIsMadeOnce(t *testing.T) {
	for name, test := range map[string]struct {
		journey, endsIn string
		restart         bool
	}{
		"a broken socket":                 {"travel", "port", false},
		"a restart":                       {"travel", "port", true},
		"a broken socket, in a dungeon":   {"explore", "port", false},
		"a restart, which ends a dungeon": {"explore", "town", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := serveWrapped(t, nil)
			ana := s.join("ana")
			s.network.mute()
			answered := make(chan error)
			go func() { answered <- ana.do(test.journey, "port") }()
			s.eventually("the arrival to be saved", func() bool {
				purse, _ := runtime.Profile[Purse](s.ctx, s.rt, "ana")
				return purse.Coins == 1
			})
			if test.restart {
				s.stop()
				s.start()
			}
			s.network.cut()
			require.NoError(t, <-answered)
			assert.Equal(t, 2, ana.earn())
			assert.Equal(t, test.endsIn, ana.World())
			if test.endsIn != "town" {
				ana.arrivesIn(test.endsIn)
			}
		})
	}
}

func TestASessionWhoseWorldIsDeletedResumesWhereTheLoginSays(t *testing.T) {
	s := serve(t, nil)
	w, welcome := s.greet("ana")
	w.send(`{"type":"ask","id":1,"name":"Do","value":{"What":"travel","With":"port"}}`)
	assert.JSONEq(t, `{"type":"travel","world":"port"}`, w.await("travel").text)
	require.NoError(t, s.world("port").Close(s.ctx))
	w.ends("Closed", false)
	require.NoError(t, s.rt.Delete(s.ctx, "port"))
	w = s.open("user=ana")
	w.send(hello(welcome.Session, 2))
	assert.Contains(t, w.await("welcome").text, `"world":"town"`)
}
