package codec_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/greenroom/greenroom/internal/codec"
)

func assertSurvives[T any](t *testing.T, values ...T) {
	t.Helper()
	require.NoError(t, codec.Check(reflect.TypeFor[T](), false))
	for _, v := range values {
		assert.Equal(t, v, roundTrip(t, v))
		assert.Equal(t, v, codec.Cloner[T]()(v))
		assert.Empty(t, codec.Diff(&v, new(roundTrip(t, v))))
		shown, err := codec.ToJSON(marshal(t, &v))
		assert.True(t, err == nil && json.Valid(shown), "%s", shown)
	}
}

// nullText is a nullable string, whose text is the same when it is null and when it is empty.
type nullText struct{ sql.NullString }

func (n nullText) MarshalText() ([]byte, error) { return []byte(n.String), nil }
func (n *nullText) UnmarshalText(text []byte) error {
	n.String, n.Valid = string(text), len(text) > 0
	return nil
}

// serial cannot write its zero value.
type serial struct{ n *big.Int }

func (s serial) MarshalText() ([]byte, error) { return fmt.Append(nil, s.n.Int64()), nil }
func (s *serial) UnmarshalText(text []byte) error {
	s.n = new(big.Int)
	return s.n.UnmarshalText(text)
}

func TestEmptyAndNullValuesOfUsualTypesSurvive(t *testing.T) {
	assertSurvives(t, uuid.NullUUID{}, uuid.NullUUID{UUID: uuid.Max}, uuid.NullUUID{Valid: true})
	assertSurvives(t, nullText{}, nullText{sql.NullString{Valid: true}}, nullText{sql.NullString{String: "a", Valid: true}})
	assertSurvives(t, serial{}, serial{big.NewInt(4)})
	assertSurvives(t, sql.NullTime{}, sql.NullTime{Time: time.Unix(1, 0).UTC(), Valid: true})
	assertSurvives(t, sql.Null[int]{}, sql.Null[int]{Valid: true})
	assertSurvives(t, pgtype.Numeric{}, pgtype.Numeric{Int: big.NewInt(5), Exp: -2, Valid: true})
	assertSurvives(t, pgtype.Text{}, pgtype.Text{Valid: true})
	assertSurvives(t, netip.Prefix{}, netip.MustParsePrefix("10.0.0.0/8"))
	assertSurvives(t, netip.AddrPort{}, netip.MustParseAddrPort("10.0.0.1:80"))
	assertSurvives(t, net.IP(nil), net.IPv6loopback)
	assertSurvives(t, url.URL{}, url.URL{Scheme: "game", User: url.User("ana"), Host: "valley"})
	assertSurvives(t, rand.PCG{}, *rand.NewPCG(1, 2))
	assertSurvives(t, json.RawMessage(nil), json.RawMessage(`{}`))
	assertSurvives(t, slog.LevelInfo, slog.LevelWarn+1)
	assert.Equal(t, "a+", roundTrip(t, regexp.MustCompile("a+")).String())
	assert.Zero(t, roundTrip(t, new(big.Rat)).Sign())
	assert.Zero(t, roundTrip(t, new(big.Float)).Sign())
}

func TestAnIPKeepsItsLength(t *testing.T) {
	long := net.ParseIP("1.2.3.4")
	short := long.To4()
	assert.Equal(t, []byte(short), []byte(roundTrip(t, short)))
	assert.Equal(t, []byte(long), []byte(roundTrip(t, long)))
	assertSurvives(t, short, long)
	assert.Equal(t, marshal(t, "1.2.3.4"), marshal(t, &long), "as earlier versions stored both")

	var text string
	require.NoError(t, codec.Unmarshal(marshal(t, &short), &text))
	assert.Equal(t, "1.2.3.4", text, "which is all that earlier versions need")
}

func TestARegexpKeepsItsSyntaxAndItsPreference(t *testing.T) {
	longest := func(expression string) *regexp.Regexp {
		re := regexp.MustCompile(expression)
		re.Longest()
		return re
	}
	assertSurvives(t, regexp.MustCompilePOSIX("a**"), longest(`\d|\d\d`))
	for _, expression := range []string{"a|ab", "^c$", "[^x]+", ""} {
		ordinary := regexp.MustCompile(expression)
		assert.Equal(t, marshal(t, expression), marshal(t, ordinary), "as earlier versions stored all")
		for _, re := range []*regexp.Regexp{ordinary, regexp.MustCompilePOSIX(expression), longest(expression)} {
			assert.Equal(t, re.FindAllString("ab\nc", -1), roundTrip(t, re).FindAllString("ab\nc", -1), expression)
			assertSurvives(t, re)
		}
	}
}

func TestZonesSurviveByName(t *testing.T) {
	load := func(name string) *time.Location {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		return zone
	}
	assertKept := func(zone *time.Location) {
		for _, year := range []int{1800, 2026, 12000} {
			at := time.Date(year, 1, 2, 3, 4, 5, 6, zone)
			loaded := roundTrip(t, at)
			assert.Equal(t, at.AddDate(0, 6, 0).String(), loaded.AddDate(0, 6, 0).String())
			assert.Equal(t, zone.String(), loaded.Location().String())
		}
	}
	for _, zone := range []*time.Location{load("Europe/London"), load("Asia/Tokyo"), load("Etc/GMT+5"), time.FixedZone("CET", 7200)} {
		assertKept(zone)
	}
	defer func(local *time.Location) { time.Local = local }(time.Local)
	time.Local = load("Europe/London")
	assertKept(time.Local)
}

func TestAZoneThatTheMachineLacksIsAnError(t *testing.T) {
	data := []byte("\xd8\x1b\x83\x67go/zone\x69Mars/Base\xc0\x741970-01-01T00:00:00Z")
	assert.ErrorContains(t, codec.Unmarshal(data, new(time.Time)), `lacks the time zone "Mars/Base"`)
	shown, err := codec.ToJSON(data)
	require.NoError(t, err)
	assert.Equal(t, `"1970-01-01T00:00:00Z"`, string(shown))
}

// Wallet's JSON has its unexported gold, and leaves out its exported secret.
type Wallet struct {
	Secret  string
	gold    int
	service func()
}

func (w Wallet) MarshalJSON() ([]byte, error) { return json.Marshal(w.gold) }
func (w *Wallet) UnmarshalJSON(data []byte) error {
	*w = Wallet{}
	return json.Unmarshal(data, &w.gold)
}

// stamped has JSON methods of its own, although it embeds a type that has them too.
type stamped struct {
	time.Time
	count int
}

func (s stamped) MarshalJSON() ([]byte, error)     { return json.Marshal(s.count) }
func (s *stamped) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.count) }

func TestUnexportedStateSurvivesThroughTheTypesOwnMethods(t *testing.T) {
	type hero struct {
		Wallet
		Name string
	}
	assertSurvives(t, Wallet{Secret: "s", gold: 5}, Wallet{})
	assertSurvives(t, hero{Wallet{Secret: "s", gold: 5}, "ana"})
	assertSurvives(t, map[string]*Wallet{"ana": {gold: 5}})
	assertSurvives(t, stamped{time.Unix(1, 0).UTC(), 5})
	assert.Equal(t, "Wallet", codec.Diff(Wallet{gold: 1}, Wallet{gold: 2}))
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[struct {
		time.Time
		count int
	}](), false), "count cannot be saved", "promoted methods do not count")

	constructed := Wallet{gold: 100}
	require.NoError(t, codec.Unmarshal(marshal(t, Wallet{}), &constructed))
	assert.Zero(t, constructed.gold)
}

func TestMethodsThatHaveNothingToAddAreNotCalled(t *testing.T) {
	for _, stored := range []any{Wallet{Secret: "s", gold: 100}, struct{ Secret string }{"s"}} {
		constructed := Wallet{gold: 100, service: func() {}}
		require.NoError(t, codec.Unmarshal(marshal(t, stored), &constructed))
		assert.True(t, constructed.Secret == "s" && constructed.gold == 100 && constructed.service != nil)
	}
}

func TestDynamicValuesKeepTheirTypes(t *testing.T) {
	values := []any{
		nil, true, -1, 1.0, 0.1, "", "\xff", json.Number("1e400"), int64(1), uint8(1), float32(1), []byte{1}, []string{"a"},
		[]any(nil), []any{}, map[string]any(nil), map[string]any{"in": []any{1}}, []map[string]any{{"a": nil}}, time.Unix(1, 0).UTC(), time.Second,
	}
	assertSurvives(t, values)
	assertSurvives(t, map[string]any{"all": values})

	original := map[string]any{"list": []any{1}}
	codec.Cloner[map[string]any]()(original)["list"].([]any)[0] = 2
	assert.Equal(t, map[string]any{"list": []any{1}}, original)
	original["again"] = original["list"]
	_, _, shared := codec.Shared(original)
	assert.True(t, shared)
}

func TestDynamicValuesThatWouldNotComeBackAreRefused(t *testing.T) {
	odd := map[string]any{"hero": Base{}}
	_, err := codec.Marshal(odd)
	assert.ErrorContains(t, err, `value["hero"]: a codec_test.Base cannot be saved`)
	assert.ErrorContains(t, codec.CheckValue(&odd), `value["hero"]: a codec_test.Base cannot be saved`)
	odd["hero"] = odd
	_, err = codec.Marshal(odd)
	assert.ErrorContains(t, err, "contains itself")
}

func TestMessagesSurviveWhereverTheyLie(t *testing.T) {
	type holder struct {
		durationpb.Duration
		*structpb.Value
		List []*durationpb.Duration
	}
	require.NoError(t, codec.Check(reflect.TypeFor[holder](), false))
	original := &holder{Value: structpb.NewBoolValue(true), List: []*durationpb.Duration{nil, {}, {Nanos: 2}}}
	original.Seconds = 4
	for _, loaded := range []*holder{roundTrip(t, original), codec.Cloner[*holder]()(original)} {
		assert.True(t, loaded.Seconds == 4 && loaded.GetBoolValue() && loaded.List[0] == nil && loaded.List[1] != nil)
		assert.True(t, proto.Equal(original.List[2], loaded.List[2]) && original.List[2] != loaded.List[2])
	}

	var byFields durationpb.Duration
	require.NoError(t, codec.Unmarshal(marshal(t, struct{ Seconds, Nanos int }{4, 2}), &byFields))
	assert.Equal(t, 4*time.Second+2, byFields.AsDuration())
}

func TestAMessageThatCouldNotBeLoadedIsRefused(t *testing.T) {
	nest := func(depth int) *structpb.Value {
		value := structpb.NewNullValue()
		for range depth {
			value = structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{"": value}})
		}
		return value
	}
	assert.NotNil(t, roundTrip(t, nest(1999)).GetStructValue())
	tooDeep := nest(2000)
	_, err := codec.Marshal(tooDeep)
	assert.ErrorContains(t, err, "nested more than")
	assert.ErrorContains(t, codec.CheckValue(&tooDeep), "nested more than")
}

type (
	figure interface{ area() int }
	square struct{ Side int }
	// celsius can be saved without a codec too.
	celsius struct{ Degrees int }
)

func (s square) area() int { return s.Side * s.Side }

func TestARegisteredCodecServesAnInterface(t *testing.T) {
	require.NoError(t, codec.Register(func(f figure) (square, error) { return f.(square), nil }, func(s square) (figure, error) {
		if s.Side < 0 {
			return nil, errors.New("no such square")
		}
		return s, nil
	}))
	assertSurvives(t, []figure{square{2}, nil})
	assert.ErrorContains(t, codec.Unmarshal(marshal(t, []figure{square{-1}}), new([]figure)), "value[0]: the codec for codec_test.figure: no such")
	_, err := codec.Marshal([]figure{&square{}})
	assert.ErrorContains(t, err, "panic")
}

func TestAValueLoadsAfterItsTypeWasGivenACodec(t *testing.T) {
	before := marshal(t, struct{ Degrees int }{20})
	require.NoError(t, codec.Register(func(c celsius) (int, error) { return c.Degrees + 273, nil }, func(k int) (celsius, error) { return celsius{k - 273}, nil }))
	var loaded celsius
	require.NoError(t, codec.Unmarshal(before, &loaded))
	assert.Equal(t, celsius{20}, loaded)
	assertSurvives(t, map[celsius]celsius{{1}: {2}})
	assert.ErrorContains(t, codec.Unmarshal(marshal(t, loaded), new(int)), "saved through saveload.RegisterCodec")
}
