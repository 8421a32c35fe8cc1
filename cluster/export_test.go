package cluster

import "github.com/greenroom/greenroom/internal/settings"

// LoseAtHosts has a node's hosts hear of a broken link only now, when the other node's guests have long got over it.
func LoseAtHosts(at, lost settings.Peers) {
	for _, host := range at.(*node).hosts {
		host.Tell(nodeLost{lost.(*node).local.Node})
	}
}
