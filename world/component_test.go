package world_test

import (
	"strings"
	"testing"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// ledger and ledgerV2 are two versions of one component.
type (
	ledger struct {
		Coins int
		s     *stage
	}
	ledgerV2 struct{ Cents int }
	Balance  struct{}
)

func (l *ledger) Init(*world.World) { l.Coins += 5 }

func (l *ledger) Tick(w *world.World) {
	w.OnLoaded(world.Low, func() { l.s.calls = append(l.s.calls, "callback") })
	l.s.calls = append(l.s.calls, "after it")
}

const booked = `{kind: Experience, name: X, default: true, actions: [{type: AddComponents, world: Ledger}]}`

func (s *stage) withLedger(cfg *runtime.Config) {
	world.Component[ledger](cfg.Registry, "Ledger", plain(func() *ledger { return &ledger{s: s} }))
	world.Query(cfg.Registry, "Balance", func(l *ledger, _ *world.World, _ Balance) (int, error) { return l.Coins, nil })
	cfg.Worlds = []runtime.WorldOption{runtime.Stepped}
}

func TestInitRunsOnlyForAComponentWithNoSavedState(t *testing.T) {
	simulate(t, func(s *stage) {
		for range 2 {
			s.start(booked, s.withLedger)
			s.Equal(5, ask[int](s, s.open("w", ""), Balance{}))
		}
	})
}

func TestALateCallbackRunsAtOnce(t *testing.T) {
	simulateSeed(t, 0, func(s *stage) {
		s.start(booked, s.withLedger)
		_, err := s.open("w", "").Step(s.ctx, 1)
		s.NoError(err)
		s.expect("callback, after it")
	})
}

func TestARenamedComponentIsMigratedAndAnOlderProgramRefusesIt(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(booked, s.withLedger)
		s.open("w", "")
		newer := func(name, formerly string) {
			s.start(strings.Replace(booked, "Ledger", name, 1), func(cfg *runtime.Config) {
				toCents := saveload.Migrate(1, func(old struct{ Coins int }) (ledgerV2, error) { return ledgerV2{Cents: 100 * old.Coins}, nil })
				world.Component[ledgerV2](cfg.Registry, name, world.Formerly(formerly), world.Version(2, toCents))
				world.Query(cfg.Registry, "Balance", func(l *ledgerV2, _ *world.World, _ Balance) (int, error) { return l.Cents, nil })
			})
			s.Equal(500, ask[int](s, s.open("w", ""), Balance{}))
		}
		newer("Bank", "ledger")
		newer("Ledger", "Bank")

		s.start(booked, s.withLedger)
		_, err := s.rt.Open(s.ctx, "w", "")
		s.ErrorIs(err, saveload.ErrTooNew)
		newer("Ledger", "Bank")
	})
}

func TestAWaitingCommandOutlastsANewNameAndANewShape(t *testing.T) {
	type (
		arm      struct{}
		payout   struct{ Coins int }
		payoutV2 struct{ Cents int }
	)
	toCents := saveload.Migrate(1, func(old payout) (payoutV2, error) { return payoutV2{Cents: 100 * old.Coins}, nil })
	for name, formerly := range map[string][]string{"PAYOUT": nil, "Dividend": {"payout"}} {
		simulate(t, func(s *stage) {
			s.start(booked, s.withLedger, func(cfg *runtime.Config) {
				world.Handle(cfg.Registry, "Payout", func(*ledger, *world.World, payout) (int, error) { return 0, nil })
				world.Handle(cfg.Registry, "Arm", func(_ *ledger, w *world.World, _ arm) (world.Timer, error) {
					return world.After(w, 0, payout{Coins: 3}), nil
				})
			})
			ask[world.Timer](s, s.open("w", ""), arm{})
			s.start(booked, s.withLedger, func(cfg *runtime.Config) {
				world.Handle(cfg.Registry, name, func(l *ledger, _ *world.World, c payoutV2) (int, error) {
					l.Coins += c.Cents
					return 0, nil
				}, world.Formerly(formerly...), world.Version(2, toCents))
			})
			w := s.open("w", "")
			_, err := w.Step(s.ctx, 1)
			s.NoError(err)
			s.Equal(305, ask[int](s, w, Balance{}))
		})
	}
}
