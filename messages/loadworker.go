package messages

import (
	"time"

	"github.com/greenroom/greenroom/internal/engine"
)

// Serve hands a LoadWorker reads that no commit is ahead of. It answers each of them itself. A LoadWorker also takes
// a [Drain], which it answers with no keys.
type Serve struct {
	Reads []Read
}

// Read is a *Load, a *Stat or a *List on its way to the store.
type Read struct {
	Request  engine.Request
	Accepted time.Time
}

// Refuse implements engine.Request.
func (m *Serve) Refuse(err error) {
	for _, read := range m.Reads {
		read.Request.Refuse(err)
	}
}
