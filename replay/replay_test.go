package replay_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	armory "github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// busyDay has every kind of input, and lasts long enough for a keyframe in the middle of a life.
func (n *town) busyDay() {
	w := n.open("town")
	n.open("camp")
	eve, bo := n.join(w, "eve"), n.join(w, "bo")
	n.give(eve, armory.Forge{}, armory.Appraise{}, armory.Polish{Times: 7})
	n.give(w, armory.Post{To: "town"}, armory.Wind{For: time.Second}, armory.Weigh{})
	require.NoError(n, w.SetFeature(n.ctx, "Market", true))
	require.NoError(n, runtime.SendToPlayer(n.ctx, n.rt, "bo", armory.Forge{}))
	time.Sleep(6 * time.Minute)
	require.NoError(n, w.Switch(n.ctx, "?Experience=Fair"))
	n.give(bo, armory.Ride{To: "camp"}, armory.Ride{To: "town"}, armory.Ride{To: "nowhere"})
	require.NoError(n, bo.Drop(n.ctx))
	n.give(eve, armory.Forge{}, armory.Explode{})
	time.Sleep(40 * time.Second)
}

func TestARecordedDayReplaysTheSame(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.busyDay()
		report := n.verify(n.rules)
		assert.True(n, report.Same(), "%v", report)
		assert.Greater(n, report.Ticks, uint64(8000))
		assert.Greater(n, report.Comparisons, 50)
		assert.Zero(n, report.Gaps+report.Skipped)
		assert.Empty(n, report.NotCompared)
	})
}

func TestASeekGivesTheStateThatSteppingDoes(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.busyDay()
		stepped, seeking := n.replay(n.rules), n.replay(n.rules)
		for _, tick := range []uint64{3, 500, 6500, 7000} { // the last two from a keyframe in the middle of the life
			for stepped.World().Tick() < tick {
				_, err := stepped.Step(n.ctx)
				require.NoError(n, err)
			}
			require.NoError(n, seeking.SeekTick(n.ctx, tick))
			require.Equal(n, tick, seeking.World().Tick())
			assert.Equal(n, []int{int(tick), smithy(stepped).Rolls, 1}, []int{smithy(seeking).Heat, smithy(seeking).Rolls, smithy(seeking).Opened})
			assert.Equal(n, 1, swords(seeking.World(), "eve"))
			assert.WithinDuration(n, stepped.Time(), seeking.Time(), 50*time.Millisecond)

			require.NoError(n, seeking.SeekTime(n.ctx, stepped.Time().Add(10*time.Millisecond)))
			assert.Equal(n, tick, seeking.World().Tick())
		}
		forged, err := world.Do[int](seeking.World(), armory.Count{})
		require.NoError(n, err)
		assert.Equal(n, 2, forged)
		assert.Panics(n, func() { _, _ = world.Do[struct{}](seeking.World(), armory.Ring{}) }, "a replay is only read")
		assert.ErrorIs(n, saveload.Erase(n.ctx, seeking.World().Saves(), "eve"), saveload.ErrUnavailable)

		assert.ErrorIs(n, seeking.SeekTick(n.ctx, 1_000_000), replay.ErrNotRecorded)
		assert.ErrorContains(n, seeking.SeekTime(n.ctx, time.Now().Add(-time.Hour)), `world "town" can be replayed from tick 0`)
		_, err = replay.Open(n.ctx, game(n.rules), n.rt.History(), "elsewhere")
		assert.ErrorIs(n, err, saveload.ErrNotFound)
	})
}

func TestATickThatRanTwiceIsTakenFromItsLastRun(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Autosave(0))
		n.give(w, armory.Ring{})
		undone := time.Now()
		time.Sleep(time.Second)
		n.crash()
		n.open("town")
		time.Sleep(time.Second)
		r := n.replay(n.rules)
		require.NoError(n, r.SeekTick(n.ctx, 5))
		assert.Zero(n, smithy(r).Rung)
		require.NoError(n, r.SeekTime(n.ctx, undone))
		assert.Equal(n, 1, smithy(r).Rung)
		in, err := r.Find(n.ctx, func(w *world.World) bool { return world.Get[armory.Smithy](w).Rung == 0 })
		require.NoError(n, err)
		assert.Equal(n, history.Open, in.Kind)
	})
}

// loseASword hides the trade that loses eve's sword among other commands.
func (n *town) loseASword() {
	w := n.open("town")
	eve, bo := n.join(w, "eve"), n.join(w, "bo")
	n.give(bo, armory.Polish{Times: 1}, armory.Trade{To: "eve"})
	n.give(eve, armory.Polish{Times: 2}, armory.Forge{}, armory.Appraise{}, armory.Polish{Times: 3})
	n.give(w, armory.Weigh{}, armory.Ring{})
	n.give(eve, armory.Trade{To: "cy"}, armory.Polish{Times: 4})
}

func noSwordIsLost(w *world.World) error {
	if max(0, swords(w, "eve"))+max(0, swords(w, "bo")) != world.Get[armory.Smithy](w).Forged.Len() {
		return errors.New("a sword is lost")
	}
	return nil
}

func TestFindNamesTheInputThatLostTheSword(t *testing.T) {
	inTown(t, armory.Rules{LosesSwords: true}, func(n *town) {
		n.loseASword()
		r := n.replay(n.rules)
		lacksSword := func(w *world.World) bool { return swords(w, "eve") < 1 }
		in, err := r.Find(n.ctx, lacksSword)
		require.NoError(n, err)
		assert.Regexp(n, `^tick 1[56] at 2000-01-01 00:00:00.80\dZ: command Trade {"To":"cy"} by "eve"$`, in.String())
		_, err = r.Find(n.ctx, lacksSword)
		assert.ErrorIs(n, err, io.EOF)
	})
}

func (n *town) file(write func(io.Writer) error) string {
	var data bytes.Buffer
	require.NoError(n, n.rt.FlushRecordings(n.ctx))
	require.NoError(n, write(&data))
	path := filepath.Join(n.TempDir(), "town.incident")
	require.NoError(n, os.WriteFile(path, data.Bytes(), 0o600))
	return path
}

// verdict is a test that only notes how it fails.
type verdict struct {
	testing.TB
	failure *replay.Failure
}

func (v *verdict) Errorf(_ string, args ...any) { v.failure = args[1].(*replay.Failure) }

func (n *town) test(rules armory.Rules, path string, checks ...func(*world.World) error) (*replay.Failure, []string) {
	v := &verdict{TB: n.T}
	replay.Test(v, game(rules), path, checks...)
	var inputs []string
	if v.failure != nil {
		for _, in := range v.failure.Inputs {
			inputs = append(inputs, in.User+" "+string(in.Kind)+" "+in.Name)
		}
	}
	return v.failure, inputs
}

func TestAnExportedSpanIsAFailingTestUntilTheBugIsMended(t *testing.T) {
	inTown(t, armory.Rules{LosesSwords: true}, func(n *town) {
		n.loseASword()
		path := n.file(func(to io.Writer) error { return n.rt.History().Export(n.ctx, to, "town", time.Time{}, time.Time{}) })
		failure, inputs := n.test(n.rules, path, noSwordIsLost)
		require.NotNil(n, failure)
		assert.Equal(n, []string{"eve join ", "eve command Forge", "eve command Trade"}, inputs)
		assert.Contains(n, failure.String(), "it takes 3 of the 12 inputs")
		failure, _ = n.test(armory.Rules{}, path, noSwordIsLost)
		assert.Nil(n, failure)
	})
}

func TestEachPanicIsAnIncidentThatShrinks(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		eve, bo := n.join(w, "eve"), n.join(w, "bo")
		time.Sleep(7 * time.Minute) // so that the incident begins in the middle of a life
		for range 20 {
			n.give(bo, armory.Forge{}, armory.Appraise{})
			n.give(eve, armory.Polish{Times: 1})
		}
		n.give(eve, armory.Forge{}, armory.Explode{}, armory.Forge{}, armory.Forge{}, armory.Explode{})
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		var paths []string
		for incident, err := range n.rt.History().Panics(n.ctx, history.Query{}) {
			require.NoError(n, err)
			paths = append(paths, n.file(func(to io.Writer) error { return incident.Export(n.ctx, to) }))
		}
		require.Len(n, paths, 1)
		failure, inputs := n.test(n.rules, paths[0])
		require.NotNil(n, failure)
		assert.Equal(n, []string{"eve command Forge", "eve command Forge", "eve command Explode"}, inputs)
		assert.Greater(n, failure.From.Tick, uint64(5000))
		assert.Contains(n, failure.String(), "armory.go")
		failure, _ = n.test(armory.Rules{Sturdy: true}, paths[0])
		assert.Nil(n, failure)
	})
}

func TestAPanicBehindAGapDoesNotCountAsMended(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		mallory := n.join(w, "mallory")
		require.NoError(n, mallory.Leave(n.ctx))
		n.give(n.join(w, "eve"), armory.Forge{}, armory.Forge{}, armory.Explode{})
		require.NoError(n, w.Close(n.ctx))
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		require.NoError(n, saveload.Erase(n.ctx, n.rt.Saves(), "mallory"))

		failure, err := n.replay(n.rules).Shrink(n.ctx)
		assert.Nil(n, failure)
		require.ErrorIs(n, err, replay.ErrNotRecorded)
		assert.Regexp(n, `4 of the inputs could not be run, starting with the gap at tick 0 .*erased`, err.Error())
	})
}

func TestAFileThatIsNoWholeIncidentIsRefused(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.loseASword()
		path := n.file(func(to io.Writer) error { return n.rt.History().Export(n.ctx, to, "town", time.Time{}, time.Time{}) })
		whole, err := os.ReadFile(path)
		require.NoError(n, err)
		for want, data := range map[string][]byte{
			"not an exported incident": nil, "corrupt": whole[:len(whole)-1], "line endings": bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n")),
		} {
			require.NoError(n, os.WriteFile(path, data, 0o600))
			_, err := replay.OpenFile(n.ctx, game(n.rules), path)
			assert.ErrorContains(n, err, want)
		}
	})
}

func TestAResultThatCannotBeEncodedIsAGap(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		eve := n.join(n.open("town"), "eve")
		shine, err := runtime.Ask[int](n.ctx, eve, armory.Appraise{Opaque: true})
		require.NoError(n, err)
		assert.Equal(n, 9, shine)
		n.give(eve, armory.Polish{Times: 1})
		entries := n.history(history.Query{User: "eve"})
		require.Equal(n, []string{"town join eve", "town command eve Appraise", "town gap", "town reply eve Appraise", "town command eve Polish"}, lines(entries))
		assert.Contains(n, entries[2].Detail, "the result of background work")

		r := n.replay(n.rules)
		report, err := r.Verify(n.ctx)
		require.NoError(n, err)
		assert.True(n, report.Same() && report.Gaps == 1, "%v", report)
		assert.Equal(n, 10, world.Get[armory.Bag](r.World().Player("eve")).Shine)
	})
}

func TestARefusalForSizeIsReplayedAsItWas(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		require.NoError(n, n.rt.Stop(n.ctx))
		var err error
		n.rt, err = runtime.Start(n.ctx, runtime.Config{Content: armory.Content, Registry: armory.Registry(n.rules), Store: n.store, Limits: runtime.Limits{Timers: 2}})
		require.NoError(n, err)
		w := n.open("town", runtime.Record(time.Hour))
		for range 5 {
			_, err = runtime.Ask[struct{}](n.ctx, w, armory.Wind{For: time.Hour})
		}
		require.ErrorIs(n, err, saveload.ErrTooLarge)
		report := n.verify(n.rules)
		assert.True(n, report.Same(), "%v", report)
	})
}

func TestVerifyNamesTheInputTheComponentAndTheField(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.busyDay()
		report := n.verify(armory.Rules{PolishesTwice: true})
		require.Len(n, report.Differences, 1, "it goes on from the next keyframe")
		d := report.Differences[0]
		assert.Equal(n, []any{true, "Polish", "eve", "Bag", "Shine"}, []any{d.Exact, d.Input.Name, d.Input.User, d.Component, d.Field})
		assert.InDelta(n, 4, d.Input.Tick, 1)
		assert.Contains(n, d.What, `it is now 19 for "eve"`)
		assert.Equal(n, replay.Unrecorded, d.Cause, "the program is the same")
		assert.Empty(n, d.Hint)

		d = n.verify(armory.Rules{Sturdy: true}).Differences[0]
		assert.Equal(n, []string{"Explode", "it panicked in the recording, and does not now: 2 swords clash"}, []string{d.Input.Name, d.What})
	})
}

func TestABaselineNamesTheVeryTick(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.open("town")
		time.Sleep(25 * time.Second)
		hot := armory.Rules{HotFrom: 333}
		d := n.verify(hot).Differences[0]
		assert.Equal(n, []any{false, "Smithy", "Heat"}, []any{d.Exact, d.Component, d.Field})
		assert.True(n, d.FromTick > 133 && d.FromTick < 333, "%v", d)

		old := n.replay(n.rules)
		path := n.file(func(to io.Writer) error { return old.WriteBaseline(n.ctx, to) })
		for rules, differences := range map[armory.Rules]int{hot: 1, n.rules: 0} {
			r, err := replay.OpenFile(n.ctx, game(rules), path)
			require.NoError(n, err)
			report, err := r.Verify(n.ctx)
			require.NoError(n, errors.Join(err, r.Close()))
			require.Len(n, report.Differences, differences)
			for _, d := range report.Differences {
				assert.Equal(n, []any{true, replay.Tick, uint64(333), "Heat"}, []any{d.Exact, d.Input.Kind, d.Input.Tick, d.Field})
			}
		}
	})
}

func TestVerifyTellsTheCausesApart(t *testing.T) {
	inTown(t, armory.Rules{WalksAMap: true}, func(n *town) {
		n.give(n.open("town"), armory.Shuffle{})
		d := n.verify(n.rules).Differences[0]
		assert.Equal(n, []any{"Shuffle", "Order", replay.NotDeterministic}, []any{d.Input.Name, d.Field, d.Cause})
	})
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		n.give(n.join(w, "eve"), armory.Polish{Times: 7})
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		other := game(n.rules)
		other.Content = fstest.MapFS{"content.yaml": {Data: bytes.Replace(armory.Content["content.yaml"].Data, []byte("Polish, "), nil, 1)}}
		r, err := replay.Open(n.ctx, other, n.rt.History(), "town")
		require.NoError(n, err)
		report, err := r.Verify(n.ctx)
		require.NoError(n, errors.Join(err, r.Close()))
		assert.Equal(n, replay.NewContent, report.Differences[0].Cause)
		assert.Contains(n, report.String(), "it fails now, and did not in the recording")
	})
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		n.give(w, armory.Weigh{})
		n.give(n.join(w, "eve"), armory.Polish{Times: 7})
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		current, next := recording.CurrentBuild, recording.CurrentBuild()
		defer func() { recording.CurrentBuild = current }()
		next.Checksum, next.FusesFloats = next.Checksum+1, !next.FusesFloats
		recording.CurrentBuild = func() driver.Build { return next }

		d := n.verify(armory.Rules{Heavy: true}).Differences[0]
		assert.Equal(n, []any{"Weight", replay.NewBuild}, []any{d.Field, d.Cause})
		assert.Contains(n, d.String(), "Fused floating point")
		assert.Empty(n, n.verify(armory.Rules{PolishesTwice: true}).Differences[0].Hint, "that field has no float")
	})
}

func TestABotThatHasDroppedBeforeAKeptCheckpointLeavesInTheReplayToo(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		bot, err := w.Join(n.ctx, "bot", runtime.AsBot())
		require.NoError(n, err)
		require.NoError(n, bot.Drop(n.ctx))
		n.give(n.join(w, "eve"), armory.Appraise{Opaque: true}) // its gap calls for a checkpoint
		time.Sleep(time.Minute)
		report := n.verify(n.rules)
		assert.True(n, report.Same() && report.Gaps == 1, "%v", report)
	})
}
