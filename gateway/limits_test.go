package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestABrokenMessageEndsTheConnection(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{MessageBytes: 300}))
	for i, test := range []struct{ text, code string }{
		{`{"type":"ask"`, "Protocol"}, {`[]`, "Protocol"}, {`{"type":"fly","id":1}`, "Protocol"}, {`{"type":"ask","name":"Earn"}`, "Protocol"},
		{`{"type":"ask","id":-1}`, "Protocol"}, {"{\"type\":\"press\",\"id\":1,\"key\":\"\xff\"}", "Protocol"},
		{`{"type":"hello"}`, "Protocol"}, {`{"type":"pong"}`, "Protocol"}, {strings.Repeat(" ", 286) + `{"type":"pong"}`, "TooLarge"},
	} {
		w, _ := s.greet(fmt.Sprint("user-", i))
		w.send(test.text)
		w.ends(test.code, false)
	}
	w, _ := s.greet("ana")
	require.NoError(t, w.ws.Write(s.ctx, websocket.MessageBinary, []byte(`{"type":"keys","id":1}`)))
	w.ends("Protocol", false)
	w = s.open("user=ben")
	w.send(`{"type":"keys","id":1}`)
	w.ends("Protocol", false)
}

func TestARequestPastALimitIsRefusedAndTheSessionGoesOn(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{MessageBytes: 300, Depth: 3}))
	ana := s.join("ana")
	mirror := func(n Numbers, options ...gateway.AskOption) error {
		_, err := gateway.Ask[Numbers](s.ctx, ana.Client, "Mirror", n, options...)
		return err
	}
	require.NoError(t, mirror(Numbers{Lists: [][][]int{{}}, Text: `[["{{`}))
	assert.Equal(t, gateway.Error{Code: "TooDeep", Outcome: "notRun", Detail: "a command may nest 3 deep"}, errorOf(t, mirror(Numbers{Lists: [][][]int{{{}}}})))
	assert.ErrorIs(t, mirror(Numbers{Text: strings.Repeat("x", 300)}), saveload.ErrTooLarge)
	assert.ErrorIs(t, mirror(Numbers{}, gateway.Receipt(strings.Repeat("k", 65))), saveload.ErrInvalid)
	assert.Equal(t, 1, ana.earn())
	assert.Len(t, ana.connections, 1)
}

func TestUnansweredRequestsAreLimited(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Pending: 2}))
	w, _ := s.greet("ana")
	for id := 1; id <= 3; id++ {
		w.send(fmt.Sprintf(`{"type":"ask","id":%d,"name":"Do","value":{"What":"wait"}}`, id))
	}
	refused := w.await("reply")
	assert.Equal(t, [2]any{uint64(3), "TooManyRequests"}, [2]any{refused.ID, refused.Error.Code})
	s.openGate()
	assert.Equal(t, [2]string{"1", "1"}, [2]string{string(w.await("reply").Value), string(w.await("reply").Value)})
}

func TestAClientPastTheRateIsRefusedAndThenCutOff(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Rate: 2, Pending: 100}))
	w, _ := s.greet("ana")
	for id := 1; id <= 100; id++ {
		w.send(fmt.Sprintf(`{"type":"keys","id":%d}`, id))
	}
	for w.await("reply").Error.Code != "TooFast" {
	}
	w.ends("TooFast", true)
}

func TestTheGoClientKeepsWithinTheLimitsByItself(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Rate: 50, Pending: 2}))
	ana := s.join("ana")
	var group errgroup.Group
	for range 120 {
		group.Go(func() error {
			_, err := gateway.Ask[int](s.ctx, ana.Client, "Earn", Earn{})
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestConnectionsAreLimited(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Connections: 2}))
	ana := s.join("ana")
	s.join("ben")
	s.open("user=cy").ends("TooManyConnections", true)
	ana.Close()
	s.eventually("a place to be free", func() bool { return s.gateway.Load().Connections() == 1 })
	s.join("cy")
}

func TestOneUserCannotTakeAllConnections(t *testing.T) {
	s := serve(t, nil)
	refused := make(chan bool)
	for range 9 {
		go func() {
			_, err := s.dial("user=ana&url=Fair") // its join waits for the load
			refused <- err != nil && strings.HasPrefix(err.Error(), "TooManyConnections")
		}()
	}
	assert.True(t, <-refused)
	s.openGate()
	for range 8 {
		assert.False(t, <-refused)
	}
}

func TestASilentClientIsCutOffAndAQuietOneIsNot(t *testing.T) {
	s := serve(t, withLimits(gateway.Limits{Silence: 1500 * time.Millisecond}))
	quiet, _ := s.greet("ana")
	speechless, deaf := s.open("user=ben"), s.open("user=cy")
	deaf.send(`{"type":"hello"}`)
	for range 5 {
		quiet.await("ping")
		quiet.send(`{"type":"pong"}`)
	}
	speechless.ends("Silent", true)
	deaf.ends("Silent", true)
	s.network.cut()
}

func TestTheGoClientGivesUpOnASilentGateway(t *testing.T) {
	s := serveWrapped(t, withLimits(gateway.Limits{Silence: 3 * time.Second}))
	ana := s.join("ana")
	assert.Equal(t, 1, <-s.askUnheard(ana))
}

func TestASlowClientGetsTheNewestStateAndNoBacklog(t *testing.T) {
	s := serve(t, nil)
	slow, _ := s.greet("slow")
	fast := s.join("fast")
	for i := range 150 {
		s.paint("first", fmt.Sprint("sign-", i))
		sees(fast, "stalls", "first", Stall{Sign: fmt.Sprint("sign-", i)})
	}
	var mirror runtime.Mirror
	patches, pings := 0, 0
	for stall := (Stall{}); stall.Sign != "sign-149"; {
		switch m := slow.read(); m.Type {
		case "patch":
			patches++
			require.NoError(t, mirror.Apply([]byte(m.text)))
			stall, _, _ = runtime.ViewRow[Stall](&mirror, "stalls", "first")
		case "ping":
			pings++
			slow.send(`{"type":"pong"}`)
		}
	}
	assert.LessOrEqual(t, patches, 101)
	assert.Positive(t, pings)
}

func TestAClientThatReadsNothingLosesEventsAndHoldsNobodyUp(t *testing.T) {
	s := serve(t, func(c *runtime.Config, _ *gateway.Config) { c.Limits.Events = 16 })
	slow, _ := s.greet("slow")
	host, err := s.world("town").Join(s.ctx, "host")
	require.NoError(t, err)
	for range 100 { // 20 MB, which is more than the sockets hold
		_, err := runtime.Ask[float64](s.ctx, host, Do{What: "flood"})
		require.NoError(t, err)
	}
	assert.Equal(t, "slow", slow.await("gap").Cause)
	s.network.cut()
}

func TestAFullSocketHoldsUpNoOtherClientAndGetsWholePatchesLater(t *testing.T) {
	s := serve(t, nil)
	stuck, _ := s.greet("stuck")
	fast := s.join("fast")
	s.network.shrinkBuffers()
	var sign string
	for i := range 8 {
		sign = strings.Repeat(fmt.Sprint(i), 400_000*(1+i%4)) // the longest come from the world in pieces
		s.paint("first", sign)
		sees(fast, "stalls", "first", Stall{Sign: sign})
		require.NoError(t, fast.do("shout", "between patches"))
	}
	var mirror runtime.Mirror
	for stall, events := (Stall{}), 0; stall.Sign != sign || events < 8; {
		switch m := stuck.read(); m.Type {
		case "patch":
			require.NoError(t, mirror.Apply([]byte(m.text)))
			stall, _, _ = runtime.ViewRow[Stall](&mirror, "stalls", "first")
		case "event":
			events++
		case "ping":
			stuck.send(`{"type":"pong"}`)
		}
	}
}

func TestAPatchTakesOneWrite(t *testing.T) {
	s := serveWrapped(t, withLimits(gateway.Limits{Silence: time.Hour}))
	w, _ := s.greet("ana")
	s.paint("first", "ready")
	for !strings.Contains(w.await("patch").text, "ready") {
	}
	before, messages := s.network.writes.Load(), int64(0)
	for i := range 10 {
		s.paint("first", strings.Repeat("x", 3000*(i+1)))
		for messages++; w.read().Type != "patch"; messages++ {
		}
	}
	assert.Less(t, s.network.writes.Load()-before, messages+5) // news of the experience may be on its way
}
