package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
)

// FuzzReadMessage checks that a frame's payload is either refused in the protocol's way, or is a message that means the same when
// it is written again, and whose depth is measured as the JSON decoder would.
func FuzzReadMessage(f *testing.F) {
	const limit = 200
	for _, seed := range []string{
		`{"type":"hello","session":"a.b.c","attempt":2}`, `{"type":"hello","session":"zzzzzzzzzzzzz.` + userMark("ana") + `.c"}`, `{"type":"pong"}`,
		`{"type":"leave"}`, `{"type":"press","id":1,"key":"\ud800"}`, `{"type":"ask","id":18446744073709551616}`, "\xff", "null",
		`{"type":"ask","id":1,"name":"Dig","receipt":"k","durable":true,"value":{"a":[[1],{"b":"]\"[[[[\\"}],"c":[]}}`,
		`{"type":"keys","id":1}` + string(bytes.Repeat([]byte(" "), limit)),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		r := bytes.NewReader(payload)
		m, err := readMessage(r, limit)
		require.LessOrEqual(t, len(payload)-r.Len(), limit+1)
		if err != nil {
			refused, ok := errors.AsType[*Error](err)
			require.True(t, ok, "%v", err)
			require.Equal(t, len(payload) > limit, refused.Code == codeTooLarge)
			require.Less(t, len(refused.Detail), 400)
			return
		}
		require.LessOrEqual(t, len(payload), limit)
		require.Equal(t, depthByTokens(m.Value), depthOf(m.Value))
		if s, refused := resumedSession("ana", m); refused == nil {
			require.True(t, s.before(newSession("ana", s.began+1)))
		}
		written, err := json.Marshal(m)
		require.NoError(t, err)
		again, err := readMessage(bytes.NewReader(written), 10*limit)
		require.NoError(t, err)
		m.Value, again.Value = nil, nil // writing takes its spaces out
		require.Equal(t, m, again)
	})
}

func depthByTokens(value []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
}

func TestABucketAllowsABurstAndThenItsRate(t *testing.T) {
	now := time.Unix(0, 0)
	b := newBucket(1, now)
	take := func(n int, after time.Duration) (verdicts []verdict) {
		now = now.Add(after)
		for range n {
			verdicts = append(verdicts, b.take(now))
		}
		return verdicts
	}
	assert.Equal(t, []verdict{allowed, allowed, tooFast, tooFast, flooding}, take(5, time.Hour))
	assert.Equal(t, []verdict{allowed, tooFast, flooding}, take(3, time.Second))
}

func TestAClientComesBackAfterAMoveAndNotAfterAKick(t *testing.T) {
	game := new(driver.Game)
	for cause, want := range map[error]bool{
		errors.Join(runtime.ErrStale, wire.ErrMoved): true, errors.Join(runtime.ErrOutcomeUnknown, wire.ErrUnreachable): true,
		wire.ErrEvicted: true, runtime.ErrLost: true, errors.Join(runtime.ErrStale, runtime.ErrLost): false, runtime.ErrStale: false,
		errors.Join(runtime.ErrOutcomeUnknown, runtime.ErrFailed): false,
	} {
		assert.Equal(t, want, describe(game, cause).temporary(), "%v", cause)
	}
}
