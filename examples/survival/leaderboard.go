package main

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/world"
)

const (
	leaderboardWorld = "leaderboard"
	pointsPerGem     = 5
	topPlaces        = 10
)

// Record is what a player has found in all their life.
type Record struct{ Gathered, Looted int }

// Leaderboard is the one component of a world that no player enters.
type Leaderboard struct{ Points world.Table[string, int] }

// Score tells the leaderboard a player's total.
type Score struct {
	User   string
	Points int
}

// Top asks for the best scores, highest first.
type Top struct{}

func (r *Record) points() int { return r.Gathered + pointsPerGem*r.Looted }

// report sends the total with the world's next checkpoint. If the outbox is full, the next report makes up for this one.
func (r *Record) report(p *world.Player) {
	if err := world.SendWithAutosave(p.World(), leaderboardWorld, Score{User: p.User(), Points: r.points()}); err != nil {
		p.World().Log().Warn("a score was not reported", "error", err)
	}
}

// score keeps the higher total, since reports from two zones may overtake each other.
func (l *Leaderboard) score(_ *world.World, c Score) (done, error) {
	best, _ := l.Points.Get(c.User)
	l.Points.Set(c.User, max(best, c.Points))
	return done{}, nil
}

func (l *Leaderboard) top(*world.World, Top) ([]Score, error) {
	var scores []Score
	for user, points := range l.Points.All() {
		scores = append(scores, Score{User: user, Points: points})
	}
	slices.SortStableFunc(scores, func(a, b Score) int { return cmp.Compare(b.Points, a.Points) })
	return scores[:min(len(scores), topPlaces)], nil
}

// Forget takes an erased user off the board.
func (l *Leaderboard) Forget(_ *world.World, user string) { l.Points.Delete(user) }
