package saveload_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

type (
	heroV1 struct{ HP int }
	heroV2 struct{ Health int }
	hero   struct {
		Health float64
		Seen   time.Time
	}
)

var heroSteps = []saveload.Migration{
	saveload.Migrate(1, func(old heroV1) (heroV2, error) {
		if old.HP < 0 {
			return heroV2{}, errNet
		}
		return heroV2{Health: old.HP}, nil
	}),
	saveload.Migrate(2, func(old heroV2) (hero, error) { return hero{Health: float64(old.Health) / 2}, nil }),
}

func TestTheSixWaysToFindNoValueAreApart(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		put := func(schema string, version int, payload string) {
			s.NoError(errOf(saveload.Schema[[]byte]{Name: schema, Version: version}.Save(s.ctx, s.saves, ana, []byte(payload), saveload.Replace())))
		}
		fault := func(err error) { s.store.load = func(saveload.Key, *saveload.Record) error { return err } }
		all := []error{saveload.ErrNotFound, saveload.ErrEmpty, saveload.ErrTooNew, saveload.ErrWrongSchema, saveload.ErrCorrupt, saveload.ErrUnavailable}
		for _, c := range []struct {
			arrange func()
			want    error
		}{
			{func() {}, saveload.ErrNotFound},
			{func() { put("", 0, "") }, saveload.ErrEmpty},
			{func() { put("text", 1, "") }, saveload.ErrEmpty},
			{func() { put("text", 2, "av") }, saveload.ErrTooNew},
			{func() { put("other", 1, "av") }, saveload.ErrWrongSchema},
			{func() { put("", 0, "av") }, saveload.ErrWrongSchema},
			{func() { put("text", 0, "av") }, saveload.ErrWrongSchema},
			{func() { put("text", 1, "\x01") }, saveload.ErrWrongSchema},
			{func() { fault(saveload.ErrCorrupt) }, saveload.ErrCorrupt},
			{func() { fault(saveload.ErrStoreClosed) }, saveload.ErrUnavailable},
		} {
			c.arrange()
			for _, err := range []error{s.tryLoad(ana), errOf(text.LoadAsync(s.saves, ana).Wait(s.ctx))} {
				s.failsOn(ana, c.want, err)
				for _, other := range all {
					s.Equal(errors.Is(other, c.want), errors.Is(err, other), "%v is %v", err, other)
				}
			}
		}
	})
}

func TestOlderVersionsAreMigratedStepByStep(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		first := saveload.Schema[heroV1]{Name: "hero", Version: 1}
		current := saveload.Schema[hero]{Name: "hero", Version: 3, Migrations: heroSteps}
		s.NoError(errOf(first.Save(s.ctx, s.saves, bo, heroV1{HP: -1})))
		s.failsOn(bo, errNet, loadErr(current.Load(s.ctx, s.saves, bo)))

		s.NoError(errOf(first.Save(s.ctx, s.saves, ana, heroV1{HP: 5})))
		renamed := loadErr(saveload.Schema[heroV2]{Name: "hero", Version: 1}.Load(s.ctx, s.saves, ana))
		s.ErrorIs(renamed, saveload.ErrWrongSchema)
		s.ErrorContains(renamed, "HP")
		value, _, err := current.Load(s.ctx, s.saves, ana)
		s.NoError(err)
		s.Equal(hero{Health: 2.5}, value)

		value.Seen = time.Date(2030, 1, 2, 3, 4, 5, 123456789, time.UTC)
		s.NoError(errOf(current.Save(s.ctx, s.saves, ana, value)))
		again, _, err := current.Load(s.ctx, s.saves, ana)
		s.NoError(err)
		s.True(value.Seen.Equal(again.Seen))
	})
}

func TestANewerVersionOrAnotherSchemaIsOverwrittenOnlyOnPurpose(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		newer := saveload.Schema[string]{Name: "text", Version: 2}
		s.NoError(errOf(newer.Save(s.ctx, s.saves, ana, "newer")))
		s.failsOn(ana, saveload.ErrTooNew, s.trySave(ana, "older"))
		s.failsOn(ana, saveload.ErrWrongSchema, errOf(saveload.Raw.Save(s.ctx, s.saves, ana, nil)))
		s.EqualValues(2, s.save(ana, "older", saveload.Replace()))
	})
}

func TestAToolCopiesASaveWithoutKnowingItsType(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(ana, "typed")
		payload, info, err := saveload.Read(s.ctx, s.saves, ana)
		s.NoError(err)
		s.NoError(errOf(saveload.Schema[[]byte]{Name: info.Schema, Version: info.Version}.Save(s.ctx, s.saves, bo, payload)))
		s.Equal("typed", s.load(bo))
	})
}

func TestAMigrationCanStartFromPlainBytes(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.NoError(errOf(saveload.Schema[[]byte]{Name: "text"}.Save(s.ctx, s.saves, ana, []byte("plain"))))
		typed := text
		typed.Migrations = []saveload.Migration{saveload.Migrate(0, func(old []byte) (string, error) { return string(old), nil })}
		value, _, err := typed.Load(s.ctx, s.saves, ana)
		s.NoError(err)
		s.Equal("plain", value)
	})
}

func TestDeclareNamesWhatIsWrong(t *testing.T) {
	type tagged struct {
		Ore   int
		Cache chan int `save:"-"`
	}
	type lossy struct{ Inner struct{ Anything any } }
	require.NoError(t, errOf(saveload.Declare(saveload.Schema[tagged]{Name: "ok"})))
	for want, err := range map[string]error{
		"Inner.Anything": errOf(saveload.Declare(saveload.Schema[lossy]{Name: "x"})),
		"secret":         errOf(saveload.Declare(saveload.Schema[struct{ secret int }]{Name: "x"})),
		"needs a name":   errOf(saveload.Declare(saveload.Schema[int]{})),
		"negative":       errOf(saveload.Declare(saveload.Schema[int]{Name: "x", Version: -1})),
		"version 3 to 4": errOf(saveload.Declare(saveload.Schema[hero]{Name: "x", Version: 4, Migrations: heroSteps})),
		"from version 0": errOf(saveload.Declare(saveload.Schema[int]{Name: "x", Version: 1, Migrations: []saveload.Migration{
			saveload.Migrate(0, func(lossy) (int, error) { return 0, nil }),
		}})),
	} {
		require.ErrorIs(t, err, saveload.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
}

func TestAnUndeclaredLossySchemaIsRefusedAtFirstUse(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		type lossy struct{ secret int }
		schema := saveload.Schema[lossy]{Name: "lossy"}
		s.failsOn(ana, saveload.ErrInvalid, errOf(schema.Save(s.ctx, s.saves, ana, lossy{secret: 1})))
		s.failsOn(ana, saveload.ErrInvalid, loadErr(schema.Load(s.ctx, s.saves, ana)))
		s.Empty(s.store.commits)
	})
}

// sparseJSON writes nothing for an empty map, as protobuf does for a message of defaults.
type sparseJSON struct{}

func (sparseJSON) Marshal(value any) ([]byte, error) {
	if bag := *value.(*map[string]any); len(bag) == 0 {
		return nil, nil
	} else if bag["panic"] != nil {
		panic("codec bug")
	}
	return json.Marshal(value)
}

func (sparseJSON) Unmarshal(data []byte, into any) error {
	if len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, into)
}

func TestAUsersOwnCodec(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		schema := saveload.Schema[map[string]any]{Name: "bag", Codec: sparseJSON{}}
		for stored, bag := range map[string]map[string]any{`{"ore":true}`: {"ore": true}, "": nil} {
			s.NoError(errOf(schema.Save(s.ctx, s.saves, ana, bag)))
			payload, _, err := saveload.Read(s.ctx, s.saves, ana)
			s.NoError(err)
			s.Equal(stored, string(payload))
			loaded, _, err := schema.Load(s.ctx, s.saves, ana)
			s.NoError(err)
			s.Equal(bag, loaded)
		}
		s.failsOn(ana, saveload.ErrInvalid, errOf(schema.Save(s.ctx, s.saves, ana, map[string]any{"panic": true})))
	})
}
