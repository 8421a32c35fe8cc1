package driver

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// Unpack decodes a value of a registered type.
func Unpack(t reflect.Type, data []byte) (any, error) {
	value := reflect.New(t)
	if err := codec.Unmarshal(data, value.Interface()); err != nil {
		return nil, fmt.Errorf("%w: %w", saveload.ErrWrongSchema, err)
	}
	return value.Elem().Interface(), nil
}

// pack encodes a host's command for a timer or a letter.
func (w *World) pack(command any) (Packed, error) {
	t, err := w.game.Command(command)
	if err != nil {
		return Packed{}, err
	}
	if t.ForPlayers || t.ReadOnly {
		return Packed{}, fmt.Errorf("%w: %s must be a command whose handler takes a *world.World", worlderr.ErrNotGranted, t.Name)
	}
	return t.pack(command, &w.host.Limits)
}

// PackForPlayer encodes a player's command for an inbox.
func (g *Game) PackForPlayer(command any, limits *Limits) (Packed, error) {
	t, err := g.Command(command)
	if err != nil {
		return Packed{}, err
	}
	if !t.ForPlayers || t.ReadOnly {
		return Packed{}, fmt.Errorf("%w: %s must be a command whose handler takes a *world.Player", worlderr.ErrNotGranted, t.Name)
	}
	packed, err := t.pack(command, limits)
	if room := limits.inboxBytes(); err == nil && packed.bytes() > room {
		err = fmt.Errorf("%w: %s takes %d bytes, and an inbox holds %d", saveload.ErrTooLarge, t.Name, packed.bytes(), room)
	}
	return packed, err
}

func (t *CommandType) pack(command any, limits *Limits) (Packed, error) {
	data, err := codec.Marshal(command)
	packed := Packed{Name: t.Name, Version: t.Version, Data: data}
	if packed.bytes() > limits.entryBytes() {
		err = fmt.Errorf("%w: %s takes %d bytes, and must fit in Saves.MaxPayloadBytes, which is %d, with room to spare",
			saveload.ErrTooLarge, t.Name, packed.bytes(), limits.PayloadBytes)
	}
	return packed, err
}

func (p Packed) bytes() int64 { return int64(len(p.Name) + len(p.Data)) }

// storedCommand returns the command that has, or had, a name, or nil.
func (g *Game) storedCommand(name string) *CommandType {
	if t := g.commands[name]; t != nil {
		return t
	}
	return g.storedCommands[names.Fold(name)]
}

func (g *Game) unpack(p Packed) (*CommandType, any, error) {
	t := g.storedCommand(p.Name)
	if t == nil {
		return nil, nil, fmt.Errorf("%w %q", worlderr.ErrUnknownCommand, p.Name)
	}
	command := reflect.New(t.GoType)
	if err := t.upgrade(Saved{Version: p.Version, Data: p.Data}, command.Interface()); err != nil {
		return nil, nil, fmt.Errorf("the saved command %s: %w", p.Name, err)
	}
	return t, command.Elem().Interface(), nil
}

// checkPacked refuses a checkpoint whose waiting commands no longer fit their types. Unknown ones are kept.
func (g *Game) checkPacked(c *Checkpoint) error {
	var commands []Packed
	for _, timer := range c.Timers {
		commands = append(commands, timer.Command)
	}
	for _, letter := range c.Mail.Outbox {
		commands = append(commands, letter.Command)
	}
	for _, packed := range commands {
		if _, _, err := g.unpack(packed); err != nil && !errors.Is(err, worlderr.ErrUnknownCommand) {
			return err
		}
	}
	return nil
}
