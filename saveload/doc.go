// Package saveload saves and loads typed values in the background, and never loses one that it has acknowledged.
//
// A [Schema] names a Go type and its version. It saves to a [Slot] through the [Saves] of a running runtime:
//
//	var settings = saveload.Schema[Settings]{Name: "settings", Version: 1}
//
//	op := settings.SaveAsync(rt.Saves(), saveload.Slot{User: "ana", Name: "settings"}, value)
//	revision, err := op.Wait(ctx)
//
// The value is captured before SaveAsync returns, and is durable once the [Op] succeeds. A slot has one save in flight
// at a time, and a [Policy] decides what becomes of a second. A load sees every save that was accepted before it.
//
// A save that fails wrote nothing, unless its error matches [ErrOutcomeUnknown]. A load that fails says why, and never
// stands in a default value: only [ErrNotFound] means that there is nothing to lose.
//
// [Commit] changes several slots at once, [ClaimSlot] keeps other writers out, and [History] and [Restore] go back to an
// earlier revision. A [Store] is where it all becomes durable.
package saveload
