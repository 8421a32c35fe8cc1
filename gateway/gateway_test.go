package gateway_test

import (
	"io"
	"math"
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestAGatewayNeedsALoginAndSoundLimits(t *testing.T) {
	_, err := gateway.New(nil, gateway.Config{Origins: []string{"["}, Limits: gateway.Limits{Rate: -1, MessageBytes: 5}})
	require.ErrorIs(t, err, saveload.ErrInvalid)
	for _, says := range []string{"set Registry", "set Login", `the origin "["`, "negative", "MessageBytes is 5"} {
		assert.ErrorContains(t, err, says)
	}
}

func TestAGatewayRefusesARuntimeThatKeepsTooFewReceipts(t *testing.T) {
	reg := newRegistry(nil)
	rt, err := runtime.Start(t.Context(), runtime.Config{Registry: reg, Store: memstore.New(), Limits: runtime.Limits{Receipts: 128}})
	require.NoError(t, err)
	defer func() { assert.NoError(t, rt.Stop(t.Context())) }()
	_, err = gateway.New(rt, gateway.Config{Registry: reg, Login: logIn})
	require.ErrorIs(t, err, saveload.ErrInvalid)
	assert.ErrorContains(t, err, "Limits.Receipts is 128, and a gateway needs at least 129")

	s := serve(t, func(c *runtime.Config, _ *gateway.Config) { c.Limits.Receipts = 129 })
	assert.Equal(t, 1, s.join("ana").earn())
}

func TestAPlayerGivesCommandsAndSeesOnlyTheirOwn(t *testing.T) {
	s := serve(t, nil)
	ana, ben := s.join("ana"), s.join("ben")
	assert.Equal(t, [2]string{"ana", "town"}, [2]string{ana.User(), ana.World()})
	assert.Equal(t, 1, ana.earn())
	assert.Equal(t, 2, ana.earn(gateway.Durable()))
	sees(ben, "stalls", "ana", Stall{Coins: 2})
	sees(ana, "stalls", "ana", Stall{Coins: 2})
	assert.Equal(t, [2]Purse{{2}, {0}}, [2]Purse{ana.coins(), ben.coins()})

	require.NoError(t, ana.do("whisper", "psst"))
	require.NoError(t, ana.do("shout", "<hello>"))
	assert.JSONEq(t, `{"Text":"psst"}`, string(ana.nextEvent().Value))
	heard := ben.nextEvent()
	assert.Equal(t, "Said", heard.Name)
	assert.JSONEq(t, `{"Text":"<hello>"}`, string(heard.Value))

	numbers := Numbers{Unsigned: math.MaxUint64, Signed: math.MinInt64}
	back, err := gateway.Ask[Numbers](s.ctx, ana.Client, "Mirror", numbers)
	require.NoError(t, err)
	assert.Equal(t, numbers, back)
}

func TestKeysGoThroughTheMappings(t *testing.T) {
	s := serve(t, nil)
	ana := s.join("ana")
	press := func(key string) []string {
		ran, err := ana.Press(s.ctx, key)
		require.NoError(t, err)
		return ran
	}
	assert.Equal(t, []string{"Earn"}, press("E"))
	require.NoError(t, ana.Remap(s.ctx, "IA_Earn", "Q"))
	assert.Empty(t, press("E"))
	assert.Equal(t, []string{"Earn"}, press("Q"))
	keys, err := ana.Keys(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"IA_Earn": "Q"}, keys)
	assert.ErrorIs(t, ana.Remap(s.ctx, "IA_Fly", "F"), saveload.ErrInvalid)
}

func TestCommandsAndKeysRunInTheOrderInWhichTheyCame(t *testing.T) {
	w, _ := serve(t, nil).greet("ana")
	w.send(`{"type":"ask","id":1,"name":"Earn"}`)
	w.send(`{"type":"press","id":2,"key":"E"}`)
	w.send(`{"type":"ask","id":3,"name":"Earn"}`)
	replies := map[uint64]string{}
	for range 3 {
		m := w.await("reply")
		replies[m.ID] = string(m.Value)
	}
	assert.Equal(t, map[uint64]string{1: "1", 2: `["Earn"]`, 3: "3"}, replies)
}

func TestErrorsCrossAsNamesAndNeverAsText(t *testing.T) {
	s := serve(t, nil)
	w, _ := s.greet("ana")
	for request, want := range map[string]string{
		`"name":"Do","value":{"What":"sell out"}`: `{"code":"Game","registered":"SoldOut","outcome":"failed"}`,
		`"name":"Do","value":{"What":"fail"}`:     `{"code":"Game","outcome":"failed"}`,
		`"name":"Do","value":{"What":"panic"}`:    `{"code":"Failed","outcome":"unknown"}`,
		`"name":"Do","value":{"What":"divide"}`:   `{"code":"ReplyLost","outcome":"unknown"}`,
		`"name":"Forbidden"`:                      `{"code":"NotGranted","outcome":"notRun"}`,
		`"name":"Paint"`:                          `{"code":"UnknownCommand","outcome":"notRun","detail":"players have no command \"Paint\""}`,
		`"name":"Pain"`:                           `{"code":"UnknownCommand","outcome":"notRun","detail":"players have no command \"Pain\""}`,
		`"name":"Do","value":{"What":7}`:          `{"code":"Invalid","outcome":"notRun","detail":"the field \"What\" of Do cannot be this number"}`,
		`"name":"Do","value":{"User":"ben"}`:      `{"code":"Invalid","outcome":"notRun","detail":"Do has no field \"User\""}`,
		`"name":"Do","value":[]`:                  `{"code":"Invalid","outcome":"notRun","detail":"the value does not fit the command Do"}`,
	} {
		w.send(`{"type":"ask","id":9,` + request + `}`)
		assert.JSONEq(t, `{"type":"reply","id":9,"error":`+want+`}`, w.await("reply").text, request)
	}
	assert.Contains(t, s.log.String(), "password "+secret, "the host learns what the client does not")
}

func TestAnEventWithNoFormInJSONLeavesAGap(t *testing.T) {
	ana := serve(t, nil).join("ana")
	assert.ErrorIs(t, ana.do("divide", ""), runtime.ErrReplyLost)
	assert.Equal(t, "unsendable", ana.nextEvent().Gap)
}

func TestARefusedLoginSaysWhyAndWhetherToComeBack(t *testing.T) {
	s := serve(t, func(c *runtime.Config, _ *gateway.Config) { c.Worlds = append(c.Worlds, runtime.MaxPlayers(1)) })
	for query, want := range map[string]gateway.Error{
		"user=stranger": {Code: "Unauthorized"}, "user=outlaw": {Code: "Unauthorized", Registered: "Banned"}, "user=": {Code: "Unauthorized"},
		"user=saboteur": {Code: "Internal"}, "user=mallory": {Code: "Refused", Registered: "Banned"}, "user=early": {Code: "Unavailable"},
	} {
		_, err := s.dial(query)
		assert.Equal(t, want, errorOf(t, err), query)
	}
	s.open("user=stranger").ends("Unauthorized", false)
	s.open("user=early").ends("Unavailable", true)
	s.join("ana")
	_, err := s.dial("user=ben")
	assert.ErrorIs(t, err, runtime.ErrWorldFull)
}

func TestAGoClientWithTheRegistryMatchesTheGamesErrors(t *testing.T) {
	s, options := serve(t, nil), gateway.DialOptions{Registry: newRegistry(nil)}
	_, err := gateway.Dial(s.ctx, s.url("user=mallory"), options)
	assert.ErrorIs(t, err, errBanned)
	assert.ErrorIs(t, err, runtime.ErrRefused)

	client, err := gateway.Dial(s.ctx, s.url("user=ana"), options)
	require.NoError(t, err)
	defer client.Close()
	ana := &player{s: s, Client: client}
	err = ana.do("sell out", "")
	assert.ErrorIs(t, err, errSoldOut)
	assert.NotErrorIs(t, err, errBanned)
}

func TestOriginsAreCheckedBeforeTheLogin(t *testing.T) {
	logins := make(chan string, 10)
	s := serve(t, func(_ *runtime.Config, c *gateway.Config) {
		c.Origins = []string{"https://*.game.test"}
		c.Login = func(r *http.Request) (gateway.Login, error) {
			logins <- r.Header.Get("Origin")
			return logIn(r)
		}
	})
	for origin, allowed := range map[string]bool{
		s.http.URL: true, "https://www.game.test": true, "http://www.game.test": false, "https://other.test": false, "null": false,
	} {
		c, err := gateway.Dial(s.ctx, s.url("user=ana"), gateway.DialOptions{Header: http.Header{"Origin": {origin}}})
		if !allowed {
			assert.ErrorContains(t, err, "403", origin)
			assert.Empty(t, logins, origin)
			continue
		}
		require.NoError(t, err, origin)
		assert.Equal(t, origin, <-logins)
		c.Close()
	}
}

func TestAnotherVersionOfTheProtocolIsRefused(t *testing.T) {
	s := serve(t, nil)
	ws, _, err := websocket.Dial(s.ctx, s.url("user=ana"), &websocket.DialOptions{Subprotocols: []string{"greenroom.v2"}})
	require.NoError(t, err)
	(&wire{s, ws}).ends("Version", false)
}

func TestAClientFollowsTheLoadAndTheSwitchesOfItsExperience(t *testing.T) {
	s := serve(t, nil)
	ana := s.join("ana")
	loaded := next(s, ana.experiences, func(e gateway.Experience) bool { return e.State == "Loaded" })
	assert.Equal(t, [2]string{"town", "Market"}, [2]string{loaded.World, loaded.Name})

	early := s.open("user=ben&world=green&url=Fair")
	early.send(`{"type":"hello"}`)
	assert.NotContains(t, early.await("experience").text, `"Loaded"`, "it comes while the join waits")

	switched := make(chan error)
	go func() { switched <- s.world("town").Switch(s.ctx, "Fair") }()
	next(s, ana.experiences, func(e gateway.Experience) bool { return e.Switching && e.Name == "Market" })
	s.openGate()
	require.NoError(t, <-switched)
	fair := next(s, ana.experiences, func(e gateway.Experience) bool { return e.Name == "Fair" && !e.Switching })
	assert.Equal(t, []string{"Lanterns"}, fair.Features)
	early.await("welcome")
}

func TestItServesTheModuleAndNothingElse(t *testing.T) {
	s := serve(t, nil)
	for path, status := range map[string]int{"/any/greenroom.js": 200, "/mirror.js": 200, "/gateway.js": 404, "/package.json": 426, "/": 426} {
		response, err := s.http.Client().Get(s.http.URL + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, status, response.StatusCode, path)
		if status == 200 {
			assert.Contains(t, response.Header.Get("Content-Type"), "text/javascript")
			assert.Contains(t, string(body), "export ")
		}
	}
}
