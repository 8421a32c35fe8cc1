package actors

import (
	"github.com/greenroom/greenroom/messages"
)

const maxBacklog = 1024

// backlogs holds the events for each player who has just joined or arrived, and whose handle may yet subscribe.
type backlogs map[string]*backlog

type backlog struct {
	events []messages.Event // the newest
	missed int
}

func (all *backlogs) start(user string) {
	if *all == nil {
		*all = backlogs{}
	}
	(*all)[user] = new(backlog)
}

// note keeps an event for one user, or with no user for all.
func (all *backlogs) note(user string, event messages.Event) {
	for newcomer, b := range *all {
		if user != "" && user != newcomer {
			continue
		}
		if len(b.events) == maxBacklog {
			b.events = b.events[1:]
			b.missed++
		}
		b.events = append(b.events, event)
	}
}
