package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/content/phases"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// library holds the features and assets that a replay has loaded. It keeps them until it is closed, so that a seek loads nothing.
type library struct {
	runner phases.Runner
	core   loading.Library
	leases []loading.LeaseID
	// held remembers the leases by their items, since every life asks for the same.
	held map[string]loading.Grant
}

func newLibrary(game *driver.Game) *library {
	return &library{held: map[string]loading.Grant{}, runner: phases.Runner{
		Game:    game,
		Catch:   func(_ string, fn func() error) error { return engine.Catch(fn) },
		CleanUp: func(undo func(context.Context) error) error { return undo(context.Background()) },
	}}
}

func (l *library) acquire(ctx context.Context, items []loading.Item) loading.Result {
	name := fmt.Sprintf("%p %v", items[0].Edition, items)
	if grant, held := l.held[name]; held {
		return loading.Result{Grant: grant}
	}
	lease := loading.LeaseID{Number: uint64(len(l.leases))}
	l.leases = append(l.leases, lease)
	result := l.carryOut(ctx, l.core.Acquire(lease, items, true))
	if result.Err == nil {
		l.held[name] = result.Grant
	}
	return result
}

func (l *library) carryOut(ctx context.Context, effects []loading.LibraryEffect) (result loading.Result) {
	for ; len(effects) > 0; effects = effects[1:] {
		switch e := effects[0].(type) {
		case loading.Raise:
			var value loading.Value
			err := engine.Catch(func() (err error) {
				value, err = l.runner.Raise(ctx, e)
				return err
			})
			effects = append(effects, l.core.Raised(e.Item, value, err)...)
		case loading.Lower:
			result.Err = errors.Join(result.Err, engine.Catch(func() error { return l.runner.Lower(ctx, e) }))
			effects = append(effects, l.core.Lowered(e.Item)...)
		case loading.Granted:
			result = loading.Result{Grant: e.Grant, Err: e.Err}
		}
	}
	return result
}

func (l *library) close() (err error) {
	for i := len(l.leases) - 1; i >= 0; i-- {
		err = errors.Join(err, l.carryOut(context.Background(), l.core.Release(l.leases[i])).Err)
	}
	l.leases = nil
	return err
}

// loader takes one life of a replayed world through its loads, as ExperienceManager would, but one setup at a time.
type loader struct {
	library *library
	machine loading.Machine
	next    *loading.Apply // the setup that the world should be given now, or nil if no load is under way
	failure error          // of the last load
}

func (l *loader) begin(ctx context.Context, goal loading.Goal) { l.carryOut(ctx, l.machine.Load(goal)) }

// applied goes on after the world has been given the next setup.
func (l *loader) applied(ctx context.Context, err error) {
	l.carryOut(ctx, l.machine.Done(loading.Result{Err: err}))
}

// carryOut stops at the next setup. Those of a teardown are passed over, since nobody looks at the world again.
func (l *loader) carryOut(ctx context.Context, effects []loading.Effect) {
	l.next = nil
	for ; len(effects) > 0; effects = effects[1:] {
		var result loading.Result
		switch e := effects[0].(type) {
		case loading.Enter, loading.Interrupt:
			continue
		case loading.Ended:
			l.failure = e.Err
			continue
		case loading.Apply:
			if !e.Undo {
				l.next = &e
				return
			}
		case loading.Acquire:
			result = l.library.acquire(ctx, e.Items)
		case loading.Prepare:
			result.Err = engine.Catch(func() (err error) {
				result.Action, err = l.library.runner.Prepare(ctx, e)
				return err
			})
		case loading.Dispose:
			result.Err = l.library.runner.Dispose(ctx, e.Action)
		}
		effects = append(effects, l.machine.Done(result)...)
	}
}

// close unloads the life's own actions.
func (l *loader) close() {
	effects := l.machine.Teardown()
	if l.next != nil {
		effects = l.machine.Done(loading.Result{Err: loading.ErrInterrupted})
	}
	l.carryOut(context.Background(), effects)
}
