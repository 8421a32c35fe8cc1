package storetest

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// verdict stands in for a testing.T and only notes a failure.
type verdict struct {
	*testing.T
	failed bool
}

func (v *verdict) Errorf(string, ...any) { v.failed = true }
func (v *verdict) FailNow()              { runtime.Goexit() }

func fails(t *testing.T, name string, config Config) bool {
	all := checks(config)
	c := all[slices.IndexFunc(all, func(c check) bool { return c.name == name })]
	v := &verdict{T: t}
	var done sync.WaitGroup
	done.Go(func() { c.runOn(v, config) })
	done.Wait()
	return v.failed
}

// tampering changes each write on its way into a sound store.
type tampering struct {
	saveload.Store
	tamper func(w *saveload.Write, head saveload.Head)
}

func (s tampering) Commit(ctx context.Context, txns []saveload.Txn) (outs []saveload.Outcome) {
	for _, t := range txns {
		t.Writes = slices.Clone(t.Writes)
		for i := range t.Writes {
			heads, _ := s.Heads(ctx, []saveload.Key{t.Writes[i].Key})
			s.tamper(&t.Writes[i], heads[0])
		}
		outs = append(outs, s.Store.Commit(ctx, []saveload.Txn{t})...)
	}
	return outs
}

func tamper(how func(*saveload.Write, saveload.Head)) func() saveload.Store {
	return func() saveload.Store { return tampering{memstore.New(), how} }
}

// halfway keeps the first write of a transaction that conflicts.
type halfway struct{ saveload.Store }

func (s halfway) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	outs := s.Store.Commit(ctx, txns)
	if outs[0].Verdict == saveload.Conflicted {
		s.Store.Commit(ctx, []saveload.Txn{txn(txns[0].Writes[0])})
	}
	return outs
}

// forgetful does not recognise a transaction that it has seen.
type forgetful struct{ saveload.Store }

func (s forgetful) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	return s.Store.Commit(ctx, mapped(txns, func(t saveload.Txn) saveload.Txn { return txn(t.Writes...) }))
}

// floorless erases by deleting.
type floorless struct{ saveload.Store }

func (s floorless) Erase(ctx context.Context, user string) error {
	if user == "" {
		return saveload.ErrInvalid
	}
	return s.Dump(ctx, func(e saveload.Entry) error {
		if e.Key.User == user {
			s.Commit(ctx, []saveload.Txn{txn(saveload.Write{Key: e.Key, Kind: saveload.WriteDelete, Expect: e.Head.Serial, Force: true})})
		}
		return nil
	})
}

// drifting dumps each key as it is by the time it is visited.
type drifting struct{ saveload.Store }

func (s drifting) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	return s.Store.Dump(ctx, func(e saveload.Entry) error {
		heads, err := s.Heads(ctx, []saveload.Key{e.Key})
		e.Head = heads[0]
		return errors.Join(err, visit(e))
	})
}

// tearing reads heads one at a time, which is right unless someone writes meanwhile.
type tearing struct{ saveload.Store }

func (s tearing) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	runtime.Gosched()
	return s.Store.Commit(ctx, txns)
}

func (s tearing) Heads(ctx context.Context, keys []saveload.Key) (heads []saveload.Head, _ error) {
	for _, key := range keys {
		one, _ := s.Store.Heads(ctx, []saveload.Key{key})
		heads = append(heads, one...)
		for range 10 {
			runtime.Gosched()
		}
	}
	return heads, nil
}

func TestBrokenStoresAreRejected(t *testing.T) {
	for name, broken := range map[string]func() saveload.Store{
		"a stale write conflicts": tamper(func(w *saveload.Write, h saveload.Head) { w.Expect = h.Serial }),
		"a claim fences other writers": tamper(func(w *saveload.Write, h saveload.Head) {
			w.Epoch = min(w.Epoch, 1) * max(h.Epoch, 1)
		}),
		"a put loads back exactly": tamper(func(w *saveload.Write, _ saveload.Head) {
			w.Record.Info.SavedAt = w.Record.Info.SavedAt.Truncate(1000)
		}),
		"history keeps the last revisions":  tamper(func(w *saveload.Write, _ saveload.Head) { w.History = 0 }),
		"random work matches the model":     tamper(func(w *saveload.Write, _ saveload.Head) { w.Release = false }),
		"a transaction is all or nothing":   func() saveload.Store { return halfway{memstore.New()} },
		"a resent transaction applies once": func() saveload.Store { return forgetful{memstore.New()} },
		"erasing removes and fences a user": func() saveload.Store { return floorless{memstore.New()} },
		"a dump is of one instant":          func() saveload.Store { return drifting{memstore.New()} },
		"concurrent work is linearizable":   func() saveload.Store { return tearing{memstore.New()} },
	} {
		t.Run(name, func(t *testing.T) {
			assert.True(t, fails(t, name, Config{Open: func(string) (saveload.Store, error) { return broken(), nil }}))
			assert.False(t, fails(t, name, Config{Open: func(string) (saveload.Store, error) { return memstore.New(), nil }}))
		})
	}
}

func TestAStoreThatForgetsOnCloseIsRejected(t *testing.T) {
	config := Config{Open: func(string) (saveload.Store, error) { return memstore.New(), nil }, Persistent: true}
	assert.True(t, fails(t, "reopening keeps everything", config))
}
