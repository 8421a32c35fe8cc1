package driver

import "github.com/greenroom/greenroom/internal/world/patch"

// Shown shows a test a world that has just published its views.
type Shown struct{ World *World }

// Visible returns what a player may see now. It walks every row of every view, and relies on nothing that has been published,
// so that a test can hold a mirror to it.
func (w *World) Visible(p *Player) patch.Contents {
	contents := patch.Contents{}
	for _, t := range w.game.views.types {
		o := w.owner()
		if t.private {
			o = p.owner()
		}
		t.EachVisible(o, p, func(row *patch.Row) { contents.Add(t.Name, row) })
	}
	return contents
}
