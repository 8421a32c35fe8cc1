package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/internal/store/storecopy"
	"github.com/greenroom/greenroom/saveload"
)

// Repaired says what a repair has done.
type Repaired struct {
	Rebuilt     bool // false if the index was sound
	Slots       int  // that hold a value in the new store
	FromJournal int  // those of them that the index could not give
	Lost        []Damage
	// Unsure are the keys that may have been deleted or erased. They are not in the new store, but in UnsureStore.
	Unsure []saveload.Key
	// Erasing means that an erasure was unfinished, so the damaged files may hold the bytes of an erased user.
	Erasing bool
	// JournalUnchecked means that the index no longer said how far the journal goes. So if a file of the journal is missing or cut
	// short as well, what it held is gone and is not in Lost.
	JournalUnchecked bool
	// MarkerRewritten means that the file which marks the folder as a store was damaged or missing.
	MarkerRewritten bool

	DamagedFiles, UnsureStore string // folders; the second is empty if no key is unsure
}

// Repair replaces a store whose index is damaged with a new one, which it builds from the journal and from what can be
// read of the index. It changes none of the damaged files, and sets them aside. If it is interrupted, it can be run again.
func Repair(ctx context.Context, disk vfs.FS, dir string) (_ *Repaired, err error) {
	s, err := newStore(disk, dir, Config{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	exists, err := s.folder.inspect()
	markerDamaged := errors.Is(err, errMarkerDamaged)
	if err == nil && !exists {
		return nil, fmt.Errorf("no store is there: %w", fs.ErrNotExist)
	} else if err != nil && !markerDamaged && !errors.Is(err, errRepairInterrupted) {
		return nil, err
	}
	lock, err := s.folder.lock(false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if markerDamaged {
		if err := s.folder.rewriteMarker(); err != nil {
			return nil, diskError(err)
		}
	}
	report, err := s.repairIndex(ctx)
	if report != nil {
		report.MarkerRewritten = markerDamaged
	}
	return report, err
}

func (s *Store) repairIndex(ctx context.Context) (*Repaired, error) {
	swap := replacement{s.folder}
	begun, err := swap.begunOrDiscarded()
	if err != nil {
		return nil, diskError(err)
	}
	if !begun {
		if err := s.checkIndex(ctx); !errors.Is(err, saveload.ErrCorrupt) {
			return &Repaired{}, err
		}
		report, err := s.rebuild(ctx, swap)
		if err == nil {
			err = diskError(swap.begin(report))
		}
		if err != nil {
			_, _ = swap.begunOrDiscarded() // the next repair discards it too
			return nil, err
		}
	}
	report, err := swap.finish()
	return report, diskError(err)
}

func (s *Store) rebuild(ctx context.Context, swap replacement) (*Repaired, error) {
	d := s.newDatabase(false)
	d.tolerant = true
	defer func() { _ = d.close() }() // nothing was written
	e, err := s.gatherEvidence(ctx, d)
	if err != nil {
		return nil, err
	}
	r := rebuilder{
		evidence: e,
		sound:    draftStore{disk: s.folder.fs, dir: swap.path(draftFolder)},
		unsure:   draftStore{disk: s.folder.fs, dir: swap.path(unsureFolder)},
	}
	err = r.run(ctx)
	return &r.report, errors.Join(err, r.sound.close(), r.unsure.close())
}

func (s *Store) gatherEvidence(ctx context.Context, d *database) (e *evidence, err error) {
	err = s.folder.checkManifest()
	if err == nil {
		opts := d.options(s.config)
		opts.ReadOnly, opts.ErrorIfNotExists = true, true
		err = d.open(s.folder.dir, opts)
	}
	if err != nil && !errors.Is(err, saveload.ErrCorrupt) {
		return nil, err
	}
	d.guard.Opened()
	e = &evidence{d: d}
	e.index, err = readIndex(ctx, d)
	if err != nil {
		return nil, err
	}
	e.files, err = s.folder.fs.List(s.folder.dir)
	if err != nil {
		return nil, diskError(err)
	}
	slices.Sort(e.files)
	d.journal, err = journal.Open(d.guard, s.folder.dir, s.config.segmentSizes())
	if err != nil {
		return nil, diskError(err)
	}
	e.journal, err = readJournal(ctx, d, s.folder, e.index.position)
	if err != nil {
		return nil, err
	}
	return e, diskError(d.guard.Fault())
}

// rebuilder copies the keys of a damaged store into new ones.
type rebuilder struct {
	*evidence
	sound, unsure draftStore
	report        Repaired
}

func (r *rebuilder) run(ctx context.Context) error {
	r.report = Repaired{Rebuilt: true, Lost: r.journal.lostWrites, JournalUnchecked: r.index.position.Stamp == 0}
	r.report.Erasing = r.index.erasing || slices.ContainsFunc(r.files, func(name string) bool { return strings.HasPrefix(name, erasingPrefix) })
	for _, g := range r.index.gaps {
		if r.journal.nameless && g.end[0] >= slotPrefix {
			r.report.Lost = append(r.report.Lost, Damage{Reason: fmt.Sprintf("%v: the journal has records that it has no name for, so some may be missing", g)})
		}
	}
	if err := r.sound.open(); err != nil {
		return err
	}
	for bucket, level := range r.index.floors {
		if err := r.sound.add(ctx, saveload.Entry{Floor: &saveload.Floor{Bucket: bucket, Level: level}}); err != nil {
			return err
		}
	}
	for _, key := range r.keys() {
		if err := r.copyKey(ctx, key); err != nil {
			return about(key, err)
		}
	}
	return errors.Join(r.sound.flush(ctx), r.unsure.flush(ctx))
}

func (r *rebuilder) copyKey(ctx context.Context, key saveload.Key) error {
	s, verdict, err := r.judge(key)
	if err != nil || verdict == gone {
		return errors.Join(err, ctx.Err())
	}
	entry := saveload.Entry{Key: key, Head: s.Head}
	if verdict != fromIndex {
		// The journal may lack the key's last claims, and their numbers must not be given out again.
		const moreThanAnyLost = 1 << 32
		entry.Head.Serial += moreThanAnyLost
		entry.Head.Epoch += moreThanAnyLost
		entry.Head.Recent = nil
	}
	for _, info := range s.Kept {
		record, err := r.d.record(key, s, info.Revision)
		if errors.Is(err, saveload.ErrCorrupt) { // with no bytes it still loads as corrupt, and no older one passes for it
			r.report.Lost = append(r.report.Lost, Damage{Key: &key, Revision: info.Revision, Reason: "its record is damaged or missing"})
		} else if err != nil {
			return err
		}
		entry.Records = append(entry.Records, record.Data)
	}
	if verdict == unsure {
		r.report.Unsure = append(r.report.Unsure, key)
		return r.unsure.add(ctx, entry)
	}
	if len(s.Kept) > 0 {
		r.report.Slots++
		if verdict == fromJournal {
			r.report.FromJournal++
		}
	}
	return r.sound.add(ctx, entry)
}

// draftStore is a new store, which is created when it is first needed.
type draftStore struct {
	disk   vfs.FS
	dir    string
	store  *Store
	filler *storecopy.Filler
}

func (d *draftStore) open() (err error) {
	if d.store == nil {
		// The damaged store may have left nothing but its reserve.
		d.store, err = Open(d.disk, d.dir, Config{DiskReserve: 1})
		d.filler = storecopy.NewFiller(d.store, nil)
	}
	return err
}

func (d *draftStore) add(ctx context.Context, e saveload.Entry) error {
	if err := d.open(); err != nil {
		return err
	}
	return needingRoom(d.filler.Add(ctx, e))
}

func (d *draftStore) flush(ctx context.Context) error {
	if d.store == nil {
		return nil
	}
	return needingRoom(d.filler.Flush(ctx))
}

func (d *draftStore) close() error {
	if d.store == nil {
		return nil
	}
	return d.store.Close()
}

func needingRoom(err error) error {
	if errors.Is(err, saveload.ErrFull) {
		return fmt.Errorf("%w: a repair needs as much free space as the kept saves take", saveload.ErrFull)
	}
	return err
}
