// Package runtime is what a backend embeds: [Start] a [Runtime], [Runtime.Open] worlds, [World.Join] players, [Ask] them
// things, and [Runtime.Stop]. [Runtime.Saves] gives save slots, with or without worlds.
//
// Every value here is safe for concurrent use, except a [Feed], a [Mirror] and [ViewStream.Next], which are for one goroutine at a time.
//
// A context bounds a caller's wait and nothing else: a request that was
// accepted goes on, and the error then matches both the context's and [ErrOutcomeUnknown].
//
// A program that also needs the standard package of this name imports one of the two under another:
//
//	import goruntime "runtime"
package runtime
