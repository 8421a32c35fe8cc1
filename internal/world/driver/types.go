package driver

import (
	"context"
	"io"
	"reflect"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/names"
)

// Scope says what a component belongs to.
type Scope uint8

// The scopes.
const (
	ScopeWorld Scope = iota
	ScopePlayer
	ScopePawn
)

func (s Scope) String() string { return [...]string{"world", "player", "pawn"}[s] }

// Owner is a world, and for a player's or a pawn's component or command, the player.
type Owner struct {
	World  *World
	Player *Player
}

// Constructor makes a value from its settings.
type Constructor struct {
	Makes reflect.Type
	New   func(experience.Settings) (any, error)
	Check func(experience.Settings) error
}

// ComponentType is a registered component. A value of it is a pointer to GoType.
type ComponentType struct {
	Name   string
	Scope  Scope
	GoType reflect.Type
	Lineage
	Needs []string
	Make  Constructor
	Hooks Hooks

	rank  int // needs first, and otherwise in the order of registration
	needs []*ComponentType
}

// Hooks are a component's optional methods. Those that it lacks are nil.
type Hooks struct {
	Init, Tick, Stop func(component any, o Owner)
	Start            func(component any, o Owner) error
	Admit            func(component any, p *Player) error
	Joined, Leaving  func(component any, p *Player)
	Left, Forget     func(component any, w *World, user string)
	Advance          func(component any, p *Player, to InitState) bool
	Changed          func(component any) bool
	Snapshot         func(component any) any
}

// CommandType is a registered command or query.
type CommandType struct {
	Name          string
	GoType, Reply reflect.Type
	Receiver      reflect.Type
	Lineage
	ForPlayers    bool
	ReadOnly      bool
	AlwaysGranted bool
	AlwaysDurable bool
	Replies       Lineage // of the replies that are remembered under idempotency keys
	Run           func(component any, o Owner, command any) (any, error)
	// Clone copies a command, and CloneReply a reply. They refuse a value that could not be saved for its depth.
	Clone      func(command any) (any, error)
	CloneReply func(reply any) (any, error)
	// Returned, if set, gets a letter of this command that its receiver refused.
	Returned *ReturnHandler
	// TurnedBack, if set, gets this command when it was to be the arrival of a journey that failed.
	TurnedBack *TurnBackHandler

	receiver *ComponentType
	// A secret is a field that recordings leave out.
	recorded, recordedReply codec.Appender
}

// ReturnHandler takes back a letter.
type ReturnHandler struct {
	Receiver, Command reflect.Type
	Run               func(component any, w *World, command any, cause error)
}

// TurnBackHandler takes back the arrival of a journey.
type TurnBackHandler struct {
	Receiver, Command reflect.Type
	Run               func(component any, p *Player, command any, cause error)
}

// EventType is a registered event.
type EventType struct {
	Name   string
	GoType reflect.Type
	Clone  func(event any) (any, error)
}

// ActionType is a registered action.
type ActionType struct {
	Name string
	Make Constructor
	Bind func(value any) Phases
}

// Phases are the methods of one action's value.
type Phases interface {
	Register(ctx context.Context) error
	Load(ctx context.Context, assets Assets) error
	// Activate works on a copy of the value, and returns what deactivates that copy.
	Activate(w *World) (deactivate func(), err error)
	Unload(ctx context.Context) error
	Unregister(ctx context.Context) error
}

// Loader turns the files with one extension into values.
type Loader struct {
	Extension string
	Load      func(ctx context.Context, path string, r io.Reader) (any, error)
}

// NamedError is an error that keeps its identity between worlds and nodes.
type NamedError struct {
	Name string
	Err  error
}

// Assets are loaded files by folded path, in layers. They are shared between worlds and never change.
type Assets []AssetLayer

// AssetLayer finds assets by folded path.
type AssetLayer interface {
	Asset(path string) (any, bool)
}

// AssetMap is an AssetLayer that holds its assets itself.
type AssetMap map[string]any

// Asset returns an asset.
func (m AssetMap) Asset(path string) (any, bool) {
	value, ok := m[path]
	return value, ok
}

// Find returns an asset.
func (a Assets) Find(path string) (any, bool) {
	path = names.Fold(path)
	for _, layer := range a {
		if value, ok := layer.Asset(path); ok {
			return value, true
		}
	}
	return nil, false
}
