package messages

import (
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/recording"
)

// Archive gives Archivist the next segment of a world's recording. Nothing answers it.
type Archive struct {
	World   string
	Segment *recording.Pending
	// State is told [ArchiveGap] if it is dropped.
	State *engine.Ref
}

// ArchiveGap tells GameState that its recording has lost a part, and is being stored again.
type ArchiveGap struct{}

// HandOverRecording asks GameState to give Archivist all that it has recorded. It is answered at once.
type HandOverRecording struct{ Ask[struct{}] }

// AwaitArchive asks Archivist to answer once all that it has been given so far is stored or dropped, or with an error after a time.
type AwaitArchive struct {
	Ask[struct{}]
	Within time.Duration
}
