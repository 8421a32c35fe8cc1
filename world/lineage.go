package world

import (
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// StoredOption says how earlier programs stored a component, or a command that waits in a timer or an outbox.
type StoredOption interface {
	ComponentOption
	CommandOption
}

type storedOption func(*driver.Lineage)

func (o storedOption) applyToComponent(c *driver.ComponentType) { o(&c.Lineage) }
func (o storedOption) applyToCommand(c *driver.CommandType)     { o(&c.Lineage) }

// Version sets the version of a component's or a command's saved form, which starts at 1, and the migrations from older ones.
func Version(version int, migrations ...saveload.Migration) StoredOption {
	return storedOption(func(l *driver.Lineage) {
		l.Version = version
		for _, migration := range migrations {
			l.Steps = append(l.Steps, codec.Step(migration))
		}
	})
}

// ReplyVersion is [Version] for a command's reply, which is stored when the command carries an idempotency key. A retry whose
// stored reply does not fit the type, and has no migration, gets runtime.ErrReplyLost.
func ReplyVersion(version int, migrations ...saveload.Migration) CommandOption {
	return commandOption(func(c *driver.CommandType) { Version(version, migrations...).(storedOption)(&c.Replies) })
}

// Formerly lists names under which old checkpoints and profiles may hold a component or a command.
func Formerly(names ...string) StoredOption {
	return storedOption(func(l *driver.Lineage) { l.Formerly = slices.Concat(l.Formerly, names) })
}
