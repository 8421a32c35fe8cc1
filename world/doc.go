// Package world is what game code sees: components, commands, events, players, timers and actions.
//
// A game registers its Go types in a [Registry], and content adds them to worlds by name. All of a world's game code
// runs one call at a time, so it needs no locks. In return it must not block, and must not keep a [*World], a [*Player]
// or a component for use from another goroutine: slow work goes through [Go] and [Later].
//
// A world runs alike every time, across a stop and a resume too, as long as its code takes time from [World.Time],
// random numbers from [World.Rand], and walks maps with [Sorted].
package world
