package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/world/chain"
)

// Capture is a world at one instant, or as much of it as a checkpoint needs. It shares nothing that the world will change, so
// another goroutine can encode it.
type Capture struct {
	// Checkpoint has only the fields of the header.
	Checkpoint Checkpoint
	Profiles   map[string]Profile // of the present players, private ones apart
	NextAlarm  Instant

	components   []capturedComponent
	profileParts []placement
	rows, view   *selection
}

// capturedComponent is a component that lives in the world's checkpoint.
type capturedComponent struct {
	*componentRecord // what the store will hold; Finish completes it for a snapshot
	part             *part
	tables           []*trackedTable  // of a live component
	before           *componentRecord // what the store holds, or nil
}

// placement says where a part belongs in a profile.
type placement struct {
	part *part
	into map[string]Saved
}

// Captured shows a test a component that is being saved.
type Captured struct {
	World, Component string
	Value            any
}

// Capture takes the world's state. It is the only part of a checkpoint that holds the world up. It tells plan how much has
// changed, and takes what plan wants. If the checkpoint fails before its rows are encoded, the next must want everything.
func (w *World) Capture(plan func(chain.Estimate) chain.Want) (c *Capture, outcome Outcome) {
	defer catchPanic(&outcome)
	c = &Capture{Checkpoint: w.header(), NextAlarm: w.NextAlarm()}
	if w.clockMoved && !w.dirty {
		outcome.Err = c.takeClock(w, plan(chain.Estimate{Total: w.size()}))
	} else {
		outcome.Err = c.takeWorld(w, plan)
	}
	if outcome.Err == nil {
		w.dirty, w.clockMoved = false, false
	}
	if w.host.Observe != nil {
		w.host.Observe(Played{World: w})
	}
	return c, outcome
}

func (c *Capture) takeWorld(w *World, plan func(chain.Estimate) chain.Want) error {
	err := c.takeComponents(w)
	if err == nil {
		c.takeRows(w, plan)
	}
	return err
}

// takeClock is for a world in which nothing but the clock has changed. If a delta will do, no component of the world is
// encoded.
func (c *Capture) takeClock(w *World, want chain.Want) error {
	if want != chain.Changes {
		return c.takeWorld(w, func(chain.Estimate) chain.Want { return want })
	}
	c.rows = &selection{}
	return c.takeProfiles(w)
}

// header returns the world's checkpoint without its collections.
func (w *World) header() Checkpoint {
	c, loaded := *w.stored, w.setup.Experience
	if loaded != nil {
		c.Experience, c.URL, c.Features = loaded.Choice.Experience, loaded.Choice.URL.String(), loaded.Overrides
	}
	c.Random, _ = w.source.MarshalBinary() // it cannot fail
	c.Mail.Outbox, c.Mail.Received, c.Private = nil, nil, nil
	return c
}

// eachSet visits the components of every holder in the checkpoint, in an order that follows from the state alone.
func (w *World) eachSet(visit func(Holder, *set) error) error {
	if err := visit(Holder{}, &w.components); err != nil {
		return err
	}
	for _, p := range w.seats {
		err := visit(Holder{ScopePawn, p.User()}, &p.pawn)
		if err == nil && p.present && p.private {
			err = visit(Holder{ScopePlayer, p.User()}, &p.profile)
		}
		if err != nil {
			return fmt.Errorf("player %q: %w", p.User(), err)
		}
	}
	for _, user := range sortedKeys(w.stored.Private) {
		if w.Player(user) == nil {
			if err := visit(Holder{ScopePlayer, user}, &set{dormant: w.stored.Private[user].Components}); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeComponents encodes the fields of every component, which is the only way to learn whether they have changed.
func (c *Capture) takeComponents(w *World) error {
	err := w.eachSet(func(holder Holder, s *set) error {
		for _, live := range s.live {
			p, err := live.capture(w)
			if err != nil {
				return err
			}
			record := &componentRecord{place: Place{Holder: holder, Component: live.kind.Name}, generation: live.generation, print: p.saved.print}
			c.components = append(c.components, capturedComponent{componentRecord: record, part: p, tables: live.tables})
		}
		for _, name := range sortedKeys(s.dormant) {
			saved := s.dormant[name]
			c.components = append(c.components, capturedComponent{componentRecord: recordOf(holder, name, saved), part: &part{saved: saved}})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.takeProfiles(w)
}

func (c *Capture) takeProfiles(w *World) error {
	for _, p := range w.players {
		if p.private {
			continue
		}
		if err := c.takeProfile(p); err != nil {
			return err
		}
	}
	return nil
}

func (c *Capture) takeProfile(p *Player) error {
	components := make(map[string]Saved, len(p.profile.live)+len(p.profile.dormant))
	maps.Copy(components, p.profile.dormant)
	for _, live := range p.profile.live {
		encoded, err := live.capture(p.world)
		if err != nil {
			return fmt.Errorf("player %q: %w", p.User(), err)
		}
		c.profileParts = append(c.profileParts, placement{part: encoded, into: components})
	}
	setIn(&c.Profiles, p.User(), p.profileWith(components))
	return nil
}

// takeRows selects the rows to write, and then counts all changes so far as captured.
func (c *Capture) takeRows(w *World, plan func(chain.Estimate) chain.Want) {
	w.records.replaceComponents(c.components)
	seats, private := w.seatRows(), w.privateRows()
	changes := w.records.changedRows(seats, private, w.stored.Mail.Outbox)
	want := plan(c.estimate(w, changes))
	if want != chain.Everything {
		changes.timers = takeChanges(&w.timers.changes, w.timers.find)
		changes.replies = takeChanges(&w.replies.changes, w.replies.find)
		changes.received = takeChanges(&w.receivedChanges, func(origin uint64) (ReceivedRow, bool) {
			return ReceivedRow{Origin: origin, Number: w.stored.Mail.Received[origin]}, true
		})
		changes.selectChanged(c.components)
		c.rows = changes
	}
	if want != chain.Changes {
		all := &selection{}
		all.seats.put, all.private.put, all.timers.put = seats, private, w.timers.list()
		all.replies.put, all.outbox.put = slices.Clone(w.replies.list), slices.Clone(w.stored.Mail.Outbox)
		for _, origin := range sortedKeys(w.stored.Mail.Received) {
			all.received.put = append(all.received.put, ReceivedRow{Origin: origin, Number: w.stored.Mail.Received[origin]})
		}
		all.selectAll(c.components, want == chain.Everything)
		if want == chain.Everything {
			c.rows = all
		} else {
			c.view = all
		}
	}
	w.timers.changes.clear()
	w.replies.changes.clear()
	w.receivedChanges.clear()
}

func (w *World) seatRows() (seats []Seat) {
	for _, p := range w.seats {
		seats = append(seats, p.seat)
	}
	return seats
}

func (w *World) privateRows() (rows []PrivateRow) {
	for _, p := range w.players {
		if p.private {
			rows = append(rows, PrivateRow{User: p.User(), Remaps: p.remaps})
		}
	}
	for _, user := range sortedKeys(w.stored.Private) {
		if w.Player(user) == nil {
			rows = append(rows, PrivateRow{User: user, Remaps: w.stored.Private[user].Remaps})
		}
	}
	return rows
}

// estimate measures the checkpoint, and tells the world's size guard what only a capture can know.
func (c *Capture) estimate(w *World, changes *selection) chain.Estimate {
	e := chain.Estimate{Total: rowOverhead * int64(len(w.seats)), Changed: rowOverhead * int64(len(changes.seats.put))}
	for _, component := range c.components {
		changed, total := component.estimate()
		e.Changed, e.Total = e.Changed+changed, e.Total+total
	}
	w.guard.captured = e.Total - w.components.tableBytes()
	for _, letter := range changes.outbox.put {
		e.Changed += letter.bytes()
	}
	e.Changed += w.timers.changes.changedBytes + w.replies.changes.changedBytes + w.receivedChanges.changedBytes
	e.Total = w.size()
	return e
}

func (c *capturedComponent) estimate() (changed, total int64) {
	fields, fieldsChanged := c.print, c.replacesAll() || c.print != c.before.print
	if c.part.snapshot != nil && c.before != nil {
		// Its bytes are not known yet, so it is taken to behave as it did last time.
		fields, fieldsChanged = c.before.print, !c.before.unchanged
	}
	total = int64(fields.size) + c.part.saved.tableBytes()
	if fieldsChanged {
		changed = total
	}
	for _, table := range c.tables {
		total += table.bytes()
		changed += table.changedBytes(c.replacesAll())
	}
	return changed, total
}

// replacesAll reports whether nothing that is stored of the component can be built on.
func (c *capturedComponent) replacesAll() bool {
	return c.before == nil || c.before.generation != c.generation
}

// Finish encodes the snapshots. It runs off the actor, before anything else reads the capture.
func (c *Capture) Finish() error {
	for _, component := range c.components {
		if component.part.snapshot != nil {
			if err := component.part.finish(); err != nil {
				return err
			}
			component.print = component.part.saved.print
		}
		component.unchanged = !component.replacesAll() && component.print == component.before.print
	}
	for _, placed := range c.profileParts {
		if err := placed.part.finish(); err != nil {
			return err
		}
		placed.into[placed.part.kind.Name] = placed.part.saved
	}
	return nil
}

// Content returns the capture for a chain to store.
func (c *Capture) Content() (chain.Content, error) {
	header, err := c.Checkpoint.Header()
	content := chain.Content{Header: header, Rows: Rows(c.rows.write)}
	if c.view != nil {
		content.View = Rows(c.view.write)
	}
	return content, err
}
