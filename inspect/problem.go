package inspect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/greenroom/greenroom/saveload"
)

type problemView struct {
	Err   error
	Links []link // lead on from here
}

type link struct{ Text, Href string }

// problem is the page for an error. If the error may be temporary, the page keeps refreshing.
func problem(err error, query url.Values) page {
	p := page{template: "problem", Data: problemView{Err: explain(err), Links: waysOn(query)}}
	switch {
	case errors.Is(err, errDataHidden):
		p.status, p.Title = http.StatusForbidden, "Not allowed"
	case errors.Is(err, saveload.ErrInvalid), errors.Is(err, saveload.ErrTooLarge):
		p.status, p.Title = http.StatusBadRequest, "Not understood"
	case errors.Is(err, saveload.ErrNotFound):
		p.status, p.Title, p.Live = http.StatusNotFound, "Not found", true
	case unreadable(err):
		p.status, p.Title = http.StatusInternalServerError, "Cannot be read"
	default:
		p.status, p.Title, p.Live = http.StatusServiceUnavailable, "Not available", true
	}
	p.Live = p.Live && query.Get("view") != "incident" // each refresh would export it again
	return p
}

// unreadable reports whether the store has answered with something that is damaged, or too new for this program.
func unreadable(err error) bool {
	return errors.Is(err, saveload.ErrCorrupt) || errors.Is(err, saveload.ErrTooNew)
}

// explain names what a timeout has waited for. A world that does not answer has an error of its own.
func explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the store has not answered in time: %w", err)
	}
	return err
}

func waysOn(query url.Values) (links []link) {
	view, name, user := query.Get("view"), query.Get("name"), query.Get("user")
	switch {
	case view == "slot":
		if query.Has("revision") {
			links = append(links, link{"The slot's newest revision", href("view", "slot", "user", user, "name", name)})
		}
		links = append(links, link{"Search the slots for this name", href("view", "slots", "q", user+"/"+name)})
	case view == "history" && name == "" && user != "":
		links = append(links, link{"The user's page", href("view", "user", "name", user)})
	case name == "":
	case view == "history" || view == "incident":
		links = append(links, link{"The world's latest history", href("view", "history", "name", name)}, link{"The world's page", href("view", "world", "name", name)})
	case view == "user":
		links = append(links, link{"Search the users for this name", href("view", "users", "q", name)})
	default:
		if view != "world" {
			links = append(links, link{"The world's page", href("view", "world", "name", name)})
		}
		links = append(links, link{"Search the stored worlds for this name", href("view", "stored", "q", name)})
	}
	return append(links, link{"All open worlds", href("view", "worlds")})
}
