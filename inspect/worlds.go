package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// slowSaves is how long saves may wait without any being committed before the page says so.
const slowSaves = 5 * time.Second

type worldsView struct {
	Stats      runtime.Stats
	Trouble    tally
	StalledFor time.Duration // 0 unless saves have waited for slowSaves
	Charts     []chart

	Search      search
	Sort        string
	OnlyTrouble bool

	Rows  []*worldRow
	Pager pager
	// SortAgain is the link to the first page, if this page is in an order that was kept. OrderLost says that it no longer is.
	SortAgain string
	OrderLost bool
}

// worldRow is the part of a status that the list shows. It is small, since a request holds one for each world that matches.
type worldRow struct {
	Name, Experience  string
	Source            experience.Source
	Condition         condition
	Players, Restarts int
	Tick              uint64
	Lateness          time.Duration
	SavedAt           time.Time
	Closed            bool // since the list was sorted
}

// tally counts the worlds in trouble, by the label of their worst.
type tally map[string]int

// Total returns how many worlds are in trouble.
func (t tally) Total() (total int) {
	for _, worlds := range t {
		total += worlds
	}
	return total
}

func (t tally) String() string {
	var parts []string
	for _, label := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, count(t[label])+" "+strings.ToLower(label))
	}
	return strings.Join(parts, ", ")
}

// sorts put first the worlds that someone who sorts that way is looking for. Worlds that tie go by name.
var sorts = map[string]func(a, b *worldRow) int{
	"":           func(a, b *worldRow) int { return cmp.Compare(b.urgency(), a.urgency()) },
	"name":       func(_, _ *worldRow) int { return 0 },
	"players":    func(a, b *worldRow) int { return cmp.Compare(b.Players, a.Players) },
	"lateness":   func(a, b *worldRow) int { return cmp.Compare(b.Lateness, a.Lateness) },
	"restarts":   func(a, b *worldRow) int { return cmp.Compare(b.Restarts, a.Restarts) },
	"checkpoint": func(a, b *worldRow) int { return a.SavedAt.Compare(b.SavedAt) },
}

func (r *worldRow) urgency() int {
	switch r.Condition.Tone {
	case bad:
		return 2
	case busy:
		return 1
	}
	return 0
}

func (in *inspector) worlds(ctx context.Context, query url.Values) (page, error) {
	v := worldsView{Search: searchOf(query, "worlds"), Sort: query.Get("sort"), OnlyTrouble: query.Get("show") == "trouble", Trouble: tally{}}
	at, err := pageNumber(query)
	if err != nil {
		return page{}, err
	}
	if sorts[v.Sort] == nil {
		return page{}, fmt.Errorf("%w: worlds cannot be sorted by %q", saveload.ErrInvalid, v.Sort)
	}
	v.Stats, err = in.rt.Stats(ctx)
	if err != nil {
		return page{}, err
	}
	samples := in.saves.add(sample{at: time.Now(), saves: v.Stats.SavesCommitted, took: v.Stats.SaveTime, waiting: v.Stats.SavesWaiting})
	v.Charts = chartsOf(samples)
	if stalled := stalledFor(samples); stalled >= slowSaves {
		v.StalledFor = stalled
	}

	shown, kept := in.orders.follow(query.Get("order"))
	if kept {
		v.SortAgain = changed(query, "order", "", "page", "")
		err = v.fillInOrder(ctx, in.rt, shown.names, at)
	} else {
		if query.Has("order") {
			v.OrderLost, at = true, 1
		}
		shown, err = v.fillAfresh(ctx, in.rt, at)
		in.orders.offer(shown)
	}
	query.Set("order", shown.id)
	v.Pager = numbered(query, at, len(shown.names))
	p := page{template: "worlds", Title: "Worlds", Live: true, Data: v}
	if total := v.Trouble.Total(); total > 0 {
		p.Title = count(total) + " in trouble"
	}
	return p, err
}

// eachWorld visits all open worlds, and counts those in trouble.
func (v *worldsView) eachWorld(ctx context.Context, rt *runtime.Runtime, visit func(worldRow)) error {
	return rt.EachWorld(ctx, func(w runtime.Status) {
		row := worldRow{
			Name: w.Name, Experience: w.Experience, Source: w.Source, Condition: conditionOf(&w), Players: w.Players, Restarts: w.Restarts,
			Tick: w.Tick, Lateness: w.Lateness, SavedAt: w.SavedAt,
		}
		if row.Condition.Tone == bad {
			v.Trouble[row.Condition.Label]++
		}
		visit(row)
	})
}

// fillAfresh searches and sorts the worlds as they are now.
func (v *worldsView) fillAfresh(ctx context.Context, rt *runtime.Runtime, at int) (order, error) {
	var found []*worldRow
	err := v.eachWorld(ctx, rt, func(row worldRow) {
		if (v.Search.finds(row.Name) || v.Search.finds(row.Experience)) && (!v.OnlyTrouble || row.Condition.Tone == bad) {
			found = append(found, new(row))
		}
	})
	compare := sorts[v.Sort]
	slices.SortFunc(found, func(a, b *worldRow) int {
		if order := compare(a, b); order != 0 {
			return order
		}
		return compareNames(a.Name, b.Name)
	})
	from := firstRow(at, len(found))
	v.Rows = found[from:min(from+pageRows, len(found))]
	names := make([]string, len(found))
	for i, row := range found {
		names[i] = row.Name
	}
	return orderOf(names), err
}

// fillInOrder shows how the worlds on one page of an earlier list are now.
func (v *worldsView) fillInOrder(ctx context.Context, rt *runtime.Runtime, names []string, at int) error {
	rows, from := map[string]*worldRow{}, firstRow(at, len(names))
	for _, name := range names[from:min(from+pageRows, len(names))] {
		rows[name] = &worldRow{Name: name, Closed: true}
		v.Rows = append(v.Rows, rows[name])
	}
	return v.eachWorld(ctx, rt, func(row worldRow) {
		if shown := rows[row.Name]; shown != nil {
			*shown = row
		}
	})
}
