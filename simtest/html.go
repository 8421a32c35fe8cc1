package simtest

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
)

// maxPageSteps keeps the page of a run that never ended small enough to open.
const maxPageSteps = 2000

//go:embed trace.html
var pageSource string

type (
	page struct {
		*Failure
		Length string
		Lanes  []lane
		Rows   []row
	}
	lane struct{ Server, Actor string }
	row  struct {
		Step
		Number, Column int
	}
)

// WriteHTML writes the failure as a page that needs no other file and runs no script, with a lane for each actor, job and
// client. Of a very long trace it has the last 2,000 steps.
func (f *Failure) WriteHTML(w io.Writer) error {
	layout, err := template.New("trace").Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Failure: f, Length: f.length()}
	for i := max(0, len(f.Steps)-maxPageSteps); i < len(f.Steps); i++ {
		step := f.Steps[i]
		own := lane{step.Server, step.Actor}
		if !slices.Contains(p.Lanes, own) {
			p.Lanes = append(p.Lanes, own)
		}
		p.Rows = append(p.Rows, row{Step: step, Number: i + 1, Column: slices.Index(p.Lanes, own)})
	}
	return layout.Execute(w, p)
}
