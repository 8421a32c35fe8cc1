package messages

import (
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// Escort is the part of a player's handle that keeps requests back during a journey.
type Escort interface {
	// Send gives a request to the player's world, now or once the journey has ended.
	Send(*Route, Request)
	// TakeBack gets a request that was sent before the handle knew of the journey, and that has not run. It does not block.
	TakeBack(Request)
}

// EscortOf returns the escort of a request that comes from a player's handle on this node, or nil.
func EscortOf(request Request) Escort {
	if m, fromPlayer := request.(interface{ SenderPart() *Sender }); fromPlayer {
		return m.SenderPart().Escort
	}
	return nil
}

// TurnAway hands a traveling player's request back to its handle. From another node, it goes back as an error.
func TurnAway(request Request) {
	if escort := EscortOf(request); escort != nil {
		escort.TakeBack(request)
		return
	}
	request.Refuse(worlderr.NotRun(worlderr.ErrTraveling))
}
