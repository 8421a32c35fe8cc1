package inspect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/saveload"
)

type historyView struct {
	worldTabs
	Query history.Query
	// Recorded is how much there is of the query's world, and is nil if there is nothing.
	Recorded *history.Span
	Rows     []entryRow
	Pager    historyPager
	// Incident is the link that downloads the span, if it may be.
	Incident string
}

type historyPager struct{ Earlier, Later, Latest string }

// entryRow is an entry with what may be shown of it.
type entryRow struct {
	Time              time.Time
	NewDay            bool
	World, User, Name string
	Tick              uint64
	Kind              condition
	Arguments, Reply  payload
	Error             string
	Detail, Stack     string
	Undone            bool
	// Incident is the link that downloads a panic and what led up to it, if it may be.
	Incident string
}

func historyQueryOf(query url.Values) (q history.Query, err error) {
	q.World, q.User = query.Get("name"), query.Get("user")
	if q.World != "" { // then the user has been typed, and otherwise comes from a link
		q.User = names.Trim(q.User)
	}
	from, fromErr := moment(query, "from")
	to, toErr := moment(query, "to")
	if !to.IsZero() && to.Nanosecond() == 0 {
		to = to.Add(time.Second - 1) // 14:03:05 includes all of that second
	}
	q.From, q.To = from, to
	switch {
	case q.World == "" && q.User == "":
		err = fmt.Errorf("%w: a history needs the name of a world or a user", saveload.ErrInvalid)
	case !to.IsZero() && to.Before(from):
		err = fmt.Errorf("%w: the span ends at %s, before it begins at %s", saveload.ErrInvalid, instant(to), instant(from))
	}
	return q, cmp.Or(fromErr, toErr, err)
}

func (in *inspector) history(ctx context.Context, query url.Values) (page, error) {
	v, err := in.historyViewOf(ctx, query)
	p := page{template: "history", Title: "History of " + cmp.Or(v.Query.World, v.Query.User), Data: v}
	if v.Query.World == "" {
		p.Tab = "users"
	}
	return p, err
}

// historyViewOf shows the end of the history, unless the query has a start.
func (in *inspector) historyViewOf(ctx context.Context, query url.Values) (historyView, error) {
	q, err := historyQueryOf(query)
	after, afterErr := placeIn(query, "after")
	before, beforeErr := placeIn(query, "before")
	v := historyView{worldTabs: worldTabs{q.World, "history"}, Query: q}
	if err := cmp.Or(err, afterErr, beforeErr); err != nil {
		return v, err
	}
	newest := time.Now()
	if q.World != "" {
		v.Recorded, err = in.recordedSpan(ctx, q.World)
		if v.Recorded == nil {
			return v, err
		}
		newest = v.Recorded.To
	}
	if !q.To.IsZero() && q.To.Before(newest) {
		newest = q.To
	}

	var p entryPage
	reader := historyReader{in.rt.History(), q}
	if after != nil || before == nil && !q.From.IsZero() {
		p, err = reader.pageFrom(ctx, after)
	} else {
		p, err = reader.pageUntil(ctx, before, newest)
	}
	if err != nil {
		return v, err
	}
	for i, entry := range p.entries {
		row := in.entryRowOf(entry.Entry)
		row.NewDay = i == 0 || entry.Time.Format(time.DateOnly) != p.entries[i-1].Time.Format(time.DateOnly)
		v.Rows = append(v.Rows, row)
	}
	v.Pager = historyPagerOf(p, query)
	if in.options.ShowData && q.World != "" {
		v.Incident = incidentLink(q, p)
	}
	return v, nil
}

func (in *inspector) recordedSpan(ctx context.Context, world string) (*history.Span, error) {
	for span, err := range in.rt.History().Worlds(ctx, world) {
		if err != nil {
			return nil, err
		}
		return &span, nil
	}
	return nil, nil
}

func historyPagerOf(p entryPage, query url.Values) (links historyPager) {
	if p.earlier != nil {
		links.Earlier = changed(query, "after", "", "before", p.earlier.String())
	}
	if p.later != nil {
		links.Later = changed(query, "before", "", "after", p.later.String())
	}
	if p.later != nil || query.Get("to") != "" {
		links.Latest = changed(query, "before", "", "after", "", "from", "", "to", "")
	}
	return links
}

var kindTones = map[history.Kind]tone{
	history.Panic: bad, history.Crash: bad, history.Rollback: bad, history.Gap: busy, history.Drop: busy, history.Returned: busy,
	history.Join: good, history.Reconnect: good, history.Arrival: good, history.Open: good,
}

func (in *inspector) entryRowOf(e history.Entry) entryRow {
	row := entryRow{
		Time: e.Time, World: e.World, User: e.User, Name: e.Name, Tick: e.Tick, Error: e.Error, Detail: e.Detail, Stack: e.Stack, Undone: e.Undone,
		Kind: condition{Label: string(e.Kind), Tone: cmp.Or(kindTones[e.Kind], idle)},
	}
	switch {
	case in.options.ShowData:
		row.Arguments, row.Reply = linePayload(e.Arguments), linePayload(e.Reply)
		if e.Kind == history.Panic {
			row.Incident = href("view", "incident", "name", e.World, "panic", exactTime(e.Time))
		}
	case e.Error != "" && e.Kind != history.Panic:
		row.Error = hiddenError
	}
	return row
}
