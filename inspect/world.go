package inspect

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// worldTabs leads to the pages about one world.
type worldTabs struct{ Name, Current string }

type worldView struct {
	worldTabs
	Condition condition
	Troubles  []condition
	Status    *runtime.Status // nil unless the world is open here
	Timeline  []stage

	Details    detailsView
	DetailsErr error

	// Holder is the runtime that has the claim on a world that is not open here, and Node the address of the node where it belongs.
	Holder, Node string

	Revisions    []saveload.Info
	RevisionsErr error
}

func (in *inspector) world(ctx context.Context, query url.Values) (page, error) {
	v := worldView{worldTabs: worldTabs{query.Get("name"), "world"}}
	w, err := in.lookUp(ctx, v.Name)
	switch {
	case err != nil:
	case w == nil:
		err = in.describeStored(ctx, &v)
	default:
		err = in.describeOpen(ctx, &v, w, query)
	}
	return page{template: "world", Title: v.Name, Live: true, Data: v}, err
}

func (in *inspector) describeOpen(ctx context.Context, v *worldView, w *openWorld, query url.Values) error {
	v.Status, v.Timeline = &w.status, timelineOf(w.status.Timeline, time.Now())
	v.Condition, v.Troubles = conditionOf(v.Status), troublesOf(v.Status)
	details, err := ask(ctx, in, w, (*runtime.World).Details, detailsQueryOf(query))
	if errors.Is(err, saveload.ErrInvalid) {
		return err
	}
	v.Details, v.DetailsErr = in.detailsViewOf(details, query), err

	ctx, cancel := context.WithTimeout(ctx, in.partTimeout)
	defer cancel()
	v.Revisions, err = in.rt.Revisions(ctx, v.Name)
	if !errors.Is(err, saveload.ErrNotFound) {
		v.RevisionsErr = err
	}
	return nil
}

func (in *inspector) describeStored(ctx context.Context, v *worldView) (err error) {
	v.Condition, v.DetailsErr = condition{Label: "Not open here", Tone: idle}, errNotOpen
	if in.options.Cluster != nil {
		v.Node = in.options.Cluster.Locate(v.Name)
	}
	v.Revisions, err = in.rt.Revisions(ctx, v.Name)
	if errors.Is(err, saveload.ErrNotFound) && v.Node != "" {
		return nil // it may be open on its node, and not have been saved yet
	}
	if err != nil {
		return err
	}
	for listing, err := range in.rt.StoredWorlds(ctx, v.Name) {
		if listing.Slot.Name == v.Name { // of the names that begin with it, it is the first
			v.Holder, _, _ = strings.Cut(listing.Holder, " ")
		}
		return err
	}
	return nil
}
