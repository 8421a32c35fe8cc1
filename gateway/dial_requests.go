package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// AskOption adjusts one command.
type AskOption struct{ adjust func(*call) }

// Durable holds the reply back until the command's effect is in a checkpoint.
func Durable() AskOption { return AskOption{func(c *call) { c.message.Durable = true }} }

// Receipt gives the command's receipt a name of your own, of at most 64 bytes, so that another session can give the command again
// and it still runs once. These names never collide with the keys that the host gives to runtime.Receipt.
func Receipt(name string) AskOption { return AskOption{func(c *call) { c.message.Receipt = name }} }

// NoResend treats a command as a key press is treated: it leaves no receipt, and is never sent twice.
func NoResend() AskOption { return AskOption{func(c *call) { c.resend = false }} }

// Ask gives a command or a query by its registered name, and returns its reply. It waits for a connection, is sent again if
// that breaks, and runs once. Giving up does not take back a command that was sent.
//
// An error from the gateway is an [*Error]. It matches runtime.ErrNotRun or runtime.ErrOutcomeUnknown, unless the handler itself has
// failed. Then its Code is "Game", and Registered names the error if the game has registered it.
func Ask[R, C any](ctx context.Context, c *Client, name string, command C, options ...AskOption) (reply R, err error) {
	value, err := json.Marshal(command)
	if err != nil {
		return reply, worlderr.NotRun(fmt.Errorf("%w: the command %s: %w", saveload.ErrInvalid, name, err))
	}
	request := &call{message: clientMessage{Type: typeAsk, Name: name, Value: value}, resend: true}
	for _, option := range options {
		option.adjust(request)
	}
	return await[R](ctx, c, request)
}

// Press runs the commands that the content maps to a key, and returns their names. It waits up to a second for a connection, and
// is never sent twice. If it gets no answer, it fails with the code "Disconnected".
func (c *Client) Press(ctx context.Context, key string) ([]string, error) {
	return await[[]string](ctx, c, &call{message: clientMessage{Type: typePress, Key: key}})
}

// Keys returns the player's key for each mapping that can be remapped.
func (c *Client) Keys(ctx context.Context) (map[string]string, error) {
	return await[map[string]string](ctx, c, &call{message: clientMessage{Type: typeKeys}, resend: true})
}

// Remap gives a mapping another key, or with "" its default.
func (c *Client) Remap(ctx context.Context, mapping, key string) error {
	_, err := await[struct{}](ctx, c, &call{message: clientMessage{Type: typeRemap, Name: mapping, Key: key}, resend: true})
	return err
}

// Leave gives up the seat, after the requests that came before. It returns once the profile is durable and the session has ended.
func (c *Client) Leave(ctx context.Context) error {
	_, err := await[struct{}](ctx, c, &call{message: clientMessage{Type: typeLeave}, resend: true})
	if ended, ok := errors.AsType[*Error](err); ok && ended.Code == codeLeft {
		return nil
	}
	return err
}

func await[R any](ctx context.Context, c *Client, request *call) (reply R, err error) {
	if err := ctx.Err(); err != nil {
		return reply, worlderr.NotRun(err)
	}
	c.calls.add(request)
	select {
	case <-request.done:
	case <-ctx.Done():
		if c.calls.withdraw(request) {
			return reply, worlderr.NotRun(ctx.Err())
		}
		return reply, fmt.Errorf("%w: the wait ended and the request goes on: %w", runtime.ErrOutcomeUnknown, ctx.Err())
	}
	if request.err != nil || request.reply == nil {
		return reply, request.err
	}
	if err := json.Unmarshal(request.reply, &reply); err != nil {
		return reply, fmt.Errorf("%s has run, but its reply does not fit: %w", request.message.Name, err)
	}
	return reply, nil
}
