package engine

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// idler asks for leisure as it starts. It never ends its turn, as if its game code were stuck.
type idler struct{ turns chan<- time.Time }

func (i idler) Receive(c *Context, message any) {
	switch message.(type) {
	case Started:
		c.AskForLeisure()
	case *LeisureTurn:
		i.turns <- time.Now()
	}
}

func TestLeisureIsTakenInTurnsAndAStuckActorDoesNotKeepIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, began := New(slog.New(slog.DiscardHandler)), time.Now()
		defer e.Close()
		form := e.form.(*realForm)
		turns := make(chan time.Time, 3*form.ticks.cores)
		for range cap(turns) {
			ref, _ := e.Spawn("idler", idler{turns})
			defer ref.Stop()
		}
		for i := range cap(turns) {
			assert.Equal(t, time.Duration(i/form.ticks.cores)*longestLeisureTurn, (<-turns).Sub(began))
		}
		time.Sleep(time.Second)
		leisureMu.Lock()
		defer leisureMu.Unlock()
		assert.NotContains(t, leisureQueues, form)
	})
}

func TestATicketIsForOneOpeningOfItsTray(t *testing.T) {
	var tray Tray[int]
	var taken []int
	assert.False(t, Ticket[int]{}.Leave(0))
	first := tray.Open()
	assert.True(t, first.Leave(1))
	assert.True(t, tray.Open().Leave(2))
	tray.Close(func(n int) { taken = append(taken, n) })
	assert.False(t, first.Leave(3))
	second := tray.Open()
	assert.False(t, first.Leave(4))
	assert.True(t, second.Leave(5))
	tray.Close(func(n int) { taken = append(taken, n) })
	assert.Equal(t, []int{1, 2, 5}, taken)
}
