package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"time"

	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Config says whom a gateway lets in. It needs Registry and Login.
type Config struct {
	// Registry is the one that the runtime was started with.
	Registry *world.Registry
	// Login says who makes a request, and where they play. It runs for every connection, also for one that resumes a session.
	//
	// An error ends the session. The client is told the error's name if that is registered with world.Error, and never its text.
	// If it matches saveload.ErrUnavailable or runtime.ErrOverloaded, the client tries again instead.
	Login func(*http.Request) (Login, error)
	// Origins lists the other sites whose pages may connect, as patterns of path.Match: "https://*.example.com". Pages from
	// the gateway's own host always may, and so may programs that send no Origin header.
	Origins []string
	Limits  Limits
	// Logger gets the errors whose text is kept from clients. Nil means silence.
	Logger *slog.Logger
}

// Login is a user and the world that they join.
type Login struct {
	User string
	// World is where a new session starts. One that resumes goes on in the world that its player has traveled to.
	World string
	// URL and WorldOptions are for runtime.Runtime.Open, should World not be open yet. They are for no other world: one that a
	// resumed session opens because its player has traveled there gets only runtime.Config.Worlds. So put an option that every
	// world needs, such as runtime.ShowOnlyDurable, in runtime.Config.Worlds.
	URL          string
	WorldOptions []runtime.WorldOption
	// JoinOptions are for runtime.World.Join.
	JoinOptions []runtime.JoinOption
}

// Limits bound what clients can cost. A zero field has its default.
type Limits struct {
	// Connections bounds the gateway's sockets. Default: 10,000.
	Connections int
	// MessageBytes bounds one message from a client. Default: 32 KiB.
	MessageBytes int
	// Depth bounds how deeply a command's arrays and objects nest. Default: 32.
	Depth int
	// Rate bounds a connection's requests in a second. Twice as many may come at once. Default: 100.
	Rate int
	// Pending bounds a connection's unanswered requests. Default: 32.
	Pending int
	// Silence is how long a client may take to say hello or to answer a ping. Default: 30 s.
	Silence time.Duration
}

// minMessageBytes leaves room for a hello.
const minMessageBytes = 256

func (c Config) check() error {
	var mistakes []error
	if c.Registry == nil {
		mistakes = append(mistakes, errors.New("set Registry to the runtime's"))
	}
	if c.Login == nil {
		mistakes = append(mistakes, errors.New("set Login, which says who may play"))
	}
	for _, pattern := range c.Origins {
		if _, err := path.Match(pattern, ""); err != nil {
			mistakes = append(mistakes, fmt.Errorf("the origin %q: %w", pattern, err))
		}
	}
	l := c.Limits
	if min(l.Connections, l.MessageBytes, l.Depth, l.Rate, l.Pending) < 0 || l.Silence < 0 {
		mistakes = append(mistakes, fmt.Errorf("a limit is negative: %+v", l))
	}
	if l.MessageBytes > 0 && l.MessageBytes < minMessageBytes {
		mistakes = append(mistakes, fmt.Errorf("MessageBytes is %d, and must be at least %d", l.MessageBytes, minMessageBytes))
	}
	if l.Silence > 0 && l.Silence < 10*time.Millisecond {
		mistakes = append(mistakes, fmt.Errorf("Limits.Silence is %v, and must be at least 10ms", l.Silence))
	}
	if len(mistakes) > 0 {
		return fmt.Errorf("%w: gateway.Config: %w", saveload.ErrInvalid, errors.Join(mistakes...))
	}
	return nil
}

// checkReceipts requires room in a profile for the receipt of an unanswered command, and for all that a client may send after it.
func checkReceipts(rt *runtime.Runtime) error {
	if kept := settings.Of(rt).Limits.Receipts; kept <= maxLead {
		return fmt.Errorf("%w: the runtime's Limits.Receipts is %d, and a gateway needs at least %d, or a resent command could run twice",
			saveload.ErrInvalid, kept, maxLead+1)
	}
	return nil
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Connections: cmp.Or(l.Connections, 10_000), MessageBytes: cmp.Or(l.MessageBytes, 32<<10), Depth: cmp.Or(l.Depth, 32),
		Rate: cmp.Or(l.Rate, 100), Pending: cmp.Or(l.Pending, 32), Silence: cmp.Or(l.Silence, 30*time.Second),
	}
}

func compile(registry *world.Registry) (*driver.Game, error) {
	game, err := (*driver.Registry)(registry).Compile()
	if err != nil {
		return nil, fmt.Errorf("%w: the registry: %w", saveload.ErrInvalid, err)
	}
	return game, nil
}
