// Package cluster spreads a backend's worlds over several processes, on Proto.Actor's cluster and etcd.
//
// Give each runtime the same store and its own [New], as runtime.Config.Cluster. Game code and handles stay as they are:
// Open on any node returns a handle to the one running world, wherever that is.
//
// Worlds move when nodes come and go. A world's handle follows it. A player's handle goes stale, so join again; the seat
// is held meanwhile. A subscription ends with [ErrMoved]. A node that stops in good order hands its worlds over with
// nothing lost, and those of a node that dies resume from their last checkpoints.
//
// Membership only decides where a world should run. The store's claims decide who may write it, so a node that is
// wrong about the membership can neither duplicate nor lose an item.
package cluster
