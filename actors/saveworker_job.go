package actors

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// attempt is what a job needs to know about a commit, and what it hands back.
type attempt struct {
	heads   []head // one for each change; nil if they must be fetched
	fresh   bool   // the heads were read since the commit started, so a refusal that rests on them is final
	txn     saveload.Txn
	inDoubt bool // txn may have been written, so only that very txn may be sent
}

// batch is one job's commits.
//
// The job owns parts until it takes the gate, just before it calls Store.Commit; from then on both sides only read
// them. If SaveWorker takes the gate first, at a timeout or a stop, the job sends nothing. Results are SaveWorker's to
// read once the job has returned.
type batch struct {
	*saveConfig
	engine  *engine.Engine
	parts   []part
	erase   *messages.Erase // instead of changes, for the only part
	fence   bool            // for an erase
	gate    engine.Permits
	results []result
	records []*request.Copy // sealed by this job

	// Only SaveWorker uses these.
	commits []*commit
	cancel  context.CancelFunc
	timeout *engine.Timer
	overdue bool
}

type part struct {
	changes []messages.Change
	attempt
	err error // why it was not sent
}

type result struct {
	saveload.Outcome
	slots []messages.SlotState // when Committed
}

func (b *batch) run(ctx context.Context) {
	b.results = make([]result, len(b.parts))
	var err error
	if b.erase != nil {
		b.runErase(ctx)
	} else if err = callStore(b.engine, func() error { b.prepare(ctx); return nil }); err == nil {
		b.commit(ctx)
	}
	for i := 0; err != nil && i < len(b.parts); i++ {
		b.parts[i].err = storeError(err)
	}
}

// prepare gives each part a transaction or an error.
func (b *batch) prepare(ctx context.Context) {
	var unknown []*part
	for i := range b.parts {
		p := &b.parts[i]
		if p.inDoubt {
			continue
		}
		if p.heads != nil {
			p.err = allowed(p.changes, p.heads)
		}
		if p.heads == nil || p.err != nil && !p.fresh {
			unknown = append(unknown, p)
		}
	}
	if len(unknown) > 0 {
		b.fetchHeads(ctx, unknown)
	}
	for i := range b.parts {
		if p := &b.parts[i]; p.err == nil && !p.inDoubt {
			p.txn = b.newTxn(p)
		}
	}
}

func (b *batch) fetchHeads(ctx context.Context, parts []*part) {
	keys := make([]saveload.Key, 0, len(parts))
	for _, p := range parts {
		for i := range p.changes {
			keys = append(keys, p.changes[i].Key)
		}
	}
	heads, err := storeHeads(ctx, b.Store, keys)
	for i, p := range parts {
		switch {
		case err == nil:
			p.heads, p.fresh, heads = headsOf(heads[:len(p.changes)]), true, heads[len(p.changes):]
			p.err = allowed(p.changes, p.heads)
		case len(parts) > 1 && errors.Is(err, saveload.ErrCorrupt): // one damaged head must not fail its neighbours
			b.fetchHeads(ctx, parts[i:i+1])
		default:
			p.heads, p.err = nil, storeError(err)
		}
	}
}

func headsOf(stored []saveload.Head) []head {
	heads := make([]head, len(stored))
	for i := range stored {
		heads[i] = headOf(&stored[i])
	}
	return heads
}

func (b *batch) newID() (id saveload.WriteID) {
	binary.LittleEndian.PutUint64(id[:8], b.engine.Random())
	binary.LittleEndian.PutUint64(id[8:], b.engine.Random())
	return id
}

// newTxn builds a transaction on the part's heads. One that follows a conflict reuses the sealed records.
func (b *batch) newTxn(p *part) saveload.Txn {
	writes := slices.Clone(p.txn.Writes)
	if writes == nil {
		writes = make([]saveload.Write, len(p.changes))
		for i := range writes {
			writes[i] = b.newWrite(&p.changes[i])
		}
	}
	for i := range writes {
		writes[i].Expect = p.heads[i].serial
	}
	return saveload.Txn{ID: b.newID(), Writes: writes}
}

func (b *batch) newWrite(c *messages.Change) saveload.Write {
	write := saveload.Write{Key: c.Key, Kind: c.Kind, Epoch: c.Epoch, Force: c.Force, Release: c.Release, Holder: c.Holder}
	if c.Kind == saveload.WritePut {
		write.History = b.Options.History
		write.Record = saveload.Record{
			Info: saveload.Info{Schema: c.Schema, Version: c.Version, Size: int64(len(c.Payload)), SavedAt: b.engine.Now().UTC()},
			Data: record.SealIn(b.room, c.Key, c.Schema, c.Version, c.Payload),
		}
	}
	return write
}

func (b *batch) room(size int) []byte {
	if b.StoreCopies {
		if c := request.EmptyCopy(size); c != nil {
			b.records = append(b.records, c)
			return c.Bytes
		}
	}
	return make([]byte, 0, size)
}

// reuseRecords is for a job that returned in time. After any other verdict, a record may be sent again.
func (b *batch) reuseRecords() {
	if !slices.ContainsFunc(b.results, func(r result) bool { return r.Verdict != saveload.Committed }) {
		for _, c := range b.records {
			c.Release()
		}
	}
}

func (b *batch) commit(ctx context.Context) {
	txns := make([]saveload.Txn, 0, len(b.parts))
	for i := range b.parts {
		if b.parts[i].err == nil {
			txns = append(txns, b.parts[i].txn)
		}
	}
	if len(txns) == 0 || !b.gate.Acquire(1) {
		return
	}
	var outcomes []saveload.Outcome
	err := callStore(b.engine, func() error {
		if outcomes = b.Store.Commit(ctx, txns); len(outcomes) != len(txns) {
			return fmt.Errorf("the store gave %d outcomes for %d transactions", len(outcomes), len(txns))
		}
		return nil
	})
	if err != nil {
		outcomes = headrules.Same(len(txns), saveload.Unknown, err)
	}
	for i := range b.parts {
		if p, r := &b.parts[i], &b.results[i]; p.err == nil {
			r.Outcome, outcomes = outcomes[0], outcomes[1:]
			if r.Verdict == saveload.Committed {
				r.slots = b.slotsAfter(p, &r.Outcome)
			}
		}
	}
}

func (b *batch) slotsAfter(p *part, out *saveload.Outcome) []messages.SlotState {
	slots := make([]messages.SlotState, len(p.changes))
	for i := range slots {
		c, s := &p.changes[i], &slots[i]
		*s = p.heads[i].after(c)
		if c.Kind != saveload.WriteClaim || p.heads[i].newest == 0 {
			continue
		}
		var err error
		switch {
		case i < len(out.Records) && out.Records[i].Info.Revision == p.heads[i].newest:
			s.Info, s.Payload, err = openRecord(c.Key, out.Records[i], &b.Options)
		case i < len(out.Heads) && (out.Heads[i].Epoch != s.Epoch || out.Heads[i].Holder == ""):
			err = saveload.ErrFenced // between two copies of the claim
		default:
			err = fmt.Errorf("%w: revision %d did not come with the claim", saveload.ErrCorrupt, p.heads[i].newest)
		}
		if err != nil {
			s.Err = &saveload.Error{Key: c.Key, Err: err}
		}
	}
	return slots
}
