package world_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
)

// Three clients load, switch, toggle, reload and close at once, while any call into the game may be slow, hang, fail or panic.
func TestAnyCourseOfLoadsSwitchesAndFailuresLeavesNothingRegistered(t *testing.T) {
	succeeded, failed := 0, 0
	for seed := range uint64(150) {
		simulateSeed(t, seed, func(s *stage) {
			random := rand.New(rand.NewPCG(seed, 0))
			s.start(switched, func(cfg *runtime.Config) {
				cfg.Chaos.Range = time.Duration(seed%2) * time.Second
				cfg.Worlds = []runtime.WorldOption{runtime.Stepped, runtime.SleepAfter(time.Duration(seed%3) * time.Second)}
			})
			live, features := maps.Clone(s.live), s.features()
			s.otherwise = func(ctx context.Context, call string) error { return s.misbehave(ctx, random, call) }
			client := func() error {
				for range 15 {
					if s.meddle(random) == nil {
						succeeded++
					} else {
						failed++
					}
				}
				return nil
			}
			for _, wait := range []func() error{s.meanwhile(client), s.meanwhile(client), s.meanwhile(client)} {
				s.NoError(wait())
			}
			s.otherwise = nil
			for _, name := range []string{"0", "1"} {
				if w, err := s.rt.Lookup(s.ctx, name); err == nil {
					_ = w.Close(s.ctx) // one that has just panicked says so
				}
			}
			s.sleep(12 * time.Hour)
			s.Equal(live, s.live)
			s.Equal(features, s.features())
			s.Zero(s.stats().Assets)
		})
	}
	require.Greater(t, succeeded, failed)
	require.Greater(t, failed, succeeded/20)
}

func (s *stage) misbehave(ctx context.Context, random *rand.Rand, call string) error {
	verb, _, _ := strings.Cut(call, " ")
	background := slices.Contains([]string{"register", "load", "unload", "unregister", "read", "close"}, verb)
	switch roll := random.IntN(200); {
	case roll < 4:
		return fails(ctx)
	case roll < 6:
		return panics(ctx)
	case roll < 7 && background:
		return s.hangs(ctx)
	case roll < 60 && background:
		return s.client.Sleep(ctx, time.Duration(roll)*20*time.Millisecond)
	}
	return nil
}

func (s *stage) meddle(random *rand.Rand) error {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	experiences := []string{"Old", "New", "Deep", "Empty"}
	w, err := s.rt.OpenAsync(s.ctx, pick("0", "1"), pick(experiences...))
	if err != nil {
		return err
	}
	switch random.IntN(8) {
	case 0:
		return errors.Join(s.client.Sleep(s.ctx, time.Duration(random.IntN(3000))*time.Millisecond), w.Close(s.ctx))
	case 1:
		return s.rt.Reload(s.ctx, tree(switched))
	case 2:
		_, err = w.Join(s.ctx, pick("ana", "bo"))
		return err
	case 3, 4:
		return w.SetFeature(s.ctx, pick("Shared", "Fading", "Coming"), random.IntN(2) == 0)
	default:
		return w.Switch(s.ctx, pick(append(experiences, "")...))
	}
}
