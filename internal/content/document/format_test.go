package document

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// prepared has a method that also sets a field which no key gives.
type prepared struct {
	MaxHP   int `json:"max_hp" yaml:"hp"`
	prepare func() any
	extra   any
}

type preparedYAML prepared

func (p *preparedYAML) UnmarshalYAML(node *yaml.Node) error {
	p.extra = p.prepare()
	return node.Decode((*prepared)(p))
}

type preparedJSON prepared

func (p *preparedJSON) UnmarshalJSON(text []byte) error {
	p.extra = p.prepare()
	return json.Unmarshal(text, (*prepared)(p))
}

func TestDroppedKeysAreRespeltWhateverElseTheMethodSets(t *testing.T) {
	type ring struct{ next *ring }
	for name, prepare := range map[string]func() any{
		"func":    func() any { return func() {} },
		"NaN":     func() any { return math.NaN() },
		"complex": func() any { return complex(math.NaN(), 0) },
		"channel": func() any { return make(chan int) },
		"nested":  func() any { return map[string][]*[1]float64{"a": {{math.NaN()}}} },
		"cycles": func() any {
			pointer, list, table := &ring{}, []any{nil}, map[int]any{}
			pointer.next, list[0], table[0] = pointer, list, table
			return []any{pointer, list, table}
		},
	} {
		fromYAML, fromJSON := preparedYAML{prepare: prepare}, preparedJSON{prepare: prepare}
		require.Empty(t, decode(t, "HP: 5", &fromYAML), name)
		require.Empty(t, decode(t, "HP: 5", &fromJSON), name)
		assert.Equal(t, []int{5, 5}, []int{fromYAML.MaxHP, fromJSON.MaxHP}, name)
	}
}

// captured reads a key in its own spelling, and keeps the value where no comparison can see it.
type captured struct {
	MaxHP int
	limit func() int
}

func (c *captured) UnmarshalYAML(node *yaml.Node) error {
	var keys map[string]int
	c.limit = func() int { return keys["maxHP"] }
	return node.Decode(&keys)
}

func TestAKeyThatOnlyAClosureHoldsIsKept(t *testing.T) {
	var got captured
	require.Empty(t, decode(t, "maxHP: 5", &got))
	assert.Equal(t, 5, got.limit())
}
