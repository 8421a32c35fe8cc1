package gateway_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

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

// serveMatch has an ephemeral world "match", which ben keeps running, and a user ana who has played in town before.
func serveMatch(t *testing.T) *server {
	s := serveWrapped(t, func(r *runtime.Config, c *gateway.Config) {
		r.Timeouts.Grace = time.Millisecond
		c.Login = func(r *http.Request) (gateway.Login, error) {
			login, err := logIn(r)
			if login.World == "match" {
				login.WorldOptions = []runtime.WorldOption{runtime.Ephemeral()}
			}
			return login, err
		}
	})
	s.join("ana").earn()
	_, err := s.dial("user=ben&world=match")
	require.NoError(t, err)
	return s
}

// resumesPastTheGrace breaks ana's socket, waits until no world has her, and resumes.
func (w *wire) resumesPastTheGrace(query, session string) (world string) {
	s := w.s
	_ = w.ws.CloseNow()
	s.eventually("the seat to be given up", func() bool {
		where, err := s.rt.LocatePlayer(s.ctx, "ana")
		return err == nil && where.World == ""
	})
	w = s.open(query)
	w.send(hello(session, 2))
	var welcome struct{ World string }
	require.NoError(s, json.Unmarshal([]byte(w.await("welcome").text), &welcome))
	return welcome.World
}

func TestASessionResumesOnlyInAWorldThatItHasBeenIn(t *testing.T) {
	for name, test := range map[string]struct {
		startsIn, journey, to, endsIn string
		unheard                       bool
	}{
		"it stays in a match":                     {startsIn: "match", endsIn: "match"},
		"it travels on from a match":              {"match", "travel", "port", "port", true},
		"it travels back from a match":            {"match", "travel", "town", "town", false},
		"it explores from a match":                {"match", "explore", "cave", "match", false},
		"it stays in a world that lasts":          {startsIn: "port", endsIn: "port"},
		"it travels back from a world that lasts": {"port", "travel", "town", "town", true},
	} {
		t.Run(name, func(t *testing.T) {
			s, query := serveMatch(t), "user=ana&world="+test.startsIn
			w := s.open(query)
			w.send(`{"type":"hello"}`)
			session := w.await("welcome").Session
			if test.journey != "" {
				w.send(fmt.Sprintf(`{"type":"ask","id":1,"name":"Do","value":{"What":%q,"With":%q}}`, test.journey, test.to))
				if travel := w.await("travel"); !test.unheard {
					session = cmp.Or(travel.Session, session)
				}
			}
			assert.Equal(t, test.endsIn, w.resumesPastTheGrace(query, session))
		})
	}
}

func TestTheGoClientResumesWhereItsMatchHasTakenIt(t *testing.T) {
	s := serveMatch(t)
	ana, err := s.dial("user=ana&world=match")
	require.NoError(t, err)
	restart := func() {
		s.stop()
		s.start()
		s.network.cut()
		ana.earn()
	}
	restart()
	require.Equal(t, "match", ana.World())
	require.NoError(t, ana.do("travel", "town"))
	ana.arrivesIn("town")
	restart()
	assert.Equal(t, "town", ana.World())
}
