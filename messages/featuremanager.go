package messages

import (
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
)

// Acquire asks FeatureManager for features and assets. The lease must be released whatever the answer.
type Acquire struct {
	Ask[loading.Grant]
	Lease  loading.LeaseID
	Items  []loading.Item
	Holder *engine.Ref // gets LeaseProgress
}

// Release gives a lease back to FeatureManager. It is answered once what only that lease held is down.
type Release struct {
	Ask[struct{}]
	Lease loading.LeaseID
}

// Adopt asks FeatureManager to take an edition's features to their initial states, and then to make it the newest. A nil
// edition gives everything up.
type Adopt struct {
	Ask[struct{}]
	Edition *loading.Edition
}

// CountUses asks FeatureManager what is in use.
type CountUses struct{ Ask[loading.Usage] }
