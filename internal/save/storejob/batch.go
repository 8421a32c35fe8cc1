// Package storejob is the part of a save or a load that runs outside the actors, because it takes time: it fetches heads,
// seals and opens records, and calls the store. It trusts the store neither to return nor to answer in good form.
package storejob

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/buffers"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Batch is the commits that one job sends to the store together.
//
// The job owns Parts until it takes the gate, just before it calls Store.Commit; from then on both sides only read
// them. If SaveWorker takes the gate first, at a timeout or a stop, the job sends nothing. Results and AtLimit are
// SaveWorker's to read once Run has returned.
type Batch struct {
	Config
	Parts   []Part
	Erase   *Erase // instead of changes, for the only part
	Results []Result
	AtLimit []saveload.Key // the keys that are saved too often to keep their revisions for as long as they should

	samples []saveload.Write
	gate    engine.Permits
	records []*buffers.Buffer // sealed by this job
}

// Config is what a batch runs on.
type Config struct {
	Engine      *engine.Engine
	Store       saveload.Store
	Options     *saveload.Options
	StoreCopies bool // the store keeps no record that it is given
}

// Attempt is what one job learns about a commit and the next may use.
type Attempt struct {
	Heads []rules.Head // one for each change; nil if they must be fetched
	Fresh bool         // the heads were read since the commit started, so a refusal that rests on them is final
	Txn   saveload.Txn
}

// Part is one commit of a batch.
type Part struct {
	Changes []messages.Change
	Attempt
	Resend bool  // Txn may have been written, so only that very Txn may be sent
	Err    error // why it was not sent
}

// Result is the store's answer to a part.
type Result struct {
	saveload.Outcome
	Slots []messages.SlotState // when Committed
}

// New returns an empty batch with room for some parts.
func New(cfg Config, parts int) *Batch {
	return &Batch{Config: cfg, Parts: make([]Part, 0, parts), gate: *engine.NewPermits(1)}
}

// Withdraw keeps the job from writing, unless it has begun to. It reports whether it came too late.
func (b *Batch) Withdraw() (mayHaveWritten bool) { return !b.gate.Acquire(1) }

// Run prepares the parts and commits them. It blocks.
func (b *Batch) Run(ctx context.Context) {
	b.Results = make([]Result, len(b.Parts))
	var err error
	if b.Erase != nil {
		b.runErase(ctx)
	} else if err = Call(b.Engine, func() error { b.prepare(ctx); return nil }); err == nil {
		b.commit(ctx)
	}
	for i := 0; err != nil && i < len(b.Parts); i++ {
		b.Parts[i].Err = Error(err)
	}
}

// prepare gives each part a transaction or an error.
func (b *Batch) prepare(ctx context.Context) {
	var unknown []*Part
	for i := range b.Parts {
		p := &b.Parts[i]
		if p.Resend {
			continue
		}
		if p.Heads != nil {
			p.Err = rules.Allowed(p.Changes, p.Heads)
		}
		if p.Heads == nil || p.Err != nil && !p.Fresh {
			unknown = append(unknown, p)
		}
	}
	if len(unknown) > 0 {
		b.fetchHeads(ctx, unknown)
	}
	for i := range b.Parts {
		if p := &b.Parts[i]; p.Err == nil && !p.Resend {
			p.Txn = b.newTxn(p)
		}
	}
	if puts := agedPuts(b.Parts, b.Options); len(puts) > 0 {
		a := aging{Config: b.Config, now: b.Engine.Now()}
		a.plan(ctx, puts)
		b.AtLimit, b.samples = a.atLimit, a.samples
	}
}

func (b *Batch) fetchHeads(ctx context.Context, parts []*Part) {
	keys := make([]saveload.Key, 0, len(parts))
	for _, p := range parts {
		for i := range p.Changes {
			keys = append(keys, p.Changes[i].Key)
		}
	}
	heads, err := Heads(ctx, b.Store, keys)
	for i, p := range parts {
		switch {
		case err == nil:
			p.Heads, p.Fresh, heads = rules.HeadsOf(heads[:len(p.Changes)]), true, heads[len(p.Changes):]
			p.Err = rules.Allowed(p.Changes, p.Heads)
		case len(parts) > 1 && errors.Is(err, saveload.ErrCorrupt): // one damaged head must not fail its neighbours
			b.fetchHeads(ctx, parts[i:i+1])
		default:
			p.Heads, p.Err = nil, Error(err)
		}
	}
}

func (b *Batch) newID() (id saveload.WriteID) {
	binary.LittleEndian.PutUint64(id[:8], b.Engine.Random())
	binary.LittleEndian.PutUint64(id[8:], b.Engine.Random())
	return id
}

// newTxn builds a transaction on the part's heads. One that follows a conflict reuses the sealed records.
func (b *Batch) newTxn(p *Part) saveload.Txn {
	writes := slices.Clone(p.Txn.Writes)
	if writes == nil {
		writes = make([]saveload.Write, len(p.Changes))
		for i := range writes {
			writes[i] = b.newWrite(&p.Changes[i])
		}
	}
	for i := range writes {
		writes[i].Expect = p.Heads[i].Serial()
	}
	return saveload.Txn{ID: b.newID(), Writes: writes}
}

func (b *Batch) newWrite(c *messages.Change) saveload.Write {
	write := saveload.Write{Key: c.Key, Kind: c.Kind, Epoch: c.Epoch, Force: c.Force, Release: c.Release, Holder: c.Holder}
	if c.Kind == saveload.WritePut {
		write.History = retention.For(c.Key, c.Schema, b.Options).Revisions
		write.Record = saveload.Record{
			Info: saveload.Info{Schema: c.Schema, Version: c.Version, Size: int64(len(c.Payload)), SavedAt: b.Engine.Now().UTC()},
			Data: record.SealIn(b.room, c.Key, c.Schema, c.Version, c.Payload),
		}
	}
	return write
}

func (b *Batch) room(size int) []byte {
	if b.StoreCopies {
		if c := buffers.Empty(size); c != nil {
			b.records = append(b.records, c)
			return c.Bytes
		}
	}
	return make([]byte, 0, size)
}

// ReuseRecords is for a job that returned in time. After any other verdict, a record may be sent again.
func (b *Batch) ReuseRecords() {
	if !slices.ContainsFunc(b.Results, func(r Result) bool { return r.Verdict != saveload.Committed }) {
		for _, c := range b.records {
			c.Release()
		}
	}
}

func (b *Batch) commit(ctx context.Context) {
	txns := make([]saveload.Txn, 0, len(b.Parts))
	for i := range b.Parts {
		if b.Parts[i].Err == nil {
			txns = append(txns, b.Parts[i].Txn)
		}
	}
	if len(txns) == 0 || !b.gate.Acquire(1) {
		return
	}
	for i := range b.samples { // their outcomes come last, and nothing looks at them
		txns = append(txns, saveload.Txn{ID: b.newID(), Writes: b.samples[i : i+1]})
	}
	var outcomes []saveload.Outcome
	err := Call(b.Engine, func() error {
		if outcomes = b.Store.Commit(ctx, txns); len(outcomes) != len(txns) {
			return fmt.Errorf("the store gave %d outcomes for %d transactions", len(outcomes), len(txns))
		}
		return nil
	})
	if err != nil {
		outcomes = headrules.Same(len(txns), saveload.Unknown, err)
	}
	for i := range b.Parts {
		if p, r := &b.Parts[i], &b.Results[i]; p.Err == nil {
			r.Outcome, outcomes = outcomes[0], outcomes[1:]
			if r.Verdict == saveload.Committed {
				r.Slots = b.slotsAfter(p, &r.Outcome)
			}
		}
	}
}

func (b *Batch) slotsAfter(p *Part, out *saveload.Outcome) []messages.SlotState {
	slots := make([]messages.SlotState, len(p.Changes))
	for i := range slots {
		c, s := &p.Changes[i], &slots[i]
		*s = p.Heads[i].After(c)
		if i < len(out.Heads) {
			s.Oldest = chain.HeadOf(&out.Heads[i]).Oldest
		}
		if c.Kind != saveload.WriteClaim || p.Heads[i].Newest() == 0 {
			continue
		}
		var err error
		switch {
		case i < len(out.Records) && out.Records[i].Info.Revision == p.Heads[i].Newest():
			s.Info, s.Payload, err = OpenRecord(c.Key, out.Records[i], b.Options)
		case i < len(out.Heads) && (out.Heads[i].Epoch != s.Epoch || out.Heads[i].Holder == ""):
			err = saveload.ErrFenced // between two copies of the claim
		default:
			err = fmt.Errorf("%w: revision %d did not come with the claim", saveload.ErrCorrupt, p.Heads[i].Newest())
		}
		if err != nil {
			s.Err = &saveload.Error{Key: c.Key, Err: err}
		}
	}
	return slots
}
