package driver

import (
	"errors"
	"maps"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// screen returns why an entrant would get no seat, as far as that shows without starting a component. It leaves no trace.
func (w *World) screen(e Entrant) error {
	w.deed = Deed{e.User, Visiting}
	p, _, err := w.prepare(e)
	if err != nil {
		return err
	}
	for _, want := range w.wants(ScopePawn, p.pawnData()) {
		if _, err := p.pawn.build(want); err != nil {
			return err
		}
	}
	return p.checkArrival()
}

// EncodeProfile returns a present player's profile as it is at this instant, in its stored form.
func (p *Player) EncodeProfile() ([]byte, error) {
	components := map[string]Saved{}
	maps.Copy(components, p.profile.dormant)
	for _, c := range p.profile.live {
		data, err := codec.Marshal(c.value)
		if err != nil {
			return nil, err
		}
		components[c.kind.Name] = Saved{Version: c.kind.Version, Data: data}
	}
	return p.profileWith(components).Encode()
}

// aboutProfile names the profile in an error that comes from its stored state, which is no part of the world's.
func (p *Player) aboutProfile(err error) error {
	if !p.private && (errors.Is(err, saveload.ErrWrongSchema) || errors.Is(err, saveload.ErrTooNew)) {
		return &saveload.Error{Key: ProfileKey(p.User()), Err: err}
	}
	return err
}
