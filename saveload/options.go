package saveload

import (
	"strconv"
	"time"
)

// Options are a runtime's settings for saves. A zero field has its default.
type Options struct {
	// Policy is for saves that name none. Default: [Reject].
	Policy Policy
	// Scope says which saves exclude each other. Default: [ScopeSlot].
	Scope Scope
	// History is how many revisions a slot, a profile or a world keeps, the newest included. Default: what it kept before,
	// at first 2.
	History int
	// KeepSlots, KeepProfiles and KeepWorlds give each kind a retention of its own, by count or by age. Default: History.
	KeepSlots, KeepProfiles, KeepWorlds Retention

	// MaxPayloadBytes bounds one encoded value, when saving and when loading. Default: 64 MiB.
	MaxPayloadBytes int64
	// MaxNameBytes bounds the name of a user, a slot, a schema or a holder. Default: 1,024.
	MaxNameBytes int
	// MaxWaitingPerSlot bounds the saves that wait behind the one in flight to a slot. Default: 1,024.
	MaxWaitingPerSlot int
	// MaxWaitingBytes bounds the payloads of all unanswered saves. Default: 256 MiB, or MaxPayloadBytes if that is more.
	MaxWaitingBytes int64
	// MaxWaitingRequests bounds the unanswered writes and, apart from them, the unanswered reads. Default: 65,536.
	MaxWaitingRequests int

	// StoreTimeout bounds one attempt at a save or a load. An erase has 60 times as long. Default: 10 s.
	StoreTimeout time.Duration
	// ResolveTimeout is how long a save whose outcome is unknown is sent again. Default: 30 s.
	ResolveTimeout time.Duration
	// LoadWait is how long a load waits for the saves ahead of it. Default: 10 s.
	LoadWait time.Duration
	// ClaimWait is how long a claimant waits for one holder before it takes over. Default: 5 s.
	ClaimWait time.Duration
}

// Retention says which earlier revisions of a slot, a profile or a world are kept. A revision is kept if either field
// asks for it. Only a save drops revisions, so a key that is no longer saved keeps what it has.
type Retention struct {
	// Revisions is how many of the newest are kept. Default: Options.History.
	Revisions int
	// For keeps every revision that was the newest at some moment within this time, up to 100 revisions, or Revisions if that
	// is more. A key that is saved more often than that drops its oldest ones early, and the runtime logs a warning.
	//
	// A profile then still reaches back for the whole time, in coarser steps: of the revisions that it drops, the last in each
	// 144th of For is kept as a sample. For a day, that is one in ten minutes.
	For time.Duration
}

// Policy says what becomes of a save while another is in flight. It is also a [SaveOption], for one call.
type Policy uint8

// The policies.
const (
	// Reject fails the save at once with [ErrSaveInFlight]. It still waits for a claim or an erase, which are not saves.
	Reject Policy = iota + 1
	// Queue runs the save after those accepted before it.
	Queue
	// Latest queues the save, and lets a newer Latest save take its place while it waits. Its caller is then given the
	// outcome of that one. A conditional save, a delete and a transaction are never merged.
	Latest
)

// String returns "reject", "queue" or "latest".
func (p Policy) String() string {
	switch p {
	case Reject:
		return "reject"
	case Queue:
		return "queue"
	case Latest:
		return "latest"
	}
	return "Policy(" + strconv.Itoa(int(p)) + ")"
}

// Scope says which saves exclude each other.
type Scope uint8

// The scopes.
const (
	// ScopeSlot allows one save in flight to each slot.
	ScopeSlot Scope = iota
	// ScopeGlobal allows one save in flight in the whole runtime. If the default policy is [Reject], it also allows only
	// one load, and a second fails with [ErrLoadInFlight].
	ScopeGlobal
)

// SaveOption adjusts one save, delete or restore. Besides the functions that return one, a [Policy] and a [*Claim] are
// options.
type SaveOption interface {
	adjust(call) call
}

func (p Policy) adjust(t call) call {
	t.Policy = uint8(p)
	return t
}

type (
	ifRevision uint64
	force      struct{}
	replace    struct{}
)

// IfRevision makes a change fail with [ErrConflict] unless the slot's newest value has that revision. Revision 0, which
// is what a load of a missing slot reports, means [IfAbsent].
func IfRevision(revision uint64) SaveOption { return ifRevision(revision) }

// IfAbsent makes a change fail with [ErrConflict] if the slot holds a value.
func IfAbsent() SaveOption { return ifRevision(0) }

// Force writes to a slot even if someone has claimed it, and voids that claim.
func Force() SaveOption { return force{} }

// Replace lets a save overwrite a value of another schema or of a newer version.
func Replace() SaveOption { return replace{} }

func (r ifRevision) adjust(t call) call {
	if r == 0 {
		t.IfAbsent = true
	} else {
		t.IfRevision = uint64(r)
	}
	return t
}

func (force) adjust(t call) call {
	t.Force = true
	return t
}

func (replace) adjust(t call) call {
	t.Replace = true
	return t
}

// LoadOption adjusts one load.
type LoadOption struct{ revision uint64 }

// AtRevision loads one of the revisions that [History] lists. Revision 0 is the newest.
func AtRevision(revision uint64) LoadOption { return LoadOption{revision: revision} }

func revisionOf(options []LoadOption) (revision uint64) {
	for _, option := range options {
		revision = option.revision
	}
	return revision
}
