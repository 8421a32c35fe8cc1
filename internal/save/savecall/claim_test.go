package savecall

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

// claimFrom claims a key whose epoch at each time is given, and returns how long that took and the claim that won.
func claimFrom(t *testing.T, epochAt func(time.Duration) uint64, abandoned bool) (took time.Duration, won messages.Change) {
	sim := engine.NewSim(engine.NewSystem(), 1)
	defer sim.Close()
	require.NoError(t, sim.Run(100_000, func(ctx context.Context, e *engine.Engine) {
		start := e.Now()
		_, err := Claimant{
			Engine: e, Wait: 5 * time.Second,
			Try: func(_ context.Context, claim messages.Change) (messages.SlotState, error) {
				took, won = e.Now().Sub(start), claim
				if epoch := epochAt(took); !claim.TakeOver || claim.From != 0 && claim.From != epoch {
					return messages.SlotState{}, &messages.Held{Holder: "other", Epoch: epoch}
				}
				return messages.SlotState{}, nil
			},
			Ask: func(context.Context, string) (bool, error) { return abandoned, nil },
		}.Claim(ctx, messages.Change{})
		assert.NoError(t, err)
	}))
	return took, won
}

func TestEachHolderGetsItsTimeUpToFour(t *testing.T) {
	for _, test := range []struct {
		holders uint64
		took    time.Duration
		from    uint64
	}{{1, 5 * time.Second, 1}, {3, 13 * time.Second, 3}, {1 << 60, 17 * time.Second, 0}} {
		took, won := claimFrom(t, func(at time.Duration) uint64 { return min(1+uint64(at/(4*time.Second)), test.holders) }, false)
		assert.InDelta(t, test.took, took, float64(maxPoll), "%d holders", test.holders)
		assert.Equal(t, test.from, won.From)
	}
}

func TestAnAbandonedKeyIsTakenAtOnceAndOnlyFromThatHolder(t *testing.T) {
	took, won := claimFrom(t, func(time.Duration) uint64 { return 7 }, true)
	assert.Less(t, took, firstPoll)
	assert.EqualValues(t, 7, won.From)
}
