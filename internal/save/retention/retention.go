// Package retention decides how many revisions a key keeps, and finds the revision that a key held at some time.
//
// A store knows only a count: each put says how many of the newest revisions stay. So keeping revisions for a time means
// working that count out anew at each put, from the times in the key's head. Every put rewrites the head, which lists all
// the revisions, so the count has a limit. A profile that reaches it has samples of the revisions that it drops.
package retention

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// Limit is the most revisions that a key keeps for their age. A larger count in its Retention takes its place.
const Limit = 100

// For returns the retention of a key that is given a value of some schema. Zero Revisions leave the key's count as it is.
func For(key saveload.Key, schema string, o *saveload.Options) saveload.Retention {
	var r saveload.Retention
	switch {
	case key.Space == saveload.SpaceSaves:
		r = o.KeepSlots
	case chain.IsPiece(key):
		return saveload.Retention{Revisions: 1} // a world's history is that of its root
	case schema == chain.RootSchema:
		r = o.KeepWorlds
	case IsProfile(key):
		r = o.KeepProfiles
	}
	r.Revisions = cmp.Or(r.Revisions, o.History)
	return r
}

// IsProfile reports whether a key holds a profile, and not something that is kept beside one.
func IsProfile(key saveload.Key) bool { return key.Space == saveload.SpaceProfiles && key.Name == "" }

// Most returns how many revisions a retention by age can keep.
func Most(r saveload.Retention) int { return max(r.Revisions, Limit) }

// Count returns how many revisions a put keeps, its own included, given those that the key has now. limited says that
// the put drops a revision which is young enough to be kept.
func Count(r saveload.Retention, kept []saveload.Info, now time.Time) (count int, limited bool) {
	needed := neededSince(now.Add(-r.For), kept)
	return min(max(needed, cmp.Or(r.Revisions, headrules.DefaultHistory)), Most(r)), needed > Most(r)
}

// neededSince counts a new revision, and each kept one that was the key's value at a time or later.
func neededSince(start time.Time, kept []saveload.Info) int {
	if i := indexAt(kept, start); i >= 0 {
		return i + 2
	}
	return len(kept) + 1
}

// indexAt returns the newest revision that was saved at a time or before it, or -1.
func indexAt(kept []saveload.Info, at time.Time) int {
	return slices.IndexFunc(kept, func(info saveload.Info) bool { return !info.SavedAt.After(at) })
}
