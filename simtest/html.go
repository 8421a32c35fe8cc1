package simtest

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"
)

// maxPageRows keeps the page of a run that never ended small enough to open.
const maxPageRows = 2000

//go:embed trace.html
var pageSource string

type (
	page struct {
		Seed                            uint64
		Check, Message, Length, Command string
		Levels                          []*level
	}
	// level is the trace at one level of detail.
	level struct {
		ID, Title string
		LeftOut   int // rows at the start
		Lanes     []lane
		Rows      []row
	}
	lane struct {
		Server, Actor string
		task          int
		// Ordinal is above 1 if an earlier lane has the same name.
		Ordinal int
	}
	row struct {
		Number, Column int
		Actor          string
		At             time.Duration
		Event          string
		Notes          []string
		Fault          bool
	}
)

// WriteHTML writes the failure as a page that needs no other file and runs no script. It shows what the game saw, with a lane
// for each world and client, and every step, with a lane for each actor. Of a very long trace it has the last 2,000 rows.
func (f *Failure) WriteHTML(w io.Writer) error {
	layout, err := template.New("trace").Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Seed: f.Seed, Check: f.Check, Message: f.explanation(), Length: f.length(), Command: f.command}
	if p.Command == "" {
		p.Command = fmt.Sprintf("simtest.Explore(scenario, simtest.FirstSeed(%d), simtest.Seeds(1))", f.Seed)
	}
	if len(f.story) > 0 {
		game := &level{ID: "game", Title: "What the game saw", LeftOut: max(0, len(f.story)-maxPageRows)}
		for _, l := range f.story[game.LeftOut:] {
			game.add(lane{Actor: l.who}, row{Number: l.step, At: l.at, Event: l.heading(), Notes: l.outcomes(len(l.changes)), Fault: l.kind == lineFault})
		}
		p.Levels = append(p.Levels, game)
	}
	if len(f.Steps) > 0 {
		full := &level{ID: "full", Title: "Every step", LeftOut: max(0, len(f.Steps)-maxPageRows)}
		for i, step := range f.Steps[full.LeftOut:] {
			full.add(lane{Server: step.Server, Actor: step.Actor, task: step.task},
				row{Number: full.LeftOut + i + 1, At: step.At, Event: step.Event, Notes: step.Notes, Fault: step.faulty})
		}
		p.Levels = append(p.Levels, full)
	}
	return layout.Execute(w, p)
}

func (l *level) add(own lane, r row) {
	namesake := func(other lane) bool { return other.Server == own.Server && other.Actor == own.Actor }
	r.Column = slices.IndexFunc(l.Lanes, func(other lane) bool { return namesake(other) && other.task == own.task })
	if r.Column < 0 {
		own.Ordinal = 1
		for _, other := range l.Lanes {
			if namesake(other) {
				own.Ordinal++
			}
		}
		r.Column, l.Lanes = len(l.Lanes), append(l.Lanes, own)
	}
	r.Actor = own.Actor
	l.Rows = append(l.Rows, r)
}

// LastRow returns the index of the row that broke the check.
func (l *level) LastRow() int { return len(l.Rows) - 1 }
