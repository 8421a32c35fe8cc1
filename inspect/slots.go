package inspect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/greenroom/greenroom/saveload"
)

type slotsView struct {
	listView
	User string // whose slots these are, or empty for everyone's
}

func (in *inspector) slots(ctx context.Context, query url.Values) (_ page, err error) {
	v, s := slotsView{User: query.Get("user")}, searchOf(query, "slots")
	exact := saveload.Query{User: v.User, Prefix: s.Typed}
	if v.User == "" {
		exact.User, exact.Prefix, _ = strings.Cut(s.Typed, "/")
	}
	v.listView, err = in.listPage(query, s, storedList{
		all: in.listSlots(ctx, saveload.Query{User: v.User, AllUsers: v.User == ""}), exact: in.listSlots(ctx, exact),
		nameOf: func(s saveload.Slot) string { return s.User + "/" + s.Name },
	})
	return page{template: "slots", Title: "Slots", Data: v}, err
}

func (in *inspector) listSlots(ctx context.Context, query saveload.Query) listings {
	return func(yield func(saveload.Listing, error) bool) {
		for query.Limit = 1000; ; {
			found, err := saveload.List(ctx, in.rt.Saves(), query)
			if err != nil {
				yield(saveload.Listing{}, err)
				return
			}
			for _, listing := range found {
				if !yield(listing, nil) {
					return
				}
			}
			if len(found) < query.Limit {
				return
			}
			query.After = &found[len(found)-1].Slot
		}
	}
}

type slotView struct {
	Slot    saveload.Slot
	History []saveload.Info
	Shown   saveload.Info
	// Replaced is the revision that was asked for, if that is no longer kept.
	Replaced uint64
	Payload  payload
}

func (in *inspector) slot(ctx context.Context, query url.Values) (page, error) {
	v := slotView{Slot: saveload.Slot{User: query.Get("user"), Name: query.Get("name")}}
	asked, err := number(query, "revision", 64)
	if err != nil {
		return page{}, err
	}
	v.History, err = saveload.History(ctx, in.rt.Saves(), v.Slot)
	if err != nil {
		return page{}, err
	}
	v.Shown, err = nearestKept(v.History, asked)
	if err != nil {
		return page{}, err
	}
	v.Payload, v.Shown = in.read(ctx, v.Slot, v.Shown)
	if asked != v.Shown.Revision {
		v.Replaced = asked
	}
	return page{template: "slot", Title: v.Slot.String(), Data: v}, nil
}

// read returns the payload of a revision, or of the newest if that one has just been dropped. It reports a failure in place of the
// payload, since the history beside a damaged revision is how to get past it.
func (in *inspector) read(ctx context.Context, slot saveload.Slot, wanted saveload.Info) (payload, saveload.Info) {
	if !in.options.ShowData {
		return hidden, wanted
	}
	if wanted.Size > maxReadBytes {
		return payload{Note: fmt.Sprintf("Payloads over %s are not read. Use greenroom saves get.", size(maxReadBytes))}, wanted
	}
	data, info, err := saveload.Read(ctx, in.rt.Saves(), slot, saveload.AtRevision(wanted.Revision))
	if errors.Is(err, saveload.ErrNotFound) {
		data, info, err = saveload.Read(ctx, in.rt.Saves(), slot)
	}
	if err != nil {
		return payload{Note: explain(err).Error()}, wanted
	}
	return payloadOf(data, info), info
}
