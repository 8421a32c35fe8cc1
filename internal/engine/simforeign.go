package engine

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

// Root returns the context in which a test spawns Proto.Actor actors of its own.
func (e *Engine) Root() *actor.RootContext { return e.system.Root }

// Foreign returns the props of a test's own Proto.Actor actor, which the engine then schedules like its own. spawned
// sees each actor that is made from them.
func (e *Engine) Foreign(name string, producer actor.Producer, spawned func(*actor.PID), options []actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(producer, slices.Concat(options, []actor.PropsOption{
		actor.WithMailbox(func() actor.Mailbox {
			ref := &Ref{box: mailbox{engine: e, name: name, foreign: true}}
			ref.box.owner = ref
			e.form.adopt(&ref.box)
			return &ref.box
		}),
		actor.WithOnInit(func(c actor.Context) { spawned(c.Self()) }),
	})...)
}

// Forget frees the name of a foreign actor without stopping it.
func (e *Engine) Forget(pid *actor.PID) { e.system.ProcessRegistry.Remove(pid) }

// Closed reports whether a simulated engine's runtime has stopped.
func (s *Sim) Closed(e *Engine) bool { return e.form.(*simNode).closed }
