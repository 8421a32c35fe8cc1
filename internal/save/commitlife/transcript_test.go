package commitlife

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
)

var (
	stateNames = [...]string{"received", "waiting", "sending", "resting", "resending", "answered", "overrunning"}
	kindNames  = [...]string{"nothing", "retry", "rest", "fail", "give up"}
)

// TestTranscripts replays testdata; -rewrite renews it. The clock moves only at "wake", to the end of the pause.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var s script
		datadriven.RunTest(t, path, s.run)
	})
}

type script struct {
	life Life
	now  time.Time
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	times, said := 1, ""
	d.MaybeScanArgs(t, "times", &times)
	for range times {
		said = s.apply(t, d)
	}
	return said + "state: " + stateNames[s.life.State()]
}

func (s *script) apply(t *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "new":
		var text string
		d.ScanArgs(t, "resolve", &text)
		timeout, err := time.ParseDuration(text)
		require.NoError(t, err)
		s.life = New(d.HasArg("checkpoint"), timeout)
	case "accept":
		s.life.Accept()
	case "send":
		s.life.Send()
	case "withdraw":
		s.life.Withdraw()
	case "answer":
		s.life.Answer()
	case "overrun":
		s.life.Overrun()
	case "wake":
		s.wake()
	case "refused":
		return s.describe(s.life.Refused(s.now, errors.New("disk full")))
	case "conflicted":
		return s.describe(s.life.Conflicted(d.HasArg("never-written")))
	case "unknown":
		return s.describe(s.life.Unknown(s.now, errors.New("no reply")))
	case "wake-and-unknown":
		s.wake()
		return s.describe(s.life.Unknown(s.now, errors.New("no reply")))
	case "if-stopped":
		return s.life.StopError().Error() + "\n"
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	return ""
}

func (s *script) wake() {
	s.now = s.life.ResendAt()
	s.life.Wake()
}

func (s *script) describe(effect Effect) string {
	text := kindNames[effect.Kind]
	if effect.Kind == Rest {
		text += fmt.Sprint(" for ", s.life.ResendAt().Sub(s.now))
	}
	if effect.Warn {
		text += ", and warn"
	}
	if effect.Err != nil {
		text += ": " + effect.Err.Error()
	}
	return text + "\n"
}
