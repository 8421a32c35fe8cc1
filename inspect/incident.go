package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/saveload"
)

// incidentTimeout bounds an export, which reads much more than a page does.
const incidentTimeout = time.Minute

var errDataHidden = errors.New("an incident holds the world's state, which the host can allow with inspect.Options.ShowData")

// incidentLink returns the link that downloads the span which was asked for, or else that of the page.
func incidentLink(q history.Query, p entryPage) string {
	if len(p.entries) == 0 {
		return ""
	}
	from, to := cmp.Or(q.From, p.entries[0].Time), cmp.Or(q.To, p.entries[len(p.entries)-1].Time)
	return href("view", "incident", "name", q.World, "from", exactTime(from), "to", exactTime(to))
}

// incident is a file for package replay. It is made whole before any of it is sent, so that a failure is a page and not half a file.
func (in *inspector) incident(ctx context.Context, query url.Values) (page, error) {
	if !in.options.ShowData {
		return page{}, errDataHidden
	}
	q, err := historyQueryOf(query)
	panicked, panicErr := moment(query, "panic")
	if q.World == "" {
		err = fmt.Errorf("%w: an incident needs the name of a world", saveload.ErrInvalid)
	}
	if err := cmp.Or(err, panicErr); err != nil {
		return page{}, err
	}
	var file bytes.Buffer
	if panicked.IsZero() {
		err = in.rt.History().Export(ctx, &file, q.World, q.From, q.To)
	} else {
		err = in.exportPanic(ctx, &file, q.World, panicked)
	}
	stamp := cmp.Or(panicked, q.To, time.Now()).UTC().Format("20060102-150405")
	return page{download: &download{name: url.PathEscape(q.World) + "-" + stamp + ".incident", content: file.Bytes()}}, err
}

func (in *inspector) exportPanic(ctx context.Context, file *bytes.Buffer, world string, at time.Time) error {
	for incident, err := range in.rt.History().Panics(ctx, history.Query{World: world, From: at, To: at}) {
		if err != nil {
			return err
		}
		return incident.Export(ctx, file)
	}
	return fmt.Errorf("a panic of the world %q at %s is %w in its recording", world, instant(at), saveload.ErrNotFound)
}
