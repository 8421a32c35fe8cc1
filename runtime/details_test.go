package runtime_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func (l *lab) details(w *runtime.World, query runtime.DetailsQuery) runtime.Details {
	details, err := w.Details(l.ctx, query)
	require.NoError(l, err)
	return details
}

func TestAWorldIsNotSavingAfterFiveSecondsWithoutAnAnswer(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.Stepped, runtime.Autosave(0))
		l.save(w)
		l.store.onCheckpoint("w", taking(8*time.Second))
		runtime.AskAsync[int](w, Note{"a"}, runtime.Durable())
		for _, want := range []int{0, 1, 0} { // after 3, 6 and 9 seconds
			time.Sleep(3 * time.Second)
			stats, err := rt.Stats(l.ctx)
			require.NoError(l, err)
			assert.Equal(l, want, stats.NotSaving)
			assert.Equal(l, want == 1, l.status(w).NotSaving)
		}
		assert.Zero(l, l.status(w).SavingSince)
		assert.Zero(l, l.status(w).ReadingSince)
		l.store.set(nil)
	})
}

func TestAStatusKeepsTheCausesOfTheLastRestarts(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Restarts = 10 }), "w", runtime.Stepped)
		for i := range 7 {
			_, err := runtime.Ask[int](l.ctx, w, l.script(func(*Vault, *world.World) (int, error) { panic(fmt.Sprint("cave-in ", i)) }))
			require.Error(l, err)
			l.view(w)
		}
		status := l.status(w)
		require.Len(l, status.LastRestarts, 5)
		assert.Contains(l, status.LastRestarts[0].Cause, "cave-in 6")
		assert.Contains(l, status.LastRestarts[4].Cause, "cave-in 2")
		assert.Contains(l, status.LastRestarts[0].Stack, "details_test.go")
		assert.True(l, status.LastRestarts[0].At.After(status.LastRestarts[1].At))
	})
}

func TestDetailsSayWhoIsConnectedAndWhoWatches(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped)
		view, err := runtime.OpenView(l.ctx, l.join(w, "ana"))
		require.NoError(l, err)
		defer view.Close()
		require.NoError(l, l.join(w, "ben").Drop(l.ctx))
		l.join(w, "bot", runtime.AsBot())
		l.step(w, 20)

		details := l.details(w, runtime.DetailsQuery{})
		assert.Equal(l, []runtime.SeatInfo{
			{User: "ana", Connected: true, Views: 1}, {User: "ben", GraceLeft: 29 * time.Second}, {User: "bot", Bot: true, Connected: true},
		}, details.Seats.Items)
		assert.Equal(l, [3]int{3, 2, 1}, [3]int{details.Seats.Total, details.Connected, details.Watching})
		assert.Equal(l, details.Seats.Items[1:2], l.details(w, runtime.DetailsQuery{User: "ben"}).Seats.Items)
	})
}

func TestPagesHoldEveryLetterAndAlarmOnceLiveAndStored(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.Stepped)
		var want []string
		l.in(w, func(_ *Vault, w *world.World) {
			for i := range 120 {
				assert.NoError(l, world.Send(w, "nowhere", Note{fmt.Sprint(i)}))
				world.At(w, w.Now().Add(time.Duration(200-i)*time.Hour), Note{fmt.Sprint(119 - i)})
				world.After(w, time.Hour, Note{"a timer is no alarm"})
				want = append(want, fmt.Sprintf(`Note {"Text":"%d"}`, i))
			}
		})
		time.Sleep(time.Second) // the letters are parked
		l.save(w)
		stored := func(query runtime.DetailsQuery) runtime.Details {
			details, err := rt.StoredDetails(l.ctx, "w", 0, query)
			require.NoError(l, err)
			return details
		}
		for _, read := range []func(runtime.DetailsQuery) runtime.Details{stored, func(q runtime.DetailsQuery) runtime.Details { return l.details(w, q) }} {
			var letters, alarms []string
			var query runtime.DetailsQuery
			for range 3 {
				details := read(query)
				for i, letter := range details.Outbox.Items {
					alarm := details.Alarms.Items[i]
					letters, alarms = append(letters, letter.Name+" "+string(letter.Arguments.JSON)), append(alarms, alarm.Name+" "+string(alarm.Arguments.JSON))
					assert.True(l, letter.To == "nowhere" && !letter.ParkedAt.IsZero() && alarm.Due.After(time.Now()))
				}
				assert.Equal(l, [2]int{120, 120}, [2]int{details.Outbox.Total, details.Alarms.Total})
				query = runtime.DetailsQuery{Outbox: details.Outbox.Next, Alarms: details.Alarms.Next}
			}
			assert.Zero(l, query)
			assert.Equal(l, want, letters)
			assert.Equal(l, want, alarms)
		}
		_, err := w.Details(l.ctx, runtime.DetailsQuery{Alarms: "soon"})
		assert.ErrorIs(l, err, saveload.ErrInvalid)
	})
}

func TestLookingNeitherWakesAWorldNorKeepsItAwake(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.SleepAfter(time.Second))
		var detailsErr, rowsErr error
		for range 30 {
			time.Sleep(100 * time.Millisecond)
			_, detailsErr = w.Details(l.ctx, runtime.DetailsQuery{})
			_, rowsErr = w.Rows(l.ctx, runtime.RowQuery{})
		}
		assert.True(l, errors.Is(detailsErr, saveload.ErrNotFound) && errors.Is(rowsErr, saveload.ErrNotFound))
		assert.True(l, l.status(w).Asleep)
	})
}

func TestAStoredUserHasTheirProfileAndTheCommandsThatHaveNotRun(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		ana := l.join(l.open(rt, "w", runtime.Stepped), "ana")
		require.NoError(l, runtime.SendToPlayer(l.ctx, rt, "ana", Take{3}))
		require.NoError(l, ana.Leave(l.ctx))
		require.NoError(l, runtime.SendToPlayer(l.ctx, rt, "ana", Take{4}))
		require.NoError(l, runtime.SendToPlayer(l.ctx, rt, "ben", Take{5}))

		user, err := rt.StoredUser(l.ctx, "ana")
		require.NoError(l, err)
		assert.Equal(l, `Bag {"Items":3}`, user.Components[0].Name+" "+string(user.Components[0].State))
		require.Len(l, user.Inbox, 1)
		assert.JSONEq(l, `{"Items":4}`, string(user.Inbox[0].Arguments.JSON))

		var listed []string
		for listing, err := range rt.StoredUsers(l.ctx) {
			require.NoError(l, err)
			listed = append(listed, fmt.Sprint(listing.Slot.User, " ", listing.Info.Revision > 0))
		}
		assert.Equal(l, []string{"ana true", "ben false"}, listed)
	})
}
