package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// keyedJobs lets one job at a time work on each key, and gathers the requests that come meanwhile for the next.
type keyedJobs[K cmp.Ordered, R engine.Request] struct {
	running, waiting map[K][]R
	count            int
}

// add queues requests, and returns them if their job should start now.
func (k *keyedJobs[K, R]) add(key K, requests ...R) (batch []R, start bool) {
	if k.running == nil {
		k.running, k.waiting = map[K][]R{}, map[K][]R{}
	}
	k.count += len(requests)
	if _, busy := k.running[key]; busy {
		k.waiting[key] = append(k.waiting[key], requests...)
		return nil, false
	}
	k.running[key] = requests
	return requests, true
}

// ended returns the requests of a key's job, and those for which the next should start now, if any.
func (k *keyedJobs[K, R]) ended(key K) (done, next []R) {
	done, next = k.running[key], k.waiting[key]
	k.count -= len(done)
	delete(k.running, key)
	delete(k.waiting, key)
	if len(next) > 0 {
		k.running[key] = next
	}
	return done, next
}

// abandon answers all that are left when the actor stops.
func (k *keyedJobs[K, R]) abandon() {
	for _, key := range slices.Sorted(maps.Keys(k.running)) {
		for _, request := range k.running[key] {
			request.Refuse(fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, engine.ErrStopped))
		}
		for _, request := range k.waiting[key] {
			request.Refuse(worlderr.NotRun(engine.ErrStopped))
		}
	}
}
