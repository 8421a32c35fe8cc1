package simsuite

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheRuntimeKeepsItsPromisesUnderAllFaults(t *testing.T) {
	simtest.Run(t, everything(time.Second), simtest.Seeds(fixedSeeds))
}

func TestTheScenarioReachesEveryFaultAndMove(t *testing.T) {
	report, err := simtest.Explore(everything(time.Second), simtest.Seeds(300))
	require.NoError(t, err)
	require.Nil(t, report.Failure, "%v", report.Failure)
	wanted := []string{"write fenced", "write ended unknown", "world asked to sleep", "mail reached a world", "recovered after the faults", "every action unloaded",
		"a recording replayed the same"}
	for fault := range strings.SplitSeq(simtest.AllFaults.String(), "|") {
		wanted = append(wanted, "fault "+fault)
	}
	for _, m := range moves {
		wanted = append(wanted, m.name)
	}
	for _, state := range wanted {
		assert.Positive(t, report.Reached[state], state)
	}
}

func TestTheRuntimeKeepsItsPromisesOnThreads(t *testing.T) {
	report, err := simtest.Explore(func(s *simtest.Sim) {
		// On threads the machine's speed decides which writes a seed's faults meet, so one of them is left to no chance.
		s.Inject(simtest.LostReply)
		everything(20 * time.Millisecond)(s)
	}, simtest.OnThreads(), simtest.Seeds(threadedSeeds))
	require.NoError(t, err)
	require.Nil(t, report.Failure, "%v", report.Failure)
	require.Positive(t, report.Reached["fault LostReply"])
	fromSeeds := 0
	for fault := range strings.SplitSeq((simtest.AllFaults &^ simtest.LostReply).String(), "|") {
		fromSeeds += report.Reached["fault "+fault]
	}
	require.Positive(t, fromSeeds)
}

func TestSeedsGiveTheSameTracesInEveryProcess(t *testing.T) {
	if os.Getenv("SIMSUITE_CHILD") != "" {
		_, err := simtest.Explore(everything(time.Second), simtest.Seeds(comparedSeeds), simtest.OnTrace(func(seed uint64, steps []simtest.Step) {
			sum := sha256.New()
			for _, step := range steps {
				fmt.Fprintln(sum, int64(step.At), step.Server, step.Actor, step.Event, strings.Join(step.Notes, "\n"))
			}
			fmt.Printf("seed %d: %x\n", seed, sum.Sum(nil))
		}))
		require.NoError(t, err)
		return
	}
	var outputs [2][]byte
	var children sync.WaitGroup
	for i, procs := range []string{"1", "8"} {
		children.Go(func() {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
			child.Env = append(os.Environ(), "SIMSUITE_CHILD=1", "GOMAXPROCS="+procs)
			var err error
			outputs[i], err = child.Output()
			assert.NoError(t, err)
		})
	}
	children.Wait()
	sums := regexp.MustCompile(`seed \d+: \w+`)
	first, second := sums.FindAllString(string(outputs[0]), -1), sums.FindAllString(string(outputs[1]), -1)
	require.Len(t, first, comparedSeeds)
	require.Equal(t, first, second)
}
