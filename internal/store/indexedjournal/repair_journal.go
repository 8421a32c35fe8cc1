package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// journalEvidence is what the summaries that are still in the journal say about the keys.
//
// The summary of a key's last put or move is always there, since its frame holds a record that is needed. So a key that
// holds a value is found with that value. The danger is the reverse: a deleted key may be found with its old value, if
// the summary of the delete is gone.
type journalEvidence struct {
	newest map[saveload.Key]stamped
	// A key whose newest summary is older than this may have been deleted by a frame that is gone or damaged.
	certainFrom uint64
	// Records or frames exist whose keys only the index knew.
	nameless bool
	// These are missing from the index too, so what they wrote is lost.
	lostWrites []Damage
}

type stamped struct {
	*state
	stamp uint64
}

// readJournal takes the index's position, which is zero if it is lost.
func readJournal(ctx context.Context, d *database, f folder, indexed journal.Position) (*journalEvidence, error) {
	frames, unreadableFiles, err := d.journal.Survey(ctx, indexed.Salt)
	if err != nil {
		return nil, d.readError(err)
	}
	frames = withoutVoid(frames, indexed.Stamp)
	durable, last := indexed.Stamp, indexed.Stamp
	for _, frame := range frames {
		durable, last = max(durable, frame.Durable), max(last, frame.Stamp)
	}
	r := journalReader{
		journalEvidence: journalEvidence{newest: map[saveload.Key]stamped{}},
		d:               d, indexed: indexed.Stamp, durable: durable, tombstones: f.hasTombstonesAt(last),
	}
	for _, frame := range frames {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if more, err := r.read(frame); err != nil {
			return nil, err
		} else if !more {
			break
		}
	}
	lastFramesKnown := indexed.Stamp != 0 && (r.previous >= indexed.Stamp || journal.FramesBetween(r.previous, indexed.Stamp) == 0)
	if !r.tombstones && !lastFramesKnown || len(unreadableFiles) > 0 {
		r.certainFrom = math.MaxUint64
	}
	r.nameless = r.nameless || len(unreadableFiles) > 0
	return &r.journalEvidence, nil
}

// withoutVoid leaves out the frames that were in flight at a crash, and that the next opening did not take.
func withoutVoid(frames []journal.Surveyed, indexed uint64) (kept []journal.Surveyed) {
	for _, frame := range slices.Backward(frames) {
		next := indexed + 1
		if n := len(kept); n > 0 && (kept[n-1].Stamp < next || frame.Stamp >= next) {
			next = kept[n-1].Stamp
		}
		if journal.Opening(next) <= journal.Opening(frame.Stamp) || journal.FramesBetween(frame.Stamp, next) > 0 {
			kept = append(kept, frame)
		}
	}
	slices.Reverse(kept)
	return kept
}

type journalReader struct {
	journalEvidence
	d                *database
	indexed, durable uint64
	tombstones       bool   // frames that sweeps have removed held no delete that is not repeated in a later one
	previous         uint64 // the stamp of the last frame that was read
}

// read reports false at the first frame that a crash has cut short.
func (r *journalReader) read(frame journal.Surveyed) (more bool, _ error) {
	states, sound, err := r.statesIn(frame)
	if err != nil {
		return false, err
	}
	unindexed := r.indexed != 0 && frame.Stamp > r.indexed
	follows := journal.FramesBetween(max(r.previous, r.indexed), frame.Stamp) == 1
	cutShort := sound != whole && frame.Stamp > r.durable || !follows && frame.Stamp-1 > r.durable
	if unindexed && cutShort {
		return false, nil
	}
	if unindexed && (sound == unreadable || !follows) {
		r.lostWrites = append(r.lostWrites, Damage{Reason: fmt.Sprintf(
			"the journal is damaged at or before its commit %d, which the index did not have yet: those saves and deletes are lost", frame.Stamp)})
	}
	// An erasure writes an empty frame. A version that leaves tombstones also leaves a note of it.
	maybeErasure := len(states) == 0 && frame.Records.Length == 0
	skipped := journal.FramesBetween(r.previous, frame.Stamp) != 1
	if sound == unreadable || !r.tombstones && (skipped || maybeErasure) {
		r.certainFrom = frame.Stamp
	}
	r.nameless = r.nameless || sound == unreadable || len(states) == 0 && frame.Records.Length > 0
	for key, s := range states {
		r.newest[key] = stamped{s, frame.Stamp}
	}
	r.previous = frame.Stamp
	return true, nil
}

// soundness is how much of a frame is as it was written.
type soundness int

const (
	whole       soundness = iota
	summaryOnly           // a record is damaged, which accounts for the frame's checksum
	unreadable
)

func (r *journalReader) statesIn(frame journal.Surveyed) (map[saveload.Key]*state, soundness, error) {
	summary, isWhole, err := r.d.journal.Summary(frame)
	if err != nil {
		return nil, unreadable, r.d.readError(err)
	}
	states := map[saveload.Key]*state{}
	if decodeSummary(summary, r.d.session, states) != nil {
		return nil, unreadable, nil //nolint:nilerr // damage is what a repair expects, and no failure of it
	}
	if isWhole {
		return states, whole, nil
	}
	explained := false
	for key, s := range states {
		for _, p := range s.places {
			if p.Length == 0 || !p.Within(frame.Records) {
				continue
			}
			_, err := r.d.record(key, s, p.revision)
			if err != nil && !errors.Is(err, saveload.ErrCorrupt) {
				return nil, unreadable, err
			}
			explained = explained || err != nil
		}
	}
	if explained {
		return states, summaryOnly, nil
	}
	return nil, unreadable, nil
}
