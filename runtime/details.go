package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

// Page is up to 50 items of a list that has Total. Next is the place of the page that follows, and is empty on the last. A place
// stays right while items come and go.
type Page[T any] struct {
	Items []T
	Total int
	Next  string
}

// Excerpt is a value as JSON, for people to look at. JSON is nil if the value is too large for that: a row or a command over 16 KiB.
type Excerpt struct {
	JSON  json.RawMessage
	Bytes int // as it is saved
}

// DetailsQuery says where the lists of [Details] begin: each at the Next of an earlier page, or at its start. With a User, only that
// user's seat is listed.
type DetailsQuery struct {
	Seats, Outbox, Alarms string
	User                  string
}

// Details is what goes on in a world, for people to look at.
type Details struct {
	// Components have their Tables, and no State.
	Components []ComponentInfo
	Seats      Page[SeatInfo]
	// Connected counts the seats whose players are connected, and Watching the players who have a view open.
	Connected, Watching int
	// Outbox holds the letters that no receiver has confirmed, the oldest first. Alarms has the earliest first.
	Outbox, Alarms Page[WaitingCommand]
}

// SeatInfo describes a seat and its player.
type SeatInfo struct {
	User string
	// Connected is false for a player who has dropped, or has not come back since the world resumed.
	Bot, Connected bool
	// GraceLeft is for how much more of the world's time the seat is held for a player who is not connected.
	GraceLeft   time.Duration
	TravelingTo string
	// Views counts the player's open streams of patches, and Subscriptions those of events.
	Views, Subscriptions int
}

// WaitingCommand is a letter, an alarm, or a command in an inbox.
type WaitingCommand struct {
	Name      string
	Arguments Excerpt
	// From is the world that has sent a command in an inbox, and is empty for the host.
	From string
	// To is the receiver of a letter: a user with ToPlayer, and otherwise a world.
	To       string
	ToPlayer bool
	// ParkedAt is since when the receiver of a letter is known to be missing, or zero.
	ParkedAt time.Time
	// Due is when an alarm runs next, and Failures how often in a row it has failed.
	Due      time.Time
	Failures int
	// Reason says why a letter is on its way back, or why an alarm keeps failing.
	Reason string
}

// Details lists the tables, seats, outbox and alarms of a running world. It does not wake the world, and its error matches
// saveload.ErrNotFound if that is not running. It counts toward Limits.Commands.
func (w *World) Details(ctx context.Context, query DetailsQuery) (Details, error) {
	q, err := query.parse()
	if err != nil {
		return Details{}, err
	}
	d, err := askWorld(ctx, w, &messages.Look{Query: q})
	return detailsOf(d), err
}

// StoredDetails lists the outbox and the alarms in a kept checkpoint, or in the newest for revision 0. It reads only the store.
func (rt *Runtime) StoredDetails(ctx context.Context, name string, revision uint64, query DetailsQuery) (Details, error) {
	q, err := query.parse()
	if err != nil {
		return Details{}, err
	}
	return readStored(ctx, rt, name, revision, func(_ *chain.Snapshot, outline *driver.Outline) (Details, error) {
		return detailsOf(outline.Details(q)), nil
	})
}

const bookmarkFormat = "%d.%d"

func (query DetailsQuery) parse() (driver.DetailsQuery, error) {
	q := driver.DetailsQuery{User: query.User}
	parse := func(text string, into *driver.Bookmark) error {
		_, err := fmt.Sscanf(cmp.Or(text, "0.0"), bookmarkFormat, &into.Due, &into.Number)
		return invalidUnless(err == nil, "%.64q is not the place of a page", text)
	}
	err := cmp.Or(parse(query.Seats, &q.Seats), parse(query.Outbox, &q.Outbox), parse(query.Alarms, &q.Alarms))
	return q, err
}

func detailsOf(d driver.Details) Details {
	details := Details{
		Connected: d.Connected, Watching: d.Watching, Outbox: pageOf(d.Outbox, waitingCommandOf), Alarms: pageOf(d.Alarms, waitingCommandOf),
		Seats: pageOf(d.Seats, func(seat driver.SeatDetails) SeatInfo { return SeatInfo(seat) }),
	}
	for _, c := range d.Components {
		component := ComponentInfo{Name: c.Name, Version: c.Version, Active: c.Active}
		for _, table := range d.Tables {
			if table.Component == c.Name {
				component.Tables = append(component.Tables, TableInfo{Field: table.Field, Rows: table.Rows})
			}
		}
		details.Components = append(details.Components, component)
	}
	return details
}

func pageOf[From, To any](list driver.List[From], convert func(From) To) Page[To] {
	page := Page[To]{Total: list.Total}
	for _, item := range list.Items {
		page.Items = append(page.Items, convert(item))
	}
	if list.Next != (driver.Bookmark{}) {
		page.Next = fmt.Sprintf(bookmarkFormat, list.Next.Due, list.Next.Number)
	}
	return page
}

func waitingCommandOf(p driver.Pending) WaitingCommand {
	command := WaitingCommand{Name: p.Command, Arguments: excerptOf(p.Arguments), To: p.To, ToPlayer: p.ToPlayer, Failures: p.Failures, Reason: p.Failure}
	if p.Due != 0 {
		command.Due = p.Due.Time()
	}
	if p.Parked != 0 {
		command.ParkedAt = p.Parked.Time()
	}
	return command
}

func excerptOf(e driver.Excerpt) Excerpt {
	excerpt := Excerpt{Bytes: e.Bytes}
	if e.Data != nil {
		excerpt.JSON, _ = codec.ToJSON(e.Data) // the codec has written it
	}
	return excerpt
}
