// Package actors holds greenroom's actors, each in the files that bear its name. It is machinery: programs use package
// runtime.
//
//	GameInstance
//	├── SaveWorker
//	├── LoadWorker × n
//	├── FeatureManager
//	├── PostOffice
//	├── AlarmClock
//	├── Archivist
//	└── GameMode, for each world
//	    ├── GameState
//	    └── ExperienceManager
package actors

import (
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

// Tree holds the addresses of a started tree.
type Tree struct {
	GameInstance, SaveWorker, FeatureManager *engine.Ref
	PostOffice, AlarmClock, Archivist        *engine.Ref
	Saves                                    saveload.Saves
}

// env is what every actor of one tree may read. It does not change once the tree has started, apart from the budget for marks.
type env struct {
	*settings.Runtime
	Tree
	marks recording.MarkBudget
}

// Start starts a tree. The first promise resolves when it takes requests. The second resolves when it has stopped, with
// an error that names what is not durable.
func Start(e *engine.Engine, cfg *settings.Runtime) (started *engine.Promise[Tree], stopped *engine.Promise[struct{}]) {
	g := &gameInstance{
		env:     &env{Runtime: cfg},
		worlds:  map[string]*openWorld{},
		byMode:  map[*engine.Ref]*openWorld{},
		started: engine.NewPromise[Tree](e, "the runtime to start"),
		stopped: engine.NewPromise[struct{}](e, "the runtime to stop"),
	}
	_, ended := e.Spawn("GameInstance", g)
	ended.OnResolve(func(struct{}, error) { g.stopped.Resolve(struct{}{}, g.outcome()) })
	return g.started, g.stopped
}
