package simtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/simtest"
)

// saver is an async save as a well-known Unreal plugin has it: a second save is to fail while one runs.
type saver struct {
	sim     *simtest.Sim
	busy    bool
	writing int
}

// saveFlaggingInWorker has the plugin's mistake. Until the worker starts, the flag says that nothing is being saved.
func (v *saver) saveFlaggingInWorker() {
	if v.busy {
		return
	}
	v.sim.Go("worker", func() {
		v.busy = true
		v.write()
	})
}

func (v *saver) saveFlaggingFirst() {
	if v.busy {
		return
	}
	v.busy = true
	v.sim.Go("worker", v.write)
}

func (v *saver) write() {
	v.writing++
	_ = v.sim.Call(v.sim.Context(), "the disk", 16*time.Millisecond) // no fault is on
	v.writing--
	v.busy = false
}

// quickSaves has a player and an autosave each save at some point of a few frames.
func quickSaves(save func(*saver)) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		v := &saver{sim: s}
		s.Always("one save at a time", func() error {
			if v.writing > 1 {
				return fmt.Errorf("%d workers are writing the file", v.writing)
			}
			return nil
		})
		for _, name := range []string{"player", "autosave"} {
			s.Go(name, func() {
				for range 5 {
					s.Sleep(time.Duration(s.IntN(20)) * 16 * time.Millisecond)
					s.Logf("saves, and the flag is %v", v.busy)
					save(v)
				}
			})
		}
	}
}

func TestAFlagSetInTheWorkerLetsTwoSavesRun(t *testing.T) {
	report, err := simtest.Explore(quickSaves((*saver).saveFlaggingInWorker))
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	t.Log(report.Failure)
	require.Equal(t, "one save at a time", report.Failure.Check)
	require.LessOrEqual(t, len(report.Failure.Steps), 12)
}

func TestAFlagSetBeforeTheWorkerStartsHolds(t *testing.T) {
	simtest.Run(t, quickSaves((*saver).saveFlaggingFirst))
}
