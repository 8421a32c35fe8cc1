package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/saveload"
)

// TestTranscripts replays testdata; -rewrite renews it. A write whose name ends in "!" merges with nothing.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var s script
		datadriven.RunTest(t, path, s.run)
	})
}

type script struct {
	ledger  *Ledger[string, string]
	running map[string]*Entry[string]
	now     time.Time
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	args := map[string][]string{}
	for _, arg := range d.CmdArgs {
		args[arg.Key] = arg.Vals
	}
	one := func(key string) string { return strings.Join(args[key], "") }
	name := one("id")
	switch d.Cmd {
	case "new":
		options := saveload.Options{MaxWaitingPerSlot: 3}
		if d.HasArg("global") {
			options.Scope = saveload.ScopeGlobal
		}
		s.ledger = New[string, string](settings.SaveDefaults(options), func(older, newer string) bool { return !strings.Contains(older+newer, "!") })
		s.running = map[string]*Entry[string]{}
		return "ok"
	case "submit":
		policy := map[string]saveload.Policy{"reject": saveload.Reject, "queue": saveload.Queue, "latest": saveload.Latest}
		effects, err := s.ledger.Submit(name, parseKeys(args["slot"]), policy[one("policy")])
		if err != nil {
			return fmt.Sprintf("refuse %s: %v", name, err)
		}
		return s.show(effects)
	case "erase":
		return s.show(s.ledger.Erase(name, one("user")))
	case "read":
		return s.show(s.ledger.Read(name, parseKeys(args["slot"])[0], s.now))
	case "end":
		require.Contains(t, s.running, name)
		return s.show(s.ledger.End(s.running[name]))
	case "wait":
		passed, err := time.ParseDuration(one("for"))
		require.NoError(t, err)
		s.now = s.now.Add(passed)
		return s.show(s.ledger.Expire(s.now))
	}
	return "unknown command"
}

func parseKeys(slots []string) (keys []saveload.Key) {
	for _, slot := range slots {
		user, name, isSave := strings.Cut(slot, "/")
		key := saveload.Key{Slot: saveload.Slot{User: user, Name: name}}
		if !isSave {
			key.Space = saveload.SpaceProfiles
		}
		keys = append(keys, key)
	}
	return keys
}

func (s *script) show(effects []Effect[string, string]) string {
	var lines []string
	for _, effect := range effects {
		lines = append(lines, [...]string{"start ", "merge ", "serve ", "expire "}[effect.Kind]+effect.Write+effect.Read)
		if effect.Kind == Start {
			s.running[effect.Write] = effect.Entry
		}
	}
	if s.ledger.Idle() {
		lines = append(lines, "idle")
	}
	if len(lines) == 0 {
		return "nothing"
	}
	return strings.Join(lines, "\n")
}
