package simtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// narrator follows game code from call to call. It writes what the code does into the journal, and into the trace if there is one.
type narrator struct {
	sim   *Sim
	lives map[*driver.World]*life
	calls []openCall    // the outermost first
	world *driver.World // whose code has run last in this step, if any
	// turn is the line for what changes outside any call that the narrator sees, as at the end of background work.
	turn     *line
	turnName string
	// writers holds the call that last changed each field, by world and path.
	writers map[[2]string]string
	chances mapChances
}

type openCall struct {
	driver.GameCall
	line *line // nil unless the run is traced
}

// life is what has been told of one life of a world.
type life struct {
	lastTimer, lastLetter uint64
	events                int // of the running input

	// These are kept only in a traced run.
	announced bool
	players   []string
	fields    map[liveKey][]byte
}

type liveKey struct {
	place driver.Place
	value any
}

func newNarrator(s *Sim) *narrator {
	return &narrator{sim: s, lives: map[*driver.World]*life{}, writers: map[[2]string]string{}, chances: mapChances{}}
}

// stepBegins also forgets the calls that a panic has cut short.
func (n *narrator) stepBegins(step engine.Step) {
	n.calls, n.world, n.turn = n.calls[:0], nil, nil
	if n.sim.trace != nil {
		n.turnName = turnName(step)
	}
}

func turnName(step engine.Step) string {
	switch eventOf(step) {
	case "gets workDone":
		return "the end of background work"
	case "gets Deliver", "gets lettersAnswered", "gets mailDue":
		return "the mail"
	}
	return "a callback or an action"
}

// running names the game code that is running, or that has just run.
func (n *narrator) running() string {
	if len(n.calls) == 0 {
		return n.turnName
	}
	return n.calls[len(n.calls)-1].String()
}

// where names the code that is running, for a sentence about it.
func (n *narrator) where() string {
	if n.world != nil {
		return fmt.Sprintf("in %s in world %s", n.running(), n.world.Name())
	}
	if task := n.sim.core.Current(); task != nil {
		return "in " + task.Name
	}
	return "in an invariant"
}

func (n *narrator) lastWriter(world, path string) string {
	var writer, longest string
	for key, call := range n.writers {
		// Either path may lead into the other. The longest is the most exact, and the order of the map must not matter.
		if key[0] == world && (leadsInto(key[1], path) || leadsInto(path, key[1])) && (len(key[1]) > len(longest) || len(key[1]) == len(longest) && key[1] < longest) {
			writer, longest = call, key[1]
		}
	}
	return writer
}

func leadsInto(outer, inner string) bool {
	rest, found := strings.CutPrefix(inner, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (n *narrator) callBegins(call driver.GameCall) {
	n.world = call.World
	n.chances.note(call)
	open := openCall{GameCall: call}
	if t := n.sim.trace; t != nil {
		n.catchUp(call.World)
		open.line = t.tellCall(n.sim.nameOf(call.World), call, len(n.calls) > 0)
	} else {
		n.life(call.World)
	}
	if call.Type != nil {
		data, _ := codec.Marshal(call.Command) // it has been copied, which is as strict
		n.sim.journal.value(markCause, call.User+" "+call.Type.Name, data)
	}
	n.calls = append(n.calls, open)
}

func (n *narrator) callEnds(call driver.GameCall, reply any, err error) {
	// Game code may have recovered a panic from a call inside this one.
	for len(n.calls) > 1 && n.calls[len(n.calls)-1].String() != call.String() {
		n.calls = n.calls[:len(n.calls)-1]
	}
	if t := n.sim.trace; t != nil {
		n.catchUp(call.World)
		t.endCall(n.calls[len(n.calls)-1].line, call, err)
	}
	switch {
	case err != nil:
		n.sim.journal.value(markResult, "it fails: "+err.Error(), nil)
	case reply != nil:
		data, _ := codec.Marshal(reply) // the runtime refuses a reply that cannot be encoded
		n.sim.journal.value(markResult, "it replies", data)
	}
	n.calls = n.calls[:len(n.calls)-1]
}

// played ends an input or a capture.
func (n *narrator) played(w *driver.World) {
	n.world = w
	n.catchUp(w)
	n.life(w).events, n.turn = 0, nil
}

func (n *narrator) life(w *driver.World) *life {
	l := n.lives[w]
	if l == nil {
		l = &life{lastTimer: w.LastTimer(), lastLetter: w.LastLetter()}
		n.lives[w] = l
	}
	return l
}

// catchUp tells what has happened in a world since it was last called, and lays that to the code that is running.
func (n *narrator) catchUp(w *driver.World) {
	l, state := n.life(w), n.sim.journal.state(w)
	if n.sim.trace != nil {
		n.tellPresence(w, l)
		n.tellFields(w, l, state)
	}
	for _, timer := range w.TimersAfter(l.lastTimer) {
		n.tellEffect(w, "sets a timer for "+timer.Command.Name, timer.Command.Data)
	}
	if l.lastLetter != w.LastLetter() {
		for _, letter := range w.Outbox() {
			if letter.Number > l.lastLetter {
				n.tellEffect(w, describeLetter(letter), letter.Command.Data)
			}
		}
	}
	events := w.EmittedEvents()
	for _, event := range events[min(l.events, len(events)):] {
		data, _ := codec.Marshal(event.Value) // it has been copied, which is as strict
		n.sim.journal.value(markResult, "it emits "+event.Type.Name, data)
		if t := n.sim.trace; t != nil {
			t.note("emits " + withValue(event.Type.Name, data))
		}
	}
	l.lastTimer, l.lastLetter, l.events = w.LastTimer(), w.LastLetter(), len(events)
}

func describeLetter(letter driver.Letter) string {
	switch {
	case letter.Returned != nil:
		return "returns to " + letter.To + " the letter " + letter.Command.Name
	case letter.Parked != 0:
		return "parks for " + letter.To + " the letter " + letter.Command.Name
	}
	return "sends " + letter.To + " the letter " + letter.Command.Name
}

func (n *narrator) tellEffect(w *driver.World, words string, command []byte) {
	n.sim.journal.value(markResult, "it "+words, command)
	if t := n.sim.trace; t != nil {
		t.addResult(n.line(w), withValue(words, command))
	}
}

// line returns the line of the code that is running.
func (n *narrator) line(w *driver.World) *line {
	if len(n.calls) > 0 {
		return n.calls[len(n.calls)-1].line
	}
	if n.turn == nil {
		n.turn = n.sim.trace.tell(n.sim.nameOf(w), n.turnName)
	}
	return n.turn
}

func (n *narrator) tellPresence(w *driver.World, l *life) {
	t, who := n.sim.trace, n.sim.nameOf(w)
	if !l.announced {
		l.announced = true
		if w.Resumed() {
			t.tellAndNote(who, fmt.Sprintf("resumes from the store, at tick %d", w.Ticks()))
		} else {
			t.tellAndNote(who, "is created")
		}
	}
	var present []string
	for _, p := range w.Players() {
		present = append(present, p.User())
		if !slices.Contains(l.players, p.User()) {
			t.tellAndNote(who, p.User()+" enters")
		}
	}
	for _, user := range l.players {
		if !slices.Contains(present, user) && w.Running() {
			t.tellAndNote(who, user+" leaves")
		}
	}
	l.players = present
}

func (n *narrator) tellFields(w *driver.World, l *life, state simstate.State) {
	t, before := n.sim.trace, l.fields
	l.fields = make(map[liveKey][]byte, len(state))
	for i, c := range w.LiveComponents() {
		key, name, data := liveKey{c.Place, c.Value}, simstate.Name(c.Place), state[i].Data
		l.fields[key] = data
		earlier, known := before[key]
		if !known {
			t.tellLoaded(n.sim.nameOf(w), simstate.Change{Path: name, After: simstate.ShowData(data)})
			continue
		}
		if string(earlier) == string(data) {
			continue
		}
		changes := simstate.Diff(name, earlier, data)
		for _, change := range changes {
			n.writers[[2]string{w.Name(), change.Path}] = n.running()
		}
		t.addChanges(n.line(w), changes)
	}
}

// resumed takes note of a world whose components have been made anew around the same state.
func (n *narrator) resumed(w *driver.World, lost []string) {
	t := n.sim.trace
	if t == nil {
		return
	}
	l, state := n.life(w), simstate.Of(w)
	clear(l.fields)
	for i, c := range w.LiveComponents() {
		l.fields[liveKey{c.Place, c.Value}] = state[i].Data
	}
	if len(lost) > 0 {
		t.markFault(t.tellAndNote(n.sim.nameOf(w), "is saved and resumed, as a test: "+strings.Join(lost, "; ")))
	}
}

// nameOf returns the words for a world in the present step, with its server if there are several.
func (s *Sim) nameOf(w *driver.World) string { return s.onServer(w.Name()) }

func (s *Sim) onServer(name string) string {
	if len(s.servers) > 1 && s.on != nil && s.on.server != nil {
		return name + " on " + s.on.server.name
	}
	return name
}
