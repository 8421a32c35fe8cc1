package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
)

// tally counts the work of a long verb, and shows it on standard error once a second.
type tally struct {
	Slots int   `json:"slots"`
	Bytes int64 `json:"bytes"`

	out   io.Writer
	doing string
	shown time.Time
}

func newTally(cmd *cobra.Command, doing string) *tally {
	return &tally{out: cmd.ErrOrStderr(), doing: doing, shown: time.Now()}
}

func (t *tally) add(slots int, bytes int64) { t.set(t.Slots+slots, t.Bytes+bytes) }

func (t *tally) set(slots int, bytes int64) {
	t.Slots, t.Bytes = slots, bytes
	if time.Since(t.shown) >= time.Second {
		t.shown = time.Now()
		fmt.Fprintf(t.out, "%s: %v so far\n", t.doing, t)
	}
}

func (t *tally) String() string {
	return fmt.Sprintf("%s (%s)", countOf(t.Slots, "slot"), countOf(int(t.Bytes), "byte"))
}
