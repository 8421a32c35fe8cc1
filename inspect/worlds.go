package inspect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

type worldsView struct {
	Stats        runtime.Stats
	Charts       []chart
	Search, Sort string
	OnlyTrouble  bool
	Rows         []*runtime.Status
	Pager        pager
}

// orders put first the worlds that someone who sorts that way is looking for.
var orders = map[string]func(a, b *runtime.Status) int{
	"":           func(_, _ *runtime.Status) int { return 0 },
	"name":       func(a, b *runtime.Status) int { return cmp.Compare(a.Name, b.Name) },
	"players":    func(a, b *runtime.Status) int { return cmp.Compare(b.Players, a.Players) },
	"lateness":   func(a, b *runtime.Status) int { return cmp.Compare(b.Lateness, a.Lateness) },
	"checkpoint": func(a, b *runtime.Status) int { return a.SavedAt.Compare(b.SavedAt) },
}

func (in *inspector) worlds(ctx context.Context, query url.Values) (page, error) {
	v := worldsView{Search: query.Get("q"), Sort: query.Get("sort"), OnlyTrouble: query.Get("show") == "trouble"}
	at, err := pageNumber(query)
	if err != nil {
		return page{}, err
	}
	if orders[v.Sort] == nil {
		return page{}, fmt.Errorf("%w: worlds cannot be sorted by %q", saveload.ErrInvalid, v.Sort)
	}
	v.Stats, err = in.rt.Stats(ctx)
	if err != nil {
		return page{}, err
	}
	v.Charts = chartsOf(in.saves.add(sample{at: time.Now(), saves: v.Stats.SavesCommitted, took: v.Stats.SaveTime}))
	from, total, err := v.fill(ctx, in.rt, at)
	if err != nil {
		return page{}, err
	}
	to := from + len(v.Rows)
	v.Pager = numbered(query, from/pageRows+1, to < total)
	if len(v.Rows) > 0 {
		v.Pager.Summary = fmt.Sprintf("%s–%s of %s", count(from+1), count(to), count(max(to, total)))
	}
	return page{template: "worlds", Title: "Worlds", Tab: "worlds", Live: true, Data: v}, nil
}

// fill sets the rows of a page, and returns how many come before them and how many there are in all. Only a search or
// an order needs the status of every world.
func (v *worldsView) fill(ctx context.Context, rt *runtime.Runtime, at int) (from, total int, err error) {
	// The list may shrink under its reader, who then gets its last page.
	firstRow := func(total int) int { return min(at-1, max(total-1, 0)/pageRows) * pageRows }
	if v.Search == "" && v.Sort == "" && !v.OnlyTrouble {
		from = firstRow(v.Stats.Worlds)
		rows, err := rt.WorldsFrom(ctx, from, pageRows)
		v.Rows = v.find(rows)
		return from, v.Stats.Worlds, err
	}
	all, err := rt.Worlds(ctx)
	found := v.find(all)
	from = firstRow(len(found))
	v.Rows = found[from:min(from+pageRows, len(found))]
	return from, len(found), err
}

func (v *worldsView) find(all []runtime.Status) (found []*runtime.Status) {
	search := strings.ToLower(strings.TrimSpace(v.Search))
	has := func(text string) bool { return search == "" || strings.Contains(strings.ToLower(text), search) }
	for i := range all {
		if w := &all[i]; (has(w.Name) || has(w.Experience)) && (!v.OnlyTrouble || conditionOf(w).Tone == "bad") {
			found = append(found, w)
		}
	}
	slices.SortStableFunc(found, orders[v.Sort])
	return found
}

// condition is a world's state in a word or two. Tone is the class that colours it.
type condition struct{ Label, Tone, Detail string }

func conditionOf(w *runtime.Status) condition {
	switch {
	case w.Stuck:
		return condition{"Stuck", "bad", "a call into game code has not returned"}
	case w.State == runtime.Failed && w.Err != nil:
		return condition{"Failed", "bad", w.Err.Error()}
	case w.Err != nil:
		return condition{"Restarting", "bad", w.Err.Error()}
	case w.SaveErr != nil:
		return condition{"Not saving", "bad", w.SaveErr.Error()}
	case w.Asleep:
		return condition{"Asleep", "idle", ""}
	case w.Switching:
		return condition{"Switching: " + w.State.String(), "busy", waitingFor(w.Progress)}
	case w.State != runtime.Loaded:
		return condition{w.State.String(), "busy", waitingFor(w.Progress)}
	case w.Paused:
		return condition{"Paused", "idle", ""}
	}
	return condition{"Loaded", "good", ""}
}

func waitingFor(p runtime.Progress) string {
	switch {
	case p.Waiting == "":
		return ""
	case p.Total == 0:
		return "waits for " + p.Waiting
	}
	return fmt.Sprintf("waits for %s (%d of %d done)", p.Waiting, p.Done, p.Total)
}
