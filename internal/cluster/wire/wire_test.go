package wire

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

func newCodec(t *testing.T) Codec {
	game, err := new(driver.Registry).Compile()
	require.NoError(t, err)
	return Codec{game}
}

func cross(t *testing.T, original error) error {
	c := newCodec(t)
	data, err := Encode(&Message{Kind: Reply, Failure: c.Describe(original)})
	require.NoError(t, err)
	m, err := Decode(data)
	require.NoError(t, err)
	return c.Revive(m.Failure)
}

func TestAnErrorMatchesAfterCrossingExactlyWhatItDidBefore(t *testing.T) {
	for _, sentinel := range sentinels {
		original := fmt.Errorf("not UTF-8 \xff: %w", sentinel)
		crossed := cross(t, original)
		assert.EqualError(t, crossed, original.Error())
		for _, other := range sentinels {
			assert.Equal(t, errors.Is(original, other), errors.Is(crossed, other), "%v and %v", sentinel, other)
		}
	}
	assert.NoError(t, cross(t, nil))
}

func TestTheFieldsOfATypedErrorCross(t *testing.T) {
	content := &experience.Error{Problems: []experience.Problem{{File: "a.yaml", Line: 7, Message: "wrong"}}}
	crossed := cross(t, errors.Join(content, &saveload.Error{Key: driver.ProfileKey("ana"), Err: saveload.ErrCorrupt}))
	about, _ := errors.AsType[*saveload.Error](crossed)
	assert.EqualError(t, about, "profile ana: the stored data is corrupt")
	assert.ErrorIs(t, about.Err, saveload.ErrCorrupt)
	problems, _ := errors.AsType[*experience.Error](crossed)
	assert.Equal(t, content, problems)
}

func TestAHugeOrBrokenErrorStillCrosses(t *testing.T) {
	assert.Len(t, cross(t, errors.New(strings.Repeat("x", 8<<20))).Error(), maxTextBytes+len("..."))
	assert.ErrorContains(t, cross(t, (*saveload.Error)(nil)), "panic")
}

func TestEveryErrorOfThePublicPackagesIsListed(t *testing.T) {
	listed := []string{"unsubscribed"} // it never leaves its node
	for _, sentinel := range sentinels {
		listed = append(listed, sentinel.Error())
	}
	declaration := regexp.MustCompile(`\bErr\w+ += errors\.New\((".*")\)`)
	for _, pkg := range []string{"runtime", "saveload", "experience", "internal/world/worlderr", "internal/engine/engine.go"} {
		files, err := filepath.Glob("../../../" + pkg + "/*.go")
		require.NoError(t, err)
		if strings.HasSuffix(pkg, ".go") {
			files = []string{"../../../" + pkg}
		}
		found := 0
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, match := range declaration.FindAllSubmatch(source, -1) {
				if text, _ := strconv.Unquote(string(match[1])); !strings.HasSuffix(file, "_test.go") {
					assert.Contains(t, listed, text, file)
					found++
				}
			}
		}
		assert.Equal(t, pkg != "runtime", found > 0, "%s; only runtime takes all its errors from other packages", pkg)
	}
}

func TestWhatANodeDoesNotKnowIsAnError(t *testing.T) {
	for _, m := range []*Message{{}, {Kind: CheckInbox + 1}, {Kind: Dismiss + 1}, {Kind: Open}, {Kind: Request}, {Kind: Ended}} {
		data, err := Encode(m)
		require.NoError(t, err)
		_, err = Decode(data)
		assert.Error(t, err, "%+v", m)
	}
	c := newCodec(t)
	_, err := c.Unpack(&Call{Name: "Newer"}, nil)
	assert.ErrorIs(t, err, saveload.ErrInvalid)
	newer, err := c.Pack(&messages.Command{Request: driver.Request{Type: &driver.CommandType{Name: "Newer"}, Command: 1}})
	require.NoError(t, err)
	_, err = c.Unpack(&newer.Call, nil)
	assert.ErrorIs(t, err, worlderr.ErrUnknownCommand)
	_, err = c.UnpackEvent(Event{Name: "Newer"})
	assert.ErrorIs(t, err, saveload.ErrWrongSchema)
	_, err = c.Pack(new(messages.Halt))
	assert.ErrorContains(t, err, "cannot cross")
}

func TestAWorldThatMovesKeepsEveryOptionThatItsCheckpointDoesNotHold(t *testing.T) {
	kept := messages.WorldOptions{
		Pace: messages.Fast, Paused: true, Autosave: 1, SleepAfter: 2, IdleRule: messages.CloseWhenEmpty, ShowOnlyDurable: true,
		Record: driver.Retention{Keep: 3}, ResumeOnly: true, ForMail: true,
	}
	all := kept
	all.TickRate, all.MaxPlayers, all.Seed, all.Seeded, all.Assigned, all.AwaitAssignment = 4, 5, 6, true, "Dungeon", 7
	all.Ephemeral, all.Rechoose, all.ForAlarm, all.Revive, all.Polite, all.CopyOf = true, true, true, true, true, "original"
	for field, value := range reflect.ValueOf(all).Fields() {
		assert.False(t, value.IsZero(), "say here whether a move keeps %s", field.Name)
	}
	assert.Equal(t, kept, Spec{URL: "L_Cave", Options: all}.Resuming().Options)
}
