// Package chain stores a world as a base and a chain of deltas. It knows a world only as the bytes of a header and a stream of
// batches of rows. docs/internals/formats.md describes the bytes.
//
// The world's own key holds the [Root]: the header, a list of segments, and the newest batches. A segment is a run of pieces,
// each a record under a key of its own. A small world is the root alone.
//
// Three rules keep a stored world whole:
//
//   - A piece counts only once a root lists it, so whatever is written before the root can be lost without harm.
//   - A piece that a kept revision of the root lists is never overwritten or deleted.
//   - Every transaction that changes a piece also writes or touches the root, so a writer who has lost the world changes nothing.
//
// [Writer] decides what to write and does no I/O. A [Write] and a [Chore] carry its decisions out, in jobs. [Snapshot] reads.
package chain
