package inspect

import (
	"context"
	"fmt"
	"maps"
	"net/url"

	"github.com/greenroom/greenroom/saveload"
)

type slotsView struct {
	User, Prefix string
	Rows         []saveload.Listing
	Pager        pager
}

func (in *inspector) slots(ctx context.Context, query url.Values) (page, error) {
	v := slotsView{User: query.Get("user"), Prefix: query.Get("prefix")}
	list := saveload.Query{User: v.User, AllUsers: v.User == "", Prefix: v.Prefix, Limit: pageRows + 1}
	first := url.Values{"view": {"slots"}, "user": {v.User}, "prefix": {v.Prefix}}
	if query.Has("afterName") {
		list.After = &saveload.Slot{User: query.Get("afterUser"), Name: query.Get("afterName")}
		v.Pager.First = "?" + first.Encode()
	}
	var err error
	v.Rows, err = saveload.List(ctx, in.rt.Saves(), list)
	if err != nil {
		return page{}, err
	}
	if len(v.Rows) > pageRows {
		v.Rows = v.Rows[:pageRows]
		next := maps.Clone(first)
		next.Set("afterUser", v.Rows[pageRows-1].Slot.User)
		next.Set("afterName", v.Rows[pageRows-1].Slot.Name)
		v.Pager.Next = "?" + next.Encode()
	}
	return page{template: "slots", Title: "Slots", Tab: "slots", Data: v}, nil
}

type slotView struct {
	Slot    saveload.Slot
	History []saveload.Info
	Shown   saveload.Info
	Payload payload
}

func (in *inspector) slot(ctx context.Context, query url.Values) (_ page, err error) {
	v := slotView{Slot: saveload.Slot{User: query.Get("user"), Name: query.Get("name")}}
	v.History, err = saveload.History(ctx, in.rt.Saves(), v.Slot)
	if err != nil {
		return page{}, err
	}
	v.Shown, err = pick(v.History, query)
	if err != nil {
		return page{}, err
	}
	v.Payload = in.read(ctx, v.Slot, v.Shown)
	return page{template: "slot", Title: v.Slot.String(), Tab: "slots", Data: v}, nil
}

// read reports a failure in place of the payload, since the history beside a damaged revision is how to get past it.
func (in *inspector) read(ctx context.Context, slot saveload.Slot, info saveload.Info) payload {
	if !in.options.ShowData {
		return hidden
	}
	if info.Size > maxReadBytes {
		return payload{Note: fmt.Sprintf("Payloads over %s are not read. Use greenroom saves get.", size(maxReadBytes))}
	}
	data, _, err := saveload.Read(ctx, in.rt.Saves(), slot, saveload.AtRevision(info.Revision))
	if err != nil {
		return payload{Note: err.Error()}
	}
	return payloadOf(data, info)
}

// pick returns the revision that the query names, or else the newest.
func pick(kept []saveload.Info, query url.Values) (saveload.Info, error) {
	revision, err := number(query, "revision", 64)
	if err != nil {
		return saveload.Info{}, err
	}
	for _, info := range kept {
		if revision == 0 || info.Revision == revision {
			return info, nil
		}
	}
	return saveload.Info{}, fmt.Errorf("%w: revision %d is not among those that are kept", saveload.ErrNotFound, revision)
}
