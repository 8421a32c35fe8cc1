package experience_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlv3 "go.yaml.in/yaml/v3"
	"go.yaml.in/yaml/v4"
)

// decoded returns the value of a setting that is written on line 3.
func decoded[T any](t *testing.T, text string) (T, error) {
	t.Helper()
	var settings struct{ V T }
	err := settingsOf(t, "{type: A,\n v: "+text+"}").Decode(&settings)
	return settings.V, err
}

func reads[T any](t *testing.T, text string, want T) {
	t.Helper()
	got, err := decoded[T](t, text)
	if assert.NoError(t, err, text) {
		assert.Equal(t, want, got, text)
	}
}

func refuses[T any](t *testing.T, text, want string) {
	t.Helper()
	_, err := decoded[T](t, text)
	assert.ErrorContains(t, err, want, text)
}

// Each of these types reads a percentage through another kind of method.
type (
	byJSON     float64
	byNode     float64
	byV3Node   float64
	byCallback float64
	byBytes    float64
	byOther    float64
)

func percent[T ~float64](into *T, decode func(any) error) error {
	var number float64
	if err := decode(&number); err != nil {
		return err
	}
	if number > 100 {
		return errors.New("more than all")
	}
	*into = T(number / 100)
	return nil
}

func (p *byJSON) UnmarshalJSON(text []byte) error {
	return percent(p, func(into any) error { return json.Unmarshal(text, into) })
}

func (p *byBytes) UnmarshalYAML(text []byte) error {
	return percent(p, func(into any) error { return yaml.Unmarshal(text, into) })
}

func (p *byNode) UnmarshalYAML(node *yaml.Node) error            { return percent(p, node.Decode) }
func (p *byV3Node) UnmarshalYAML(node *yamlv3.Node) error        { return percent(p, node.Decode) }
func (p *byCallback) UnmarshalYAML(decode func(any) error) error { return percent(p, decode) }
func (p *byOther) UnmarshalYAML(int)                             {}

func readsPercentages[T ~float64](t *testing.T) {
	for _, text := range []string{"25", "'25'", "0x19", "2_5.0"} {
		reads(t, text, T(0.25))
	}
	reads(t, "{a: [50]}", map[string][]*T{"a": {new(T(0.5))}})
	refuses[T](t, "101", `e.yaml:3: "v": more than all`)
	refuses[T](t, "much", `e.yaml:3: "v"`)

	var whole struct{ Drop T }
	plan := mustPlan(t, tree("e.json", `{"kind": "Experience", "actions": {"type": "A", "drop": 25}}`), "e")
	require.NoError(t, plan.Actions[0].Settings.Decode(&whole))
	assert.Equal(t, T(0.25), whole.Drop)
}

func TestATypesOwnMethodReadsIt(t *testing.T) {
	t.Run("JSON", readsPercentages[byJSON])
	t.Run("node", readsPercentages[byNode])
	t.Run("v3 node", readsPercentages[byV3Node])
	t.Run("callback", readsPercentages[byCallback])
	t.Run("bytes", readsPercentages[byBytes])
	refuses[byOther](t, "25", "must take a *yaml.Node")
}

type wave struct {
	MaxHP int `yaml:"max_hp"`
	Count int
	Every time.Duration
	Teams []string
}

// These set a default and hand the rest back to their library.
type (
	jsonWave     wave
	nodeWave     wave
	callbackWave wave
)

func (w *jsonWave) UnmarshalJSON(text []byte) error {
	w.Count = 7
	return json.Unmarshal(text, (*wave)(w))
}

func (w *nodeWave) UnmarshalYAML(node *yaml.Node) error {
	w.Count = 7
	return node.Decode((*wave)(w))
}

func (w *callbackWave) UnmarshalYAML(decode func(any) error) error {
	var first struct{ Boss any }
	err := decode(&first)
	w.Count, _ = first.Boss.(int)
	return errors.Join(err, decode((*wave)(w)))
}

// ownKeys reads a key that its library would spell otherwise.
type ownKeys struct{ MaxHP int }

func (o *ownKeys) UnmarshalYAML(node *yaml.Node) error {
	var keys map[string]int
	err := node.Decode(&keys)
	o.MaxHP = keys["maxHP"]
	return err
}

func TestAMethodThatCallsItsLibraryStillGetsEveryKey(t *testing.T) {
	want := wave{MaxHP: 5, Count: 7, Every: time.Second, Teams: []string{"2024"}}
	const loose = "{MAX_HP: '5', every: 1s, teams: 2024"
	reads(t, loose+"}", jsonWave(want))
	reads(t, loose+"}", nodeWave(want))
	reads(t, loose+", boss: 7}", callbackWave(want))
	reads(t, "{max_hp: 5}", jsonWave{MaxHP: 5, Count: 7})
	reads(t, "{Count: 5}", nodeWave{Count: 5})
	reads(t, "{maxHP: 5}", ownKeys{5})
	refuses[nodeWave](t, "{\n count: x}", `e.yaml:4: "v": cannot construct`)
	refuses[callbackWave](t, "{boss: 1,\n cont: 1}", `e.yaml:4: unknown key "cont"; did you mean "count"?`)

	var unset jsonWave
	require.NoError(t, settingsOf(t, "A").Decode(&unset))
	assert.Equal(t, 7, unset.Count)
}

type day struct{ time.Time }

func (d *day) UnmarshalJSON(text []byte) (err error) {
	d.Time, err = time.Parse(`"2 Jan 2006"`, string(text))
	return err
}

func TestEmbeddedAndInlineFields(t *testing.T) {
	type base struct{ HP, Level int }
	type other struct{ Level int }
	type unit struct {
		*base
		other
		HP    string
		Stats struct{ Speed int } `yaml:",inline"`
		Named int                 `yaml:",omitempty" json:"by_json"`
		Dash  int                 `json:"-,"` //nolint:staticcheck // the key is "-"
	}
	want := unit{HP: "outer", Named: 1, Dash: 3}
	want.Stats.Speed = 2
	reads(t, "{hp: outer, speed: 2, by_json: 1, '-': 3}", want)
	reads(t, "{hp: outer, stats: {speed: 2}, named: 1, '-': 3}", want)
	refuses[unit](t, "{level: 1}", `unknown key "level"`)
	reads(t, "{hp: 1}", struct{ *base }{&base{HP: 1}})

	type open struct {
		Name string
		Rest map[string]int `yaml:",inline"`
	}
	reads(t, "{name: a, g: 1, G: 2}", open{"a", map[string]int{"g": 1, "G": 2}})

	// The method of an embedded type reads that type's keys, and does not swallow the others.
	type boss struct {
		jsonWave
		Title string
	}
	reads(t, "{title: King, max_hp: 5}", boss{jsonWave{MaxHP: 5, Count: 7}, "King"})
	reads(t, "28 Mar 2026", day{time.Date(2026, 3, 28, 0, 0, 0, 0, time.UTC)})
	reads(t, "25", struct{ byJSON }{0.25})
}

type verbatim struct{ text string }

func (v *verbatim) UnmarshalText(text []byte) error {
	v.text = string(text)
	return nil
}

func TestTheValuesOfBothFormats(t *testing.T) {
	reads(t, "[.inf, -.Inf, +.INF]", []float32{float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.Inf(1))})
	nan, err := decoded[float64](t, ".nan")
	require.NoError(t, err)
	assert.True(t, math.IsNaN(nan))
	refuses[int](t, ".inf", "whole number")
	refuses[int](t, ".nan", "whole number")
	refuses[json.RawMessage](t, "[\n .inf]", `e.yaml:4: ".inf" is read as JSON here`)
	reads(t, "[.inf, '.inf', 18446744073709551615]", []any{math.Inf(1), ".inf", uint64(math.MaxUint64)})
	reads(t, "[y, N]", []bool{true, false})

	midnight := time.Date(2026, 3, 28, 0, 0, 0, 0, time.UTC)
	reads(t, "[2026-03-28, '2026-03-28', 2026-03-28 00:00:00, 2026-03-28T00:00:00Z]", []time.Time{midnight, midnight, midnight, midnight})
	refuses[time.Time](t, "03/04/2026", "must be a time such as")

	reads(t, "[aGk=, !!binary aGk=, [104, 105], 104]", [][]byte{[]byte("hi"), []byte("hi"), []byte("hi"), []byte("h")})
	reads(t, "!!binary aGk=", "hi")
	reads(t, "{b: [0x10, True, ~, '<'], a: 1.50}", json.RawMessage(`{"b":[16,true,null,"<"],"a":1.50}`))
	reads(t, "[1_000, 1.50]", []json.Number{"1000", "1.50"})
	reads(t, "[warn, ' warn ']", []slog.Level{slog.LevelWarn, slog.LevelWarn})
	reads(t, "' '", verbatim{" "})
	huge, _ := new(big.Int).SetString(strings.Repeat("9", 30), 10)
	reads(t, "["+huge.String()+", '"+huge.String()+"']", []*big.Int{huge, huge})

	type quoted struct {
		N int    `json:",string"`
		S string `json:",string"`
	}
	reads(t, `{n: "5", s: '"x"'}`, quoted{5, "x"})

	node, err := decoded[yaml.Node](t, "{<<: {a: 1}, 2: b}")
	require.NoError(t, err)
	var later map[any]any
	require.NoError(t, node.Decode(&later))
	assert.Equal(t, map[any]any{"a": 1, 2: "b"}, later)
	assert.Equal(t, 3, node.Line)
}

func TestTheKeysOfAMapAreData(t *testing.T) {
	reads(t, "{g: goblin, G: giant, ' ': floor, '': void}", map[string]string{"g": "goblin", "G": "giant", " ": "floor", "": "void"})
	reads(t, "{g: 1, G: 2}", any(map[string]any{"g": int64(1), "G": int64(2)}))
	reads(t, "{<<: {g: goblin, o: orc}, G: giant, o: ogre}", map[string]string{"g": "goblin", "G": "giant", "o": "ogre"})
	reads(t, "{warn: 1}", map[slog.Level]int{slog.LevelWarn: 1})
	refuses[map[slog.Level]int](t, "{warn: 1,\n WARN: 2}", `e.yaml:4: duplicate key "WARN"; it is first given on line 3`)
	refuses[map[int]int](t, "{1: 1, 01: 2}", `duplicate key "01"`)

	reads(t, "{<<: {count: 1}, Count: 2}", wave{Count: 2})
	refuses[wave](t, "{count: 1, Count: 2}", `duplicate key "Count"`)
	type twins struct {
		Small int `json:"g"`
		Large int `json:"G"`
	}
	reads(t, "{G: 2, g: 1}", twins{1, 2})
}

func TestExtensionKeysHoldValuesForAliases(t *testing.T) {
	plan := mustPlan(t, tree("e.yaml", `
- x-shared: &shared {count: 2}
- x-base: &base {max_hp: 5}
  x-note: anything
  kind: Experience
  actions: {type: A, x-teams: &teams [Red], <<: [*base, *shared], teams: *teams}`), "e")
	var got wave
	require.NoError(t, plan.Actions[0].Settings.Decode(&got))
	assert.Equal(t, wave{MaxHP: 5, Count: 2, Teams: []string{"Red"}}, got)
	refuses[wave](t, "{x-count: 1}", `unknown key "x-count"`)
}

func TestWithoutAVocabularyNestedKeysCountAsData(t *testing.T) {
	digest := func(text string) string { return settingsOf(t, "{type: A, legend: "+text+"}").Digest() }
	assert.NotEqual(t, digest("{g: orc}"), digest("{G: orc}"))
	assert.Equal(t, digest("{g: orc, h: hog}"), digest("{h: 'hog', g: orc}"))
	assert.False(t, settingsOf(t, "{type: A, legend: {g: }}").IsZero())
}
