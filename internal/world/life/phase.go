package life

// Phase is where the world's data stands in GameState.
type Phase uint8

// The phases, in the order of one life.
const (
	// Down has no state that could be used or saved: the world has yet to begin, sleeps, or has failed. Requests wait.
	Down Phase = iota
	// Preparing has the checkpoint, and waits for the experience. Players' profiles are already fetched.
	Preparing
	// Serving ticks and serves requests.
	Serving
	// SwitchHeld is Serving, with a new experience that waits for the checkpoint in flight. A panic in the switch must
	// find the state from just before it in the store.
	SwitchHeld
	// SavingToSleep takes the last checkpoint before a sleep. If that fails, the world serves again.
	SavingToSleep
	// SavingToClose takes the last checkpoint of all, and tries until it is durable.
	SavingToClose
	// Releasing has ended the life, and waits for the writes that are still in flight before it answers the halt.
	Releasing
)

// Event is something that moves a world from one [Phase] to another.
type Event uint8

// The events.
const (
	Begun           Event = iota // GameMode has handed over a checkpoint
	Loaded                       // an experience is whole
	SwitchAsked                  // a new experience has come while a checkpoint is in flight
	CheckpointEnded              // whether it succeeded or not
	SaveFailed                   // a checkpoint has failed, and will be tried again
	SleepAsked
	HaltAsked
	Broke       // the state must never be saved again
	AllSaved    // no checkpoint is due or in flight
	AllReleased // no claim is being released either
)

// Step is something that GameState must do.
type Step uint8

// The steps.
const (
	StartServing Step = iota // start the clock, autosave and mail, and serve the requests that have waited
	StopServing
	ApplySwitch
	RefuseSwitch
	SaveLast
	EndLife // answer all that the life still owes, and unseat the players
	AnswerHalt
	RefuseHalt
)

// On moves to the next phase, and returns the steps that lead there. An event that means nothing in a phase does nothing.
func (p *Phase) On(event Event) []Step {
	from := *p
	to := func(next Phase, steps ...Step) []Step {
		*p = next
		if from == SwitchHeld && next != Serving {
			return append(steps, RefuseSwitch)
		}
		return steps
	}
	halted := event == SleepAsked || event == HaltAsked
	switch {
	case event == Begun && from == Down:
		return to(Preparing)
	case event == Loaded && from == Preparing:
		return to(Serving, StartServing)
	case event == SwitchAsked && from == Serving:
		return to(SwitchHeld)
	case event == CheckpointEnded && from == SwitchHeld:
		return to(Serving, ApplySwitch)
	case event == SleepAsked && from.Serves():
		return to(SavingToSleep, StopServing, SaveLast)
	case event == HaltAsked && from.Serves():
		return to(SavingToClose, StopServing, SaveLast)
	case halted && from == Preparing:
		return to(Releasing, EndLife)
	case halted && from == Down:
		return to(Releasing)
	case event == SaveFailed && from == SavingToSleep:
		return to(Serving, RefuseHalt, StartServing)
	case event == Broke && from.Admits():
		return to(Down, StopServing, EndLife)
	case (event == Broke || event == AllSaved) && from.SavesLast():
		return to(Releasing, EndLife)
	case event == AllReleased && from == Releasing:
		return to(Down, AnswerHalt)
	}
	return nil
}

// Serves reports whether the world ticks and serves requests.
func (p Phase) Serves() bool { return p == Serving || p == SwitchHeld }

// Admits reports whether the world takes players and setups.
func (p Phase) Admits() bool { return p == Preparing || p.Serves() }

// SavesLast reports whether the world has stopped, and waits for its last checkpoint.
func (p Phase) SavesLast() bool { return p == SavingToSleep || p == SavingToClose }

// Alive reports whether there is a state that may still be saved.
func (p Phase) Alive() bool { return p.Admits() || p.SavesLast() }
