package life

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/transcript"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

var (
	stateNames = strings.Fields(`Reading Matchmaking Loading Running Switching FallingAsleep Waking Asleep Failing BackingOff
		AboutToGiveUp GivingUp Failed AboutToClose Closing`)
	kindNames = strings.Fields(`Reread AwaitAssignment Begin TakeSwitches HaltToSleep HaltToRestart HaltForGood TearDown RefuseAll
		AnnounceEnding ReportFailure ReportAsleep ReportGivenUp RestartAfter Stop`)
	phaseNames = strings.Fields("Down Preparing Serving SwitchHeld SavingToSleep SavingToClose Releasing")
	eventNames = strings.Fields("Begun Loaded SwitchAsked CheckpointEnded SaveFailed SleepAsked HaltAsked Broke AllSaved AllReleased")
	stepNames  = strings.Fields("StartServing StopServing ApplySwitch RefuseSwitch SaveLast EndLife AnswerHalt RefuseHalt")
)

func TestLifeTranscripts(t *testing.T) {
	causes := map[string]error{"panic": errors.New("panic"), "outage": saveload.ErrUnavailable, "lost": worlderr.ErrLost}
	causes["letter"] = LettersFault{causes["panic"]}
	causes["player"] = PlayersFault{causes["panic"]}
	transcript.Run(t, "testdata/life", func(t *testing.T) func([]string) string {
		l, now := Life{MaxRestarts: 1}, time.Unix(0, 0)
		return func(words []string) string {
			var effects []Effect
			switch words[0] {
			case "read":
				effects = l.Read(slices.Contains(words, "unassigned"))
			case "loaded":
				effects = l.Loaded(now)
			case "running":
				l.Read(false)
				l.Loaded(now)
			case "minute":
				now = now.Add(time.Minute)
			case "switch":
				l.Switch()
			case "idle":
				effects = l.Idle()
			case "wake":
				effects = l.Wake()
			case "fail":
				effects = l.Fail(causes[words[1]], now)
			case "close":
				effects = l.Close(worlderr.ErrClosed)
			case "halted":
				effects = l.Halted(slices.Contains(words, "refused"))
			case "torn-down":
				effects = l.TornDown()
			default:
				require.Equal(t, "restart", words[0])
				effects = l.Restart()
			}
			told := stateNames[l.State()]
			for _, e := range effects {
				told += ", " + kindNames[e.Kind]
				if e.Kind == RefuseAll {
					told += fmt.Sprintf(" (%v)", e.Err)
				} else if e.Delay != 0 {
					told += " " + e.Delay.String()
				}
			}
			return told
		}
	})
}

func TestPhaseTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/phase", func(t *testing.T) func([]string) string {
		var phase Phase
		return func(words []string) string {
			require.Contains(t, eventNames, words[0])
			steps := phase.On(Event(slices.Index(eventNames, words[0])))
			told := phaseNames[phase]
			for _, step := range steps {
				told += ", " + stepNames[step]
			}
			return told
		}
	})
}
