package world

import (
	"errors"
	"iter"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// Player is a player as a world's game code sees it. To refer to a player in saved state, keep [Player.User].
type Player driver.Player

func (p *Player) core() *driver.Player { return (*driver.Player)(p) }

// Player returns a present player, or nil.
func (w *World) Player(user string) *Player { return (*Player)(w.core().Player(user)) }

// Players walks the present players, bots too, in the order in which they took their seats.
func (w *World) Players() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for _, p := range w.core().Players() {
			if !yield((*Player)(p)) {
				return
			}
		}
	}
}

// AddBot seats a bot, or returns the bot that has the name. A bot is a player whose profile lives in the world's
// checkpoint, and who is back by itself after a resume. The experience must have loaded: see [World.OnLoaded].
func (w *World) AddBot(name string) (*Player, error) {
	bot, err := w.core().AddBot(name)
	return (*Player)(bot), err
}

// World returns the player's world.
func (p *Player) World() *World { return (*World)(p.core().World()) }

// User returns the name under which the player joined.
func (p *Player) User() string { return p.core().User() }

// Bot reports whether the player is a bot.
func (p *Player) Bot() bool { return p.core().Bot() }

// Present reports whether the player is still in the world. Changes to the components of one who is not are lost.
func (p *Player) Present() bool { return p.core().Present() }

// Connected is false for a player who has dropped, and whose seat is held for the grace period.
func (p *Player) Connected() bool { return p.core().Connected() }

// Kick makes the player leave when the present call into game code ends. The player's subscriptions end with reason.
func (p *Player) Kick(reason string) { p.core().Kick(errors.New(reason)) }

// PawnData returns the name of the pawn's data: the player's own, else the experience's, else the global default, else "".
func (p *Player) PawnData() string { return p.core().PawnData() }

// InitState returns the state that all of the pawn's components have reached.
func (p *Player) InitState() InitState { return InitState(p.core().State()) }

// Press turns a key into input actions and those into commands, gives each with its zero value, and returns the names of
// those that ran. It stops at the first that fails or is not granted.
func (p *Player) Press(key string) ([]string, error) { return p.core().Press(key) }

// InitState is how far a pawn has come. It is not saved: a restored pawn passes through the states again.
type InitState uint8

// The init states, in order. No component enters DataInitialized before all have reached DataAvailable.
const (
	Spawned         = InitState(driver.Spawned)
	DataAvailable   = InitState(driver.DataAvailable)
	DataInitialized = InitState(driver.DataInitialized)
	GameplayReady   = InitState(driver.GameplayReady)
)

// String returns the name of the state's constant.
func (s InitState) String() string { return driver.InitState(s).String() }
