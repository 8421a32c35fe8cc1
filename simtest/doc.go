// Package simtest finds, shrinks and replays concurrency bugs in game code, from one call in a Go test.
//
// [Run] runs a scenario many times on the real runtime, one step at a time and on a virtual clock. Each time, a seed
// decides the order of the steps and the faults. The scenario starts servers and clients, which use the ordinary API,
// and states invariants. Game code is also held to each [Contract]. A failure is cut down to a short trace in the game's own
// words, which the same seed gives again on any machine.
//
// Code under simulation takes goroutines, time and random numbers from the [Sim], or in a world from package world. It
// must not wait on a channel, a lock that another task holds, the real clock or the network.
//
// docs/testing.md is the manual.
package simtest
