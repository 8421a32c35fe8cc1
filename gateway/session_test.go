package gateway_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
)

type connected struct{ Is bool }

func hello(session string, attempt int) string {
	return fmt.Sprintf(`{"type":"hello","session":%q,"attempt":%d}`, session, attempt)
}

// askUnheard gives Earn, and returns once it has run and its reply is lost.
func (s *server) askUnheard(p *player) <-chan int {
	s.network.mute()
	reply := make(chan int, 1)
	go func() {
		coins, err := gateway.Ask[int](s.ctx, p.Client, "Earn", Earn{})
		assert.NoError(s, err)
		reply <- coins
	}()
	sees(s.join("witness"), "stalls", p.User(), Stall{Coins: 1})
	return reply
}

func TestACommandWhoseReplyWasLostRunsOnce(t *testing.T) {
	for name, interrupt := range map[string]func(*server){
		"a broken socket":     func(s *server) { s.network.cut() },
		"a restarted runtime": func(s *server) { s.network.cut(); s.stop(); s.start() },
	} {
		t.Run(name, func(t *testing.T) {
			s := serveWrapped(t, nil)
			ana := s.join("ana")
			reply := s.askUnheard(ana)
			interrupt(s)
			assert.Equal(t, 1, <-reply)
			assert.Equal(t, "reconnect", ana.nextEvent().Gap)
			assert.Equal(t, 2, ana.earn())
			sees(ana, "stalls", "ana", Stall{Coins: 2})
		})
	}
}

func TestAKeyPressIsNeverSentAgain(t *testing.T) {
	s := serveWrapped(t, nil)
	ana := s.join("ana")
	s.network.mute()
	pressed := make(chan error)
	go func() {
		_, err := ana.Press(s.ctx, "E")
		pressed <- err
	}()
	sees(s.join("witness"), "stalls", "ana", Stall{Coins: 1})
	s.network.cut()
	assert.ErrorIs(t, <-pressed, runtime.ErrOutcomeUnknown)
	assert.Equal(t, 2, ana.earn())
}

func TestAKeyPressWaitsAShortTimeForTheConnection(t *testing.T) {
	var loginIsDown atomic.Bool
	s := serve(t, func(_ *runtime.Config, c *gateway.Config) {
		c.Login = func(r *http.Request) (gateway.Login, error) {
			if loginIsDown.Load() {
				return gateway.Login{}, runtime.ErrOverloaded
			}
			return logIn(r)
		}
	})
	ana := s.join("ana")
	loginIsDown.Store(true)
	s.network.cut()
	_ = next(s, ana.connections, func(err error) bool { return err != nil })
	began := time.Now()
	_, err := ana.Press(s.ctx, "E")
	assert.Equal(t, gateway.Error{Code: "Disconnected", Outcome: "notRun"}, errorOf(t, err))
	assert.GreaterOrEqual(t, time.Since(began), time.Second)

	loginIsDown.Store(false)
	s.eventually("a press to run", func() bool { _, err := ana.Press(s.ctx, "E"); return err == nil })
	assert.Equal(t, 2, ana.earn(), "no press that failed has run")
}

func TestAReceiptOfTheClientsOwnOutlastsItsSessionAndIsNotTheHosts(t *testing.T) {
	s := serve(t, nil)
	assert.Equal(t, 1, s.join("ana").earn(gateway.Receipt("order-7")))
	assert.Equal(t, 1, s.join("ana").earn(gateway.Receipt("order-7")))
	p, err := s.world("town").Join(s.ctx, "ana")
	require.NoError(t, err)
	coins, err := runtime.Ask[int](s.ctx, p, Earn{}, runtime.Receipt("order-7"))
	require.NoError(t, err)
	assert.Equal(t, 2, coins)
}

func TestEveryCommandRunsOnceWhileSocketsBreakAtRandom(t *testing.T) {
	const players, senders, each = 3, 4, 25
	s := serve(t, withLimits(gateway.Limits{Rate: 10_000}))
	var group errgroup.Group
	var all []*player
	for i := range players {
		all = append(all, s.join(fmt.Sprint("player-", i)))
	}
	cuts := make(chan struct{}, players*senders*each)
	for i, p := range all {
		for j := range senders {
			random := rand.New(rand.NewPCG(uint64(i), uint64(j)))
			group.Go(func() error {
				for range each {
					if random.IntN(8) == 0 {
						cuts <- struct{}{}
						go s.network.cut()
					}
					if _, err := gateway.Ask[int](s.ctx, p.Client, "Earn", Earn{}); err != nil {
						return err
					}
				}
				return nil
			})
		}
	}
	require.NoError(t, group.Wait())
	assert.Greater(t, len(cuts), 20)
	for _, p := range all {
		for _, other := range all {
			sees(p, "stalls", other.User(), Stall{Coins: senders * each})
		}
	}
}

func TestASessionOutlastsARestartAndASleepOfItsWorld(t *testing.T) {
	s := serve(t, func(c *runtime.Config, _ *gateway.Config) {
		c.Worlds = append(c.Worlds, runtime.Autosave(0), runtime.SleepAfter(time.Second))
	})
	ana := s.join("ana")
	ana.earn(gateway.Durable())
	next(s, ana.experiences, func(e gateway.Experience) bool { return e.Asleep })
	assert.Equal(t, 2, ana.earn())
	sees(ana, "stalls", "ana", Stall{Coins: 2})

	assert.ErrorIs(t, ana.do("panic", ""), runtime.ErrOutcomeUnknown)
	assert.Equal(t, "restart", ana.nextEvent().Gap)
	coins := ana.earn() // 2, unless the world has slept again and so saved
	sees(ana, "stalls", "ana", Stall{Coins: coins})
	assert.Len(t, ana.connections, 1, "the socket has lasted")
}

func TestADroppedPlayerKeepsTheSeatAndOneWhoLeavesDoesNot(t *testing.T) {
	s := serve(t, nil)
	ana, ben, witness := s.join("ana"), s.join("ben"), s.join("witness")
	ana.Close()
	sees(witness, "connected", "ana", connected{false})
	_, err := ana.Press(s.ctx, "E")
	assert.ErrorIs(t, err, gateway.ErrClientClosed)
	assert.ErrorIs(t, err, runtime.ErrNotRun)

	require.NoError(t, ben.Leave(s.ctx))
	assert.Equal(t, "Left", errorOf(t, ben.Wait(s.ctx)).Code)
	status, err := s.world("town").Status(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, 2, status.Players)
	s.eventually("the sockets to close", func() bool { return s.gateway.Load().Connections() == 1 })
}

func TestAPlayerGetsTheEventsOfTheirOwnJoinOnce(t *testing.T) {
	s := serve(t, nil)
	newcomer := s.join("newcomer")
	require.NoError(t, newcomer.do("shout", "hello"))
	for _, text := range []string{"welcome", "a newcomer is here", "hello"} {
		assert.JSONEq(t, `{"Text":"`+text+`"}`, string(newcomer.nextEvent().Value))
	}
	s.network.cut()
	assert.Equal(t, "reconnect", newcomer.nextEvent().Gap)
	require.NoError(t, newcomer.do("shout", "back"))
	assert.JSONEq(t, `{"Text":"back"}`, string(newcomer.nextEvent().Value))
}

func TestAKickedPlayerGetsTheLastWordsAndStaysOut(t *testing.T) {
	s := serve(t, nil)
	ana := s.join("ana")
	require.NoError(t, ana.do("quit", ""))
	assert.JSONEq(t, `{"Text":"goodbye"}`, string(ana.nextEvent().Value))
	assert.Equal(t, gateway.Error{Code: "Removed"}, errorOf(t, ana.Wait(s.ctx)))
}

func TestClosingAWorldEndsItsSessions(t *testing.T) {
	s := serve(t, nil)
	ana := s.join("ana")
	require.NoError(t, s.world("town").Close(s.ctx))
	assert.ErrorIs(t, ana.Wait(s.ctx), runtime.ErrClosed)
}

func TestClientsAreToldToComeBackWhenTheServerStops(t *testing.T) {
	s := serve(t, nil)
	w, _ := s.greet("ana")
	require.NoError(t, s.rt.Stop(s.ctx))
	w.ends("Stopped", true)
	require.NoError(t, s.gateway.Load().Close(s.ctx))
	s.open("user=ana").ends("Stopped", true)
}

func TestASecondLoginEndsTheFirst(t *testing.T) {
	for name, second := range map[string]func(*server){
		"through the gateway": func(s *server) { s.join("ana") },
		"elsewhere in the same world": func(s *server) {
			_, err := s.world("town").Join(s.ctx, "ana")
			require.NoError(s, err)
		},
		"elsewhere in another world": func(s *server) {
			_, err := s.world("port").Join(s.ctx, "ana")
			require.NoError(s, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, nil)
			first := s.join("ana")
			second(s)
			assert.Equal(t, gateway.Error{Code: "Replaced"}, errorOf(t, first.Wait(s.ctx)))
		})
	}
}

func TestWhatIsOlderOrWrongCannotTakeThePlayerAway(t *testing.T) {
	s := serve(t, nil)
	_, older := s.greet("ana")
	_, bens := s.greet("ben")
	broken, newer := s.greet("ana")
	current := s.open("user=ana")
	current.send(hello(newer.Session, 3))
	assert.Equal(t, newer.Session, current.await("welcome").Session)
	broken.ends("Replaced", false)

	for greeting, code := range map[string]string{
		hello(older.Session, 9): "Replaced", hello(newer.Session, 2): "Replaced", hello(bens.Session, 9): "Unauthorized", hello("forged", 9): "Protocol",
	} {
		w := s.open("user=ana")
		w.send(greeting)
		w.ends(code, false)
	}
	_, err := s.dial("user=ana&world=port&url=?Experience=Nowhere")
	require.Error(t, err)
	current.send(`{"type":"ask","id":1,"name":"Earn"}`)
	assert.Equal(t, "1", string(current.await("reply").Value))
}

func TestAfterARestartAnOlderSessionPlaysOnlyUntilTheNewerIsBack(t *testing.T) {
	s := serve(t, nil)
	first, older := s.greet("ana")
	second, newer := s.greet("ana")
	first.ends("Replaced", false)
	require.NoError(t, s.rt.Stop(s.ctx))
	second.ends("Stopped", true)
	s.stop()
	s.start()

	first = s.open("user=ana")
	first.send(hello(older.Session, 1))
	assert.Equal(t, older.Session, first.await("welcome").Session)
	second = s.open("user=ana")
	second.send(hello(newer.Session, 1))
	assert.Equal(t, newer.Session, second.await("welcome").Session)
	first.ends("Replaced", false)
}

func TestAClientDoesNotPushOutTheReceiptOfAnUnansweredCommand(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Rate: 10_000}))
	ana, witness := s.join("ana"), s.join("witness")
	waited := make(chan error)
	go func() { waited <- ana.do("wait", "") }()
	assert.JSONEq(t, `{"Text":"waiting"}`, string(ana.nextEvent().Value))
	for range 128 {
		ana.earn()
	}
	soon, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
	defer cancel()
	_, err := gateway.Ask[int](soon, ana.Client, "Earn", Earn{})
	assert.ErrorIs(t, err, runtime.ErrNotRun)
	s.openGate()
	require.NoError(t, <-waited)
	ana.earn()
	sees(witness, "stalls", "ana", Stall{Coins: 129})
}

func TestAJoinThatMeetsAClosingWorldIsToldToComeBack(t *testing.T) {
	s := serve(t, nil)
	w := s.open("user=ana&url=Fair") // its join waits for the load
	w.send(`{"type":"hello"}`)
	w.await("experience")
	loading, err := s.rt.Lookup(s.ctx, "town")
	require.NoError(t, err)
	require.NoError(t, loading.Close(s.ctx))
	w.ends("Unavailable", true)
}
