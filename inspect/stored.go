package inspect

import (
	"context"
	"net/url"

	"github.com/greenroom/greenroom/saveload"
)

type storedView struct {
	Prefix string
	Rows   []saveload.Listing
	Pager  pager
}

func (in *inspector) stored(ctx context.Context, query url.Values) (page, error) {
	v := storedView{Prefix: query.Get("prefix")}
	at, err := pageNumber(query)
	if err != nil {
		return page{}, err
	}
	skip, more := (at-1)*pageRows, false
	for listing, err := range in.rt.StoredWorlds(ctx, v.Prefix) {
		if err != nil {
			return page{}, err
		}
		if more = len(v.Rows) == pageRows; more {
			break
		}
		skip--
		if skip < 0 {
			v.Rows = append(v.Rows, listing)
		}
	}
	v.Pager = numbered(query, at, more)
	return page{template: "stored", Title: "Stored worlds", Tab: "stored", Data: v}, nil
}

type checkpointView struct {
	Name     string
	Info     saveload.Info
	Contents contents
	States   []payload // one for each component
}

func (in *inspector) checkpoint(ctx context.Context, query url.Values) (page, error) {
	v := checkpointView{Name: query.Get("name")}
	revisions, err := in.rt.Revisions(ctx, v.Name)
	if err != nil {
		return page{}, err
	}
	v.Info, err = pick(revisions, query)
	if err != nil {
		return page{}, err
	}
	stored, err := in.rt.StoredContents(ctx, v.Name, v.Info.Revision)
	if err != nil {
		return page{}, err
	}
	v.Contents = shorten(stored)
	for _, component := range stored.Components {
		state := hidden
		if in.options.ShowData {
			state = jsonPayload(component.State)
		}
		v.States = append(v.States, state)
	}
	return page{template: "checkpoint", Title: v.Name, Tab: "stored", Data: v}, nil
}
