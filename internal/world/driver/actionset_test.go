package driver

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

// The lists are both shorter and longer than longestSearchedList, and are slices of one array or of a new one.
func TestActionsKeepTheirActivationsAsTheirListChanges(t *testing.T) {
	all := make([]*Action, 3*longestSearchedList)
	for i := range all {
		all[i] = &Action{Def: new(experience.Action)}
	}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s actionSet
		var active []*Action // in the order of activation
		var deactivated *Action
		order := all
		for step := range 30 {
			if random.IntN(3) == 0 {
				order = slices.Clone(all)
				random.Shuffle(4*(step+1)%len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			}
			next := order[:random.IntN(3*(step+1))]
			var missing []*Action
			for _, action := range slices.Backward(active) {
				if !slices.Contains(next, action) {
					missing = append(missing, action)
				}
			}
			require.True(t, slices.Equal(missing, s.missingFrom(next)), "seed %d, step %d", seed, step)
			for _, action := range missing {
				s.remove(action)()
				require.Same(t, action, deactivated)
			}
			active = slices.DeleteFunc(active, func(action *Action) bool { return slices.Contains(missing, action) })
			for _, action := range s.list(next) {
				if !s.isActive(action) && random.IntN(8) > 0 {
					s.add(action, func() { deactivated = action })
					active = append(active, action)
				}
			}
			for _, action := range next {
				require.Equal(t, slices.Contains(active, action), s.isActive(action), "seed %d, step %d", seed, step)
			}
		}
	}
}
