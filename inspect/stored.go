package inspect

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const maxSeatsShown = 200

func (in *inspector) stored(ctx context.Context, query url.Values) (page, error) {
	s := searchOf(query, "stored")
	v, err := in.listPage(query, s, storedList{
		all: in.rt.StoredWorlds(ctx, ""), exact: in.rt.StoredWorlds(ctx, s.Typed), nameOf: func(s saveload.Slot) string { return s.Name },
	})
	return page{template: "stored", Title: "Stored worlds", Data: v}, err
}

type checkpointView struct {
	worldTabs
	Info  saveload.Info
	Bytes int64
	// Replaced is the revision that was asked for, if that is no longer kept.
	Replaced   uint64
	Seats      []string
	MoreSeats  int
	Components []componentView
	Details    detailsView
}

type componentView struct {
	runtime.ComponentInfo
	State payload
}

func (in *inspector) componentViews(components []runtime.ComponentInfo) (views []componentView) {
	for _, component := range components {
		views = append(views, componentView{component, in.stateOf(component)})
	}
	return views
}

func (in *inspector) checkpoint(ctx context.Context, query url.Values) (page, error) {
	v := checkpointView{worldTabs: worldTabs{query.Get("name"), "checkpoint"}}
	asked, err := number(query, "revision", 64)
	if err != nil {
		return page{}, err
	}
	kept, err := in.rt.Revisions(ctx, v.Name)
	if err != nil {
		return page{}, err
	}
	nearest, err := nearestKept(kept, asked)
	if err != nil {
		return page{}, err
	}
	contents, details, err := in.readCheckpoint(ctx, v.Name, nearest.Revision, query)
	if errors.Is(err, saveload.ErrNotFound) { // the world has replaced that one too
		contents, details, err = in.readCheckpoint(ctx, v.Name, 0, query)
	}
	if err != nil {
		return page{}, err
	}
	v.Info, v.Bytes = contents.Checkpoint, contents.Bytes
	if asked != v.Info.Revision {
		v.Replaced = asked
	}
	v.Seats = contents.Players[:min(len(contents.Players), maxSeatsShown)]
	v.MoreSeats = len(contents.Players) - len(v.Seats)
	v.Components, v.Details = in.componentViews(contents.Components), in.detailsViewOf(details, query)
	return page{template: "checkpoint", Title: v.Name, Data: v}, nil
}

func (in *inspector) readCheckpoint(ctx context.Context, name string, revision uint64, query url.Values) (runtime.Contents, runtime.Details, error) {
	contents, err := in.rt.StoredContents(ctx, name, revision)
	if err != nil {
		return contents, runtime.Details{}, err
	}
	details, err := in.rt.StoredDetails(ctx, name, revision, detailsQueryOf(query))
	return contents, details, err
}

// nearestKept returns a revision, or the newest for 0. A busy world or slot drops a revision within seconds, so for one that is no
// longer kept it returns the oldest that is.
func nearestKept(kept []saveload.Info, revision uint64) (saveload.Info, error) {
	if len(kept) == 0 || revision > kept[0].Revision {
		return saveload.Info{}, fmt.Errorf("%w: revision %d has not been saved", saveload.ErrNotFound, revision)
	}
	for _, info := range kept {
		if revision == 0 || info.Revision == revision {
			return info, nil
		}
	}
	return kept[len(kept)-1], nil
}
