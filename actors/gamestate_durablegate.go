package actors

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/checkpointing"
	"github.com/greenroom/greenroom/messages"
)

// durableGate holds something back until the state from which it came is durable. Its zero value is open. Its owner looks at it
// at the end of each turn.
type durableGate struct{ wait *durableWait }

type durableWait uint8

const (
	waitSaving durableWait = iota // a checkpoint that holds the state is due or in flight
	waitFailed                    // no such checkpoint is known to be under way
	waitSaved
)

func (g *durableGate) isOpen() bool { return g.wait == nil }
func (g *durableGate) abandon()     { g.wait = nil }

// shut waits for the world's present state. A world that has stopped serving takes its last checkpoint unasked.
func (g *durableGate) shut(s *gameState) {
	wait := new(waitFailed)
	g.wait = wait
	if !s.phase.Serves() {
		return
	}
	*wait = waitSaving
	s.saver.await(func(_ uint64, err error) {
		*wait = waitSaved
		if err != nil {
			*wait = waitFailed
		}
	})
}

// opens reports whether the gate was shut and is open now. After a failure it asks again only once the checkpointer's own
// retries have succeeded, since asking would cut their pauses short.
func (g *durableGate) opens(s *gameState) bool {
	if g.wait == nil {
		return false
	}
	if *g.wait == waitFailed && s.phase.Serves() && s.activity.SaveErr == nil {
		g.shut(s)
	}
	if *g.wait == waitSaved || s.phase.SavesLast() && s.saver.schedule.State() == checkpointing.Idle {
		g.wait = nil
	}
	return g.wait == nil
}

// maxHeldEvents bounds the events that wait for one checkpoint. Past it the older half is dropped, and counted as missed.
const maxHeldEvents = 16384

// heldEvents keeps what a world has to tell its subscribers until it is durable.
type heldEvents struct {
	gate         durableGate
	saving, next []delivery // behind the gate, and since it was shut
}

// delivery is for those who were subscribed when it was made. It is an event, a count of dropped ones, or their end.
type delivery struct {
	to      []*eventStream
	event   messages.Event
	dropped int
	end     error
}

func (d delivery) isEvent() bool { return d.end == nil && d.dropped == 0 }

func (d delivery) carryOut() {
	for _, stream := range d.to {
		switch {
		case d.end != nil:
			stream.End(d.end)
		case d.dropped > 0:
			stream.Skip(d.dropped)
		default:
			stream.Push(d.event)
		}
	}
}

// add copies d.to, unless the last delivery has the same subscribers.
func (h *heldEvents) add(d delivery) {
	if len(d.to) == 0 {
		return
	}
	if last := len(h.next) - 1; last >= 0 && slices.Equal(h.next[last].to, d.to) {
		d.to = h.next[last].to
	} else {
		d.to = slices.Clone(d.to)
	}
	if len(h.next) >= maxHeldEvents {
		h.dropOlderHalf()
	}
	h.next = append(h.next, d)
}

// dropOlderHalf leaves one count for each subscriber in place of its events. It ends the streams that were to end.
func (h *heldEvents) dropOlderHalf() {
	var counts []delivery
	places := map[*eventStream]int{}
	older, newer := h.next[:len(h.next)/2], h.next[len(h.next)/2:]
	for _, d := range older {
		for _, stream := range d.to {
			if d.end != nil {
				stream.End(d.end)
			}
			if _, known := places[stream]; !known {
				places[stream], counts = len(counts), append(counts, delivery{to: []*eventStream{stream}})
			}
			counts[places[stream]].dropped += max(d.dropped, 1)
		}
	}
	counts = slices.DeleteFunc(counts, func(d delivery) bool { return d.to[0].Ended() })
	h.next = append(counts, newer...)
}

func (h *heldEvents) endTurn(s *gameState) {
	if !s.phase.Alive() {
		h.next = slices.DeleteFunc(h.next, delivery.isEvent) // they are undone
		if !h.gate.isOpen() && *h.gate.wait == waitFailed {
			h.saving = slices.DeleteFunc(h.saving, delivery.isEvent)
			*h.gate.wait = waitSaved
		}
	}
	for {
		if h.gate.opens(s) {
			carryOutAll(take(&h.saving))
		}
		if !h.gate.isOpen() || len(h.next) == 0 {
			return
		}
		if !s.phase.Alive() {
			carryOutAll(take(&h.next))
			return
		}
		h.saving = take(&h.next)
		h.gate.shut(s)
	}
}

func carryOutAll(deliveries []delivery) {
	for _, d := range deliveries {
		d.carryOut()
	}
}

// abandon drops the events, and ends the streams that were to end.
func (h *heldEvents) abandon() {
	carryOutAll(slices.DeleteFunc(slices.Concat(h.saving, h.next), delivery.isEvent))
	*h = heldEvents{}
}
