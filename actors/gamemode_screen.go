package actors

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// peekShare is the part of Saves.ClaimWait in which a holder must show a profile. After that, the stored one stands for it.
const peekShare = 5

// screening keeps a world from taking a player out of another one, only to refuse them. It runs in the job that claims the
// profile: the first try at the claim finds the holder, and asks it nothing.
type screening struct {
	claimant
	state *engine.Ref // of the world that the user joins
	user  string

	holderNode, holderWorld string
	passed                  bool
}

var errUnscreened = errors.New("the player has not been screened")

// mayAsk returns errUnscreened until the player has passed.
func (s *screening) mayAsk(node, world string) error {
	if s.passed {
		return nil
	}
	s.holderNode, s.holderWorld = node, world
	return errUnscreened
}

// around runs a claim that calls mayAsk. If that stops it, around screens the player, and then runs it again.
func (s *screening) around(ctx context.Context, claim func() (messages.SlotState, error)) (messages.SlotState, error) {
	state, err := claim()
	if !errors.Is(err, errUnscreened) {
		return state, err
	}
	if err := s.screen(ctx); err != nil {
		return messages.SlotState{}, err
	}
	s.passed = true
	return claim()
}

func (s *screening) screen(ctx context.Context) error {
	profile, err := s.peek(ctx)
	if err != nil {
		profile, err = s.readStored(ctx)
	}
	if err != nil || profile == nil {
		return err
	}
	m := &messages.Screen{User: s.user, Profile: profile}
	m.Reply = engine.NewPromise[struct{}](s.engine, "a world to screen a player")
	s.state.Tell(m)
	_, err = m.Reply.Wait(ctx)
	return err
}

// peek returns the profile as its holder has it, or nil if the player has no place there to lose.
func (s *screening) peek(ctx context.Context) ([]byte, error) {
	ctx, cancel := s.engine.WithTimeout(ctx, s.Runtime.Saves.ClaimWait/peekShare)
	defer cancel()
	switch peers := s.Peers.Get(); {
	case s.holderNode == s.Node:
		m := &messages.Peek{World: s.holderWorld, User: s.user}
		m.Reply = engine.NewPromise[[]byte](s.engine, "another world to show a profile")
		s.GameInstance.Tell(m)
		return m.Reply.Wait(ctx)
	case peers != nil:
		return peers.Peek(ctx, s.holderNode, s.holderWorld, s.user)
	}
	return nil, saveload.ErrClaimed
}

func (s *screening) readStored(ctx context.Context) ([]byte, error) {
	key := driver.ProfileKey(s.user)
	state, err := s.read(ctx, key)
	if err != nil {
		return nil, err
	}
	profile, err := driver.DecodeProfile(state.Info, state.Payload)
	if err != nil {
		return nil, &saveload.Error{Key: key, Err: err}
	}
	return profile.Encode()
}
