// Package loading holds two pure cores. A [Machine] takes one world through loading, switching and teardown. A [Library]
// counts the features and assets that all worlds share. Events go in and effects come out; the actors do the rest.
package loading

// State is where a world's experience stands. The names are Lyra's.
type State uint8

// The states, in the order of a load. Failed follows Deactivating when the teardown was that of a failed load.
const (
	Unloaded State = iota
	Loading
	LoadingGameFeatures
	LoadingChaosTestingDelay
	ExecutingActions
	Loaded
	Deactivating
	Failed
)

func (s State) String() string {
	return [...]string{
		"Unloaded", "Loading", "LoadingGameFeatures", "LoadingChaosTestingDelay", "ExecutingActions", "Loaded", "Deactivating", "Failed",
	}[s]
}
