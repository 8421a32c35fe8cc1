package storejob

import (
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/saveload"
)

// aging is a batch's work for the keys that keep their revisions for a time. It reads their heads from the store, since
// SaveWorker's cache holds no times. A head that is newer than its put expects does no harm: that put will conflict.
type aging struct {
	Config
	now time.Time

	atLimit []saveload.Key   // the keys whose puts drop a revision too early
	samples []saveload.Write // each is a transaction of its own, so that no save depends on it
}

type agedPut struct {
	*saveload.Write
	retention saveload.Retention
}

// agedPuts returns the puts of the parts whose transactions are new, if their keys keep revisions for a time.
func agedPuts(parts []Part, o *saveload.Options) (puts []agedPut) {
	if o.KeepSlots.For == 0 && o.KeepProfiles.For == 0 && o.KeepWorlds.For == 0 {
		return nil
	}
	for i := range parts {
		if parts[i].Err != nil || parts[i].Resend {
			continue
		}
		for j := range parts[i].Txn.Writes {
			w := &parts[i].Txn.Writes[j]
			if r := retention.For(w.Key, w.Record.Info.Schema, o); w.Kind == saveload.WritePut && r.For > 0 {
				puts = append(puts, agedPut{w, r})
			}
		}
	}
	return puts
}

// plan sets each put's count. If the heads cannot be read, the puts keep as much as they may.
func (a *aging) plan(ctx context.Context, puts []agedPut) {
	var keys []saveload.Key
	for _, put := range puts {
		put.History = retention.Most(put.retention)
		keys = append(keys, put.Key)
		if retention.IsProfile(put.Key) {
			keys = append(keys, retention.SamplesKey(put.Key.User))
		}
	}
	heads, err := Heads(ctx, a.Store, keys)
	if errors.Is(err, saveload.ErrCorrupt) && len(puts) > 1 { // one damaged head must not cost its neighbours their samples
		for i := range puts {
			a.plan(ctx, puts[i:i+1])
		}
	}
	if err != nil {
		return
	}
	for _, put := range puts {
		kept := heads[0].Kept
		heads = heads[1:]
		var limited bool
		put.History, limited = retention.Count(put.retention, kept, a.now)
		if limited {
			a.atLimit = append(a.atLimit, put.Key)
		}
		if retention.IsProfile(put.Key) {
			a.sample(ctx, put, kept, heads[0])
			heads = heads[1:]
		}
	}
}

// sample takes a head that was read before the profile is loaded here. So if the user is erased in between, the write
// conflicts, and brings nothing of them back.
func (a *aging) sample(ctx context.Context, put agedPut, kept []saveload.Info, samples saveload.Head) {
	plan := retention.PlanSampling(put.retention, put.Key.User, kept, samples.Kept, a.now)
	write := saveload.Write{Key: retention.SamplesKey(put.Key.User), Expect: samples.Serial}
	switch plan.Step {
	case retention.Leave:
		return
	case retention.Clear:
		write.Kind = saveload.WriteDelete
	case retention.Add:
		payload, err := a.encodeSample(ctx, put.Key, plan)
		if err != nil {
			return // a reader finds the gap, and says so
		}
		write.Kind, write.History = saveload.WritePut, plan.Count
		write.Record = saveload.Record{
			Info: saveload.Info{Schema: retention.SampleSchema, Version: retention.SampleVersion, Size: int64(len(payload)), SavedAt: plan.Dropped.SavedAt},
			Data: record.Seal(write.Key, retention.SampleSchema, retention.SampleVersion, payload),
		}
	}
	a.samples = append(a.samples, write)
}

func (a *aging) encodeSample(ctx context.Context, profile saveload.Key, plan retention.Sampling) ([]byte, error) {
	stored, err := a.Store.Load(ctx, profile, plan.Dropped.Revision)
	if err != nil {
		return nil, err
	}
	info, payload, err := OpenRecord(profile, stored, a.Options)
	if err != nil {
		return nil, err
	}
	plan.Sample.Schema, plan.Sample.Version, plan.Sample.Data = info.Schema, info.Version, payload
	return plan.Sample.Encode()
}
