package benchherd

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// Serve starts a gateway for so many clients. Package bench/clients sets it, so that bench itself links no WebSocket library.
var Serve func(ctx context.Context, rt *runtime.Runtime, registry *world.Registry, clients int) (Crowd, error)

// Crowd is a gateway, and its clients in another process.
type Crowd interface {
	// Connect spreads the clients over the worlds, and returns once each has had its first patch. One patch in timeOneIn will
	// have its arrival reported.
	Connect(worlds []string, timeOneIn int) (Report, error)
	Report() (Report, error)
	// Verify waits until each client's mirror has the digest of its world and group.
	Verify(digests [][]Digest, patience time.Duration) error
	Close()
}

// Report is what the clients have got since the last one.
type Report struct {
	Patches, Bytes uint64
	Arrivals       []Arrival
	Disconnections []string
	CPU            time.Duration // since their process began
}

// Arrival says when a client had applied a patch.
type Arrival struct {
	World int
	Tick  uint64
	At    int64 // in Unix nanoseconds
}
