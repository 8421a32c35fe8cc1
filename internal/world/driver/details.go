package driver

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

const (
	// PageItems is the most rows, seats, letters or alarms that one look at a world gives.
	PageItems = 50
	// maxExcerptBytes bounds the row or the command that is shown to people.
	maxExcerptBytes = 16 << 10
)

// Excerpt is a value as CBOR, for people to look at. Data is nil if the value is too large for that.
type Excerpt struct {
	Data  []byte
	Bytes int
}

// ExcerptOf shares data, which must never change.
func ExcerptOf(data []byte) Excerpt {
	if len(data) > maxExcerptBytes {
		return Excerpt{Bytes: len(data)}
	}
	return Excerpt{Data: data, Bytes: len(data)}
}

// Bookmark is an item's place in a list, which stays the same while other items come and go. The zero value is before all items.
type Bookmark struct {
	Due    time.Duration // only of an alarm
	Number uint64
}

// List is one page of a list that has Total items.
type List[T any] struct {
	Items []T
	Total int
	Next  Bookmark // zero on the last page
}

func listOf[T any](total int, items iter.Seq2[Bookmark, T]) List[T] {
	list := List[T]{Total: total}
	for place, item := range items {
		if len(list.Items) == PageItems {
			list.Next = place
			break
		}
		list.Items = append(list.Items, item)
	}
	return list
}

// DetailsQuery says where each list of [Details] begins. With a User, only that user's seat is listed.
type DetailsQuery struct {
	Seats, Outbox, Alarms Bookmark
	User                  string
}

// Details is what goes on in a world, for people to look at.
type Details struct {
	Components []Component
	Tables     []TableSize
	Seats      List[SeatDetails]
	// Connected counts the seats whose players are connected, and Watching the players who have a view open.
	Connected, Watching int
	Outbox, Alarms      List[Pending]
}

// TableSize is the size of a table in one of a world's own components.
type TableSize struct {
	Component, Field string
	Rows             int
}

// SeatDetails says how a seat's player is connected. The driver leaves Views and Subscriptions to its caller.
type SeatDetails struct {
	User                 string
	Bot, Connected       bool
	GraceLeft            time.Duration
	TravelingTo          string
	Views, Subscriptions int
}

// Pending is a letter or an alarm.
type Pending struct {
	Command   string
	Arguments Excerpt
	To        string
	ToPlayer  bool
	Due       Instant
	Parked    Instant
	Failures  int
	Failure   string // why a letter is on its way back, or why an alarm keeps failing
}

// Details runs no game code, and changes nothing.
func (w *World) Details(q DetailsQuery) Details {
	d := Details{Components: w.Describe(), Outbox: listLetters(w.stored.Mail.Outbox, q.Outbox)}
	for _, c := range w.components.live {
		for _, table := range c.tables {
			d.Tables = append(d.Tables, TableSize{Component: c.kind.Name, Field: table.name(), Rows: table.Table.Len()})
		}
	}
	for _, p := range w.players {
		if p.Connected() {
			d.Connected++
		}
	}
	d.Seats = listOf(len(w.seats), func(yield func(Bookmark, SeatDetails) bool) {
		for _, p := range w.seats {
			wanted := p.seat.Number >= q.Seats.Number && (q.User == "" || q.User == p.User())
			if wanted && !yield(Bookmark{Number: p.seat.Number}, p.details()) {
				return
			}
		}
	})
	if alarms := w.timers.alarms; alarms != nil {
		d.Alarms = listOf(alarms.Len(), func(yield func(Bookmark, Pending) bool) {
			alarms.AscendGreaterOrEqual(Timer{Due: q.Alarms.Due, ID: q.Alarms.Number}, func(alarm Timer) bool {
				return yield(describeAlarm(alarm, w.failingAlarms[alarm.ID]))
			})
		})
	}
	return d
}

func (p *Player) details() SeatDetails {
	d := SeatDetails{User: p.User(), Bot: p.Bot(), Connected: p.Connected(), TravelingTo: p.books.Journey.To}
	if p.seat.Expires != 0 {
		d.GraceLeft = max(0, p.seat.Expires-p.world.stored.Time)
	}
	return d
}

// Details lists a stored world's outbox and alarms.
func (c *Checkpoint) Details(q DetailsQuery) Details {
	alarms := slices.DeleteFunc(slices.Clone(c.Timers), func(timer Timer) bool { return !timer.IsAlarm })
	slices.SortFunc(alarms, byDue)
	first, _ := slices.BinarySearchFunc(alarms, Timer{Due: q.Alarms.Due, ID: q.Alarms.Number}, byDue)
	return Details{
		Outbox: listLetters(c.Mail.Outbox, q.Outbox),
		Alarms: listOf(len(alarms), func(yield func(Bookmark, Pending) bool) {
			for _, alarm := range alarms[first:] {
				if !yield(describeAlarm(alarm, nil)) {
					return
				}
			}
		}),
	}
}

func describeAlarm(alarm Timer, failure error) (Bookmark, Pending) {
	pending := Pending{Command: alarm.Command.Name, Arguments: ExcerptOf(alarm.Command.Data), Due: Instant(alarm.Due), Failures: alarm.Failures}
	if failure != nil {
		pending.Failure = failure.Error()
	}
	return Bookmark{Due: alarm.Due, Number: alarm.ID}, pending
}

func listLetters(outbox []Letter, from Bookmark) List[Pending] {
	first, _ := slices.BinarySearchFunc(outbox, from.Number, func(l Letter, number uint64) int { return cmp.Compare(l.Number, number) })
	return listOf(len(outbox), func(yield func(Bookmark, Pending) bool) {
		for _, l := range outbox[first:] {
			pending := Pending{Command: l.Command.Name, Arguments: ExcerptOf(l.Command.Data), To: l.To, ToPlayer: l.ToPlayer, Parked: Instant(l.Parked)}
			if l.Returned != nil {
				pending.Failure = l.Returned.Text
			}
			if !yield(Bookmark{Number: l.Number}, pending) {
				return
			}
		}
	})
}
