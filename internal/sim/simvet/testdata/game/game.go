// Package game has what the analyser must report, and what it must not.
package game

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/greenroom/greenroom/world"
)

type Town struct {
	Gold   map[string]int
	Weight map[string]float64
	Order  []string
	Mayor  string
	Since  time.Time
}

type Paid struct{ User string }

func (t *Town) Tick(w *world.World) {
	t.Since = time.Now()    // want `reads the real clock with time.Now`
	time.Sleep(time.Second) // want `waits on the real clock with time.Sleep`
	go t.stamp()            // want `starts a goroutine`
	_ = rand.IntN(6)        // want `draws a random number with rand.IntN`
	_ = w.Rand().IntN(6) + rand.New(rand.NewPCG(1, 2)).IntN(6)
	_ = time.Now() //greenroom:allow it is only logged
	_ = time.Now() // want `real clock`
	//greenroom:allow it is only logged
	_ = time.Now()
}

func (t *Town) stamp() { t.Since = time.Now() } // want `real clock`

func hostCode() time.Time { return time.Now() }

func fetch(context.Context) (time.Time, error) { return time.Now(), nil }

func Register(r *world.Registry) {
	go hostCode()
	world.Handle(r, "Paid", func(t *Town, w *world.World, _ Paid) (int, error) {
		named := func(context.Context) (time.Time, error) { return time.Now(), nil }
		_ = world.Go(w, named, func(time.Time, error) {})
		_ = world.Go(w, fetch, func(time.Time, error) {})
		return world.Later(w, func(context.Context) (int, error) { return rand.Int(), nil }, func(int, error) (int, error) {
			return rand.Int(), nil // want `random number`
		})
	})
	world.ShowComponent(r, "town", func(t *Town) time.Duration { return time.Since(t.Since) }) // want `time.Since`
}

func pay(w *world.World, user string) { world.Emit(w, Paid{user}) }

func (t *Town) ordered(w *world.World) string {
	for user := range t.Gold { // want `this one calls Emit`
		pay(w, user)
	}
	for user := range maps.Keys(t.Gold) { // want `appends to t.Order`
		t.Order = append(t.Order, user)
	}
	for user := range t.Gold { // want `draws random numbers`
		t.Gold[user] += w.Rand().IntN(6)
	}
	t.Order = slices.Collect(maps.Keys(t.Gold))              // want `makes a slice in that order`
	t.Order = slices.AppendSeq(t.Order, maps.Keys(t.Weight)) // want `makes a slice in that order`
	pay(w, slices.Collect(maps.Keys(t.Gold))[0])             // want `makes a slice in that order`
	most, text, weight := 0, "", 0.0
	for user, gold := range t.Gold { // want `leaves in t.Mayor whichever entry comes last`
		if gold > most {
			most, t.Mayor = gold, user
		}
	}
	for user := range t.Gold { // want `adds text to text`
		text += user
	}
	for _, each := range t.Weight { // want `rounds weight in that order`
		weight += each
	}
	for user := range t.Gold { // want `stops after some of the entries`
		delete(t.Gold, user)
		break
	}
	for user, gold := range t.Gold { // want `returns the first entry that fits`
		if gold > 0 {
			return user
		}
	}
	return text
}

func (t *Town) unordered(w *world.World) (int, error) {
	total, most, anyRich, copied := 0, 0, false, map[string]int{}
	var users []string
	for user, gold := range t.Gold {
		total += gold
		most = max(most, gold)
		copied[user] = gold
		users = append(users, user)
		t.Weight[user] *= 1.5
		if gold == 0 {
			delete(t.Gold, user)
		}
	}
	slices.Sort(users)
	t.Order = slices.Sorted(maps.Keys(t.Gold))
	amounts := slices.Collect(maps.Values(t.Gold))
	slices.Sort(amounts)
	most = slices.Max(slices.Collect(maps.Values(t.Gold)))
	for user, gold := range t.Gold {
		if gold > most || gold == most && user < t.Mayor {
			most, t.Mayor = gold, user
		}
	}
	for _, gold := range t.Gold {
		if gold > 100 {
			anyRich = true
			break
		}
	}
	for user, gold := range t.Gold {
		if user == t.Mayor {
			return gold, nil
		}
		if gold < 0 {
			return 0, fmt.Errorf("%s is in debt, and %v", user, anyRich)
		}
	}
	for user := range world.Sorted(t.Gold) {
		pay(w, user)
	}
	return total, nil
}
