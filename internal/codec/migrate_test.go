package codec_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
)

type (
	purse1 struct{ Coins int }
	purse2 struct{ Gold int }
	purse3 struct {
		Cents int
		bank  string
	}
)

var (
	errInDebt = errors.New("in debt")
	oneToTwo  = codec.NewStep(1, func(p purse1) (purse2, error) {
		if p.Coins < 0 {
			return purse2{}, errInDebt
		}
		return purse2{Gold: 60 / p.Coins}, nil
	})
	twoToThree = codec.NewStep(2, func(p purse2) (purse3, error) { return purse3{Cents: 100 * p.Gold}, nil })
	purseSteps = []codec.Step{twoToThree, oneToTwo}
)

func TestUpgradeRunsTheStepsFromTheStoredVersionOn(t *testing.T) {
	for version, stored := range map[int]any{1: purse1{20}, 2: purse2{3}, 3: purse3{Cents: 300}} {
		into := purse3{bank: "kept"}
		require.NoError(t, codec.Upgrade(nil, purseSteps, version, 3, marshal(t, stored), &into))
		assert.Equal(t, purse3{300, "kept"}, into)
	}
}

type jsonFormat struct{}

func (jsonFormat) Marshal(v any) ([]byte, error)         { return json.Marshal(v) }
func (jsonFormat) Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into) }

func TestUpgradeWorksWithAnotherFormat(t *testing.T) {
	var into purse3
	require.NoError(t, codec.Upgrade(jsonFormat{}, purseSteps, 1, 3, []byte(`{"Coins":30}`), &into))
	assert.Equal(t, 200, into.Cents)
}

func TestAFailedUpgradeSaysWhyAndSetsNothing(t *testing.T) {
	into := purse3{Cents: 1}
	upgrade := func(version int, stored any) error {
		return codec.Upgrade(codec.CBOR, purseSteps, version, 3, marshal(t, stored), &into)
	}
	assert.ErrorIs(t, upgrade(1, purse1{-1}), errInDebt)
	assert.ErrorContains(t, upgrade(1, purse1{0}), "from version 1 to 2: panic")
	assert.ErrorIs(t, upgrade(1, purse2{1}), codec.ErrMismatch)
	assert.ErrorIs(t, upgrade(0, purse1{1}), codec.ErrMismatch)
	assert.ErrorContains(t, upgrade(4, purse3{}), "no migration leads from version 4 to 3")
	assert.Equal(t, 1, into.Cents)
}

func TestCheckStepsRefusesABrokenChain(t *testing.T) {
	final := reflect.TypeFor[purse3]()
	assert.NoError(t, codec.CheckSteps(nil, 3, final))
	assert.NoError(t, codec.CheckSteps(purseSteps, 3, final))
	assert.NoError(t, codec.CheckSteps([]codec.Step{twoToThree}, 3, final))
	skip := func(from int) codec.Step {
		return codec.NewStep(from, func(purse1) (purse3, error) { return purse3{}, nil })
	}
	for want, steps := range map[string][]codec.Step{
		"no migration from version 2 to 3":           {oneToTwo},
		"two migrations from version 2":              {twoToThree, twoToThree},
		"version 3, but the current version is 3":    {skip(3)},
		"has no function":                            {{}},
		"purse3, but version 2 is codec_test.purse2": {skip(1), twoToThree},
	} {
		assert.ErrorContains(t, codec.CheckSteps(steps, 3, final), want)
	}
	assert.ErrorContains(t, codec.CheckSteps(purseSteps, 3, reflect.TypeFor[purse1]()), "version 3 is codec_test.purse1")
}

func TestCheckStepTypesRefusesAnOldTypeThatCannotBeLoaded(t *testing.T) {
	step := codec.NewStep(1, func(struct{ Extra any }) (purse2, error) { return purse2{}, nil })
	assert.ErrorContains(t, codec.CheckStepTypes([]codec.Step{step}, false), "from version 1: value.Extra")
	assert.NoError(t, codec.CheckStepTypes(purseSteps, false))
}
