// Package rules holds SaveWorker's rules for changes: which are well formed, how they queue, which heads allow them and
// what they make of those heads. It does no I/O.
//
// A store knows none of a change's conditions. SaveWorker checks them here against a head, and the store then writes only
// if that head is still the present one (package headrules).
package rules

import (
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// ChangesData reports whether a change is a put or a delete.
func ChangesData(c *messages.Change) bool {
	return c.Kind == saveload.WritePut || c.Kind == saveload.WriteDelete
}

// TouchesSaves reports whether a commit has a key in SpaceSaves.
func TouchesSaves(m *messages.Commit) bool {
	for i := range m.Changes {
		if m.Changes[i].Key.Space == saveload.SpaceSaves {
			return true
		}
	}
	return false
}

// PolicyOf returns zero for a commit that is outside the policies, the scope and the limits.
func PolicyOf(m *messages.Commit, o *saveload.Options) saveload.Policy {
	single := len(m.Changes) == 1
	switch kind := m.Changes[0].Kind; {
	case m.Checkpoint || !TouchesSaves(m) || single && (kind == saveload.WriteClaim || kind == saveload.WriteTouch):
		return 0
	case m.Policy != 0:
		return m.Policy
	case single && kind == saveload.WritePut:
		return o.Policy
	}
	return saveload.Queue
}

// Mergeable holds for two plain puts that the same heads would allow.
func Mergeable(a, b *messages.Change) bool {
	plain := func(c *messages.Change) bool {
		return c.Kind == saveload.WritePut && c.IfRevision == 0 && !c.IfAbsent && !c.IfPresent && !c.Release
	}
	return plain(a) && plain(b) && a.Schema == b.Schema && a.Version == b.Version &&
		a.Epoch == b.Epoch && a.Force == b.Force && a.Replace == b.Replace
}
