package indexedjournal

import (
	"errors"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// verdict is what a repair does with a key.
type verdict int

const (
	fromIndex   verdict = iota // the index had it
	fromJournal                // only the journal had it, and is sure to have its last state
	unsure                     // the journal has a value, which may have been deleted or erased since
	gone                       // it was erased, or nothing is left of it
)

// evidence is all that a damaged folder says about its keys.
type evidence struct {
	d       *database
	index   *indexEvidence
	journal *journalEvidence
	files   []string // sorted
}

func (e *evidence) keys() []saveload.Key {
	keys := slices.Collect(maps.Keys(e.index.heads))
	keys = slices.AppendSeq(keys, maps.Keys(e.index.places))
	keys = slices.AppendSeq(keys, maps.Keys(e.journal.newest))
	slices.SortFunc(keys, headrules.Compare)
	return slices.Compact(keys)
}

// judge returns a key's state, unless it is gone.
func (e *evidence) judge(key saveload.Key) (*state, verdict, error) {
	logged, inJournal := e.journal.newest[key]
	head, hasHead := e.index.heads[key]
	places, hasPlaces := e.index.places[key]
	position := e.index.position.Stamp
	switch {
	case inJournal && position != 0 && logged.stamp > position, // it was not indexed yet
		inJournal && position == 0 && hasHead && logged.Serial > head.Serial:
		s, err := e.withHead(key, logged.state)
		return s, fromJournal, err
	case hasHead:
		if !hasPlaces && inJournal {
			places = logged.places
		}
		return &state{Head: head, places: places}, fromIndex, nil
	case hasPlaces && inJournal && slices.Equal(places, logged.places):
		s, err := e.withHead(key, logged.state)
		return s, fromJournal, err
	case hasPlaces:
		s, err := e.withHead(key, &state{places: places, damage: errDamagedHead})
		return s, fromJournal, err
	case position != 0 && !e.index.unreadable(appendKey(nil, key, headTag)):
		return nil, gone, nil // only an erasure takes a key out of the index
	}
	return e.judgeByJournal(key, logged)
}

func (e *evidence) judgeByJournal(key saveload.Key, logged stamped) (*state, verdict, error) {
	s, err := e.withHead(key, logged.state)
	if err != nil {
		return nil, gone, err
	}
	bucket := headrules.Bucket(key.User)
	// With no erasure unfinished, the journal has nothing of erased users, and a floor is another user's or an older one.
	mayBeErasing := e.index.erasing || e.index.unreadable([]byte(scrubKey))
	if mayBeErasing && key.User != "" && headrules.Highest(s.Head) < e.index.floors[bucket] {
		return nil, gone, nil
	}
	_, noted := slices.BinarySearch(e.files, erasingFile(bucket))
	mayBeErased := noted && e.index.unreadable(floorKey(bucket))
	switch {
	case len(s.Kept) == 0 && mayBeErased:
		return nil, gone, nil
	case len(s.Kept) == 0, !mayBeErased && logged.stamp >= e.journal.certainFrom:
		return s, fromJournal, nil
	}
	return e.lookUp(key, s)
}

// lookUp asks the index about a key in doubt. A lookup can get past a damaged table that stops a scan.
func (e *evidence) lookUp(key saveload.Key, logged *state) (*state, verdict, error) {
	if e.d.db == nil || e.index.position.Stamp == 0 {
		return logged, unsure, nil
	}
	v := newView(e.d, 0)
	defer v.release()
	s, err := e.d.state(v, key)
	switch {
	case errors.Is(err, saveload.ErrCorrupt), err == nil && s.damage != nil:
		return logged, unsure, nil
	case err != nil || s.blank:
		return nil, gone, err
	}
	return s, fromIndex, nil
}

// withHead makes up a damaged head from the key's records, each of which carries its own Info.
func (e *evidence) withHead(key saveload.Key, s *state) (*state, error) {
	if s.damage == nil {
		return s, nil
	}
	mended := &state{places: s.places}
	if len(s.places) == 0 {
		return mended, nil
	}
	mended.Revision = s.places[0].revision
	for i, p := range s.places {
		if p.Length == 0 || p.revision != mended.Revision-uint64(i) {
			break
		}
		record, err := e.d.record(key, s, p.revision)
		if err != nil && !errors.Is(err, saveload.ErrCorrupt) {
			return nil, err
		}
		record.Info.Revision = p.revision
		mended.Kept = append(mended.Kept, record.Info)
	}
	mended.Serial = mended.Revision
	if len(mended.Kept) > headrules.DefaultHistory {
		mended.History = len(mended.Kept)
	}
	return mended, nil
}
