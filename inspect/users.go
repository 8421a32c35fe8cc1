package inspect

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

var errNotLocated = errors.New("it is not known where the user is now, because their world or its node does not answer")

func (in *inspector) users(ctx context.Context, query url.Values) (page, error) {
	s := searchOf(query, "users")
	exact := func(yield func(saveload.Listing, error) bool) {
		user, err := in.rt.StoredUser(ctx, s.Typed)
		if unreadable(err) {
			yield(saveload.Listing{Slot: saveload.Slot{User: s.Typed}, Err: err}, nil)
		} else if err != nil || user.Profile.Revision > 0 || len(user.Inbox) > 0 {
			yield(saveload.Listing{Slot: saveload.Slot{User: s.Typed}, Info: user.Profile}, err)
		}
	}
	v, err := in.listPage(query, s, storedList{all: in.rt.StoredUsers(ctx), exact: exact, nameOf: func(s saveload.Slot) string { return s.User }})
	return page{template: "users", Title: "Users", Data: v}, err
}

type userView struct {
	Name        string
	Where       runtime.Whereabouts
	Connection  *runtime.SeatInfo // nil unless their world is open here, and answers
	TravelingTo string
	WhereErr    error
	// Err says that the profile or the inbox could not be read. The page shows the rest.
	Err        error
	Profile    saveload.Info
	Components []componentView
	Earlier    *earlierProfile // nil unless a time was asked for
	Inbox      pagedList[commandRow]
	History    historyView
	HistoryErr error
}

// earlierProfile is a profile as of a time, which the page shows beside the newest.
type earlierProfile struct {
	At time.Time
	runtime.UserContents
	Components []componentView
	Err        error
}

func (in *inspector) user(ctx context.Context, query url.Values) (page, error) {
	v := userView{Name: query.Get("name")}
	at, err := pageNumber(query)
	if err != nil {
		return page{}, err
	}
	asOf, err := moment(query, "at")
	if err != nil {
		return page{}, err
	}
	stored, err := in.rt.StoredUser(ctx, v.Name)
	if err != nil && stored.Profile.Revision == 0 && !unreadable(err) {
		return page{}, err
	}
	v.Err, v.Profile, v.Components, v.TravelingTo = explain(err), stored.Profile, in.componentViews(stored.Components), stored.TravelingTo
	v.Inbox = in.inboxPage(stored.Inbox, query, at)
	if !asOf.IsZero() {
		earlier, err := in.rt.StoredUserAt(ctx, v.Name, asOf)
		v.Earlier = &earlierProfile{asOf, earlier, in.componentViews(earlier.Components), explain(err)}
	}
	// To locate a user is to read their profile again, and one report of its damage is enough.
	if err := in.locate(ctx, &v); !unreadable(err) || v.Err == nil {
		v.WhereErr = explain(err)
	}
	v.History, err = in.historyViewOf(ctx, url.Values{"view": {"history"}, "user": {v.Name}})
	v.HistoryErr = explain(err)
	return page{template: "user", Title: v.Name, Data: v}, nil
}

func (in *inspector) inboxPage(inbox []runtime.WaitingCommand, query url.Values, at int) pagedList[commandRow] {
	from := firstRow(at, len(inbox))
	list := pagedList[commandRow]{Rows: in.commandRows(inbox[from:min(from+pageRows, len(inbox))]), Total: len(inbox)}
	if len(inbox) > pageRows {
		list.Pager = numbered(query, at, len(inbox))
	}
	return list
}

func (in *inspector) locate(ctx context.Context, v *userView) (err error) {
	// The store has just given the profile, so a long wait is for the probe of a world on another node.
	part, cancel := context.WithTimeout(ctx, in.partTimeout)
	defer cancel()
	v.Where, err = in.rt.LocatePlayer(part, v.Name)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errNotLocated
	}
	if err != nil || v.Where.World == "" {
		return err
	}
	w, err := in.lookUp(ctx, v.Where.World)
	if err != nil {
		return err
	}
	// A world that is on another node, asleep or stuck says so on its own page.
	details, _ := ask(ctx, in, w, (*runtime.World).Details, runtime.DetailsQuery{User: v.Name})
	if seats := details.Seats.Items; len(seats) > 0 {
		v.Connection = &seats[0]
	}
	return nil
}
