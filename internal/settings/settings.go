// Package settings is what a runtime hands to its actors and to its cluster: the checked form of runtime.Config, with
// every default filled in. They only read it.
//
// The public method runtime.Cluster.Attach names two of its types, so the package keeps its path.
package settings

import (
	"io/fs"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Runtime is what a tree of actors runs on.
type Runtime struct {
	Node  string // names this runtime in claims; it has no space in it
	Store saveload.Store
	// StoreCopies says that Store keeps no record that it is given, which is more than saveload.Store asks.
	StoreCopies bool
	Saves       saveload.Options
	Metrics     *metrics.Metrics
	Notices     *engine.Topic[messages.Notice]
	// Peers is set before the first world opens, and stays nil without a cluster.
	Peers *engine.Cell[Peers]
	// NewSaves returns the public face of a SaveWorker.
	NewSaves func(worker *engine.Ref) saveload.Saves

	Game *driver.Game
	// Edition is the newest content, or nil for none. FeatureManager publishes it.
	Edition *engine.Cell[*loading.Edition]
	// Sources holds the host's say in every choice of an experience.
	Sources              experience.Sources
	ChaosMin, ChaosRange time.Duration
	ChaosSeed            uint64

	Worlds         messages.WorldOptions // the defaults
	Limits         driver.Limits
	MaxWorlds      int
	MaxCommands    int
	MaxSubscribers int
	MaxCatchUp     int
	MaxRestarts    int

	RefuseWorldsInOverload bool

	LoadTimeout, TeardownTimeout, StopTimeout, StuckAfter time.Duration
	MailTimeout, FlushTimeout                             time.Duration
}

// CachedContent is a content tree that simulations start on thousands of times, and read once.
type CachedContent struct {
	fs.FS
	Load func(*experience.Vocabulary) (*experience.Content, error)
}

// LoadContent is experience.Load, unless files is a CachedContent.
func LoadContent(files fs.FS, vocabulary *experience.Vocabulary) (*experience.Content, error) {
	if cached, ok := files.(CachedContent); ok {
		return cached.Load(vocabulary)
	}
	return experience.Load(files, vocabulary)
}
