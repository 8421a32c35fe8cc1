package replay_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	armory "github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// mailASword has eve send one of her two swords to bo.
func (n *town) mailASword() {
	w := n.open("town")
	eve, bo := n.join(w, "eve"), n.join(w, "bo")
	n.give(bo, armory.Polish{Times: 1})
	n.give(eve, armory.Forge{}, armory.Forge{}, armory.Mail{To: "bo"})
	time.Sleep(2 * time.Second)
	n.give(eve, armory.Polish{Times: 1})
	require.NoError(n, n.rt.FlushRecordings(n.ctx))
}

func TestAReplayDeliversTheLettersThatItsOwnBuildSends(t *testing.T) {
	builds := map[armory.Rules]int{{}: 1, {MailsEmptyGifts: true}: 0, {ForgetsToMail: true}: 0}
	for recorded := range builds {
		inTown(t, recorded, func(n *town) {
			n.mailASword()
			for replayed, want := range builds {
				r := n.replay(replayed)
				require.NoError(n, r.SeekTime(n.ctx, time.Now()))
				assert.Equal(n, want, swords(r.World(), "bo"), "recorded by %+v, and replayed by %+v", recorded, replayed)
				assert.Equal(n, replayed == recorded, n.verify(replayed).Same(), "recorded by %+v, and replayed by %+v", recorded, replayed)
			}
		})
	}
}

func TestVerifyNamesALetterThatHasChanged(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.mailASword()
		for rules, now := range map[armory.Rules]string{{MailsEmptyGifts: true}: `Gift {"Swords":0}`, {ForgetsToMail: true}: "nothing in its place"} {
			report := n.verify(rules)
			require.False(n, report.Same())
			d := report.Differences[0]
			assert.Equal(n, []any{true, "Mail"}, []any{d.Exact, d.Input.Name})
			assert.Equal(n, `it sent Gift {"Swords":1} to player "bo" in the recording, and now sends `+now, d.What)
		}
	})
}

func TestASwordThatIsLostInTheMailIsAFailingTestUntilTheBugIsMended(t *testing.T) {
	var wholeAt uint64
	noSwordStaysLost := func(w *world.World) error {
		if w.Player("bo") == nil || noSwordIsLost(w) == nil {
			wholeAt = w.Tick()
		} else if w.Tick() > wholeAt+20 {
			return errors.New("a sword has been away for a second")
		}
		return nil
	}
	for _, buggy := range []armory.Rules{{MailsEmptyGifts: true}, {ForgetsToMail: true}} {
		inTown(t, buggy, func(n *town) {
			n.mailASword()
			path := n.file(func(to io.Writer) error { return n.rt.History().Export(n.ctx, to, "town", time.Time{}, time.Time{}) })
			_, inputs := n.test(buggy, path, noSwordStaysLost)
			assert.Equal(n, []string{"eve join ", "bo join ", "eve command Forge", "eve command Mail"}, inputs)
			failure, _ := n.test(armory.Rules{}, path, noSwordStaysLost)
			assert.Nil(n, failure)
		})
	}
}

func TestShrinkingKeepsTheCommandThatHasSentALetter(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.mailASword()
		path := n.file(func(to io.Writer) error { return n.rt.History().Export(n.ctx, to, "town", time.Time{}, time.Time{}) })
		failure, inputs := n.test(n.rules, path, func(w *world.World) error {
			if swords(w, "bo") > 0 {
				return errors.New("bo is armed")
			}
			return nil
		})
		assert.Equal(n, []string{"eve join ", "bo join ", "eve command Forge", "eve command Mail"}, inputs)
		assert.Equal(n, []any{history.Inbox, "Gift", `{"Swords":1}`}, []any{failure.At.Kind, failure.At.Name, string(failure.At.Arguments)})
	})
}

func TestVerifyCountsWhatACrashHasKeptOutOfTheRecordingAsAGap(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		eve := n.join(n.open("town"), "eve")
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		_, err := runtime.Ask[int](n.ctx, eve, armory.Forge{}, runtime.Durable())
		require.NoError(n, err)
		n.crash()
		n.open("town")
		report := n.verify(n.rules)
		assert.Equal(n, []any{true, 1}, []any{report.Same(), report.Gaps})
	})
}
