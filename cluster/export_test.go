package cluster

import "github.com/greenroom/greenroom/internal/settings"

// LoseAtHosts has a node's hosts hear of a broken link only now, when the other node's guests have long got over it.
func LoseAtHosts(at, lost settings.Peers) {
	for i := range at.(*node).shards {
		at.(*node).shards[i].host.Get().Tell(nodeLost{lost.(*node).local.Node})
	}
}

// PanicInHost makes the host of a world panic, as a bug in it would, and returns whether another has taken its place.
func PanicInHost(at settings.Peers, world string) (replaced func() bool) {
	host := at.(*node).hostOf(world)
	host.Tell(step(func() { panic("on purpose") }))
	return func() bool { return at.(*node).hostOf(world) != host }
}

// PanicInGuest makes the guest of a world panic over a message that lacks its parts.
func PanicInGuest(at settings.Peers, world string) { at.(*node).guestOf(world).Tell(received{}) }
