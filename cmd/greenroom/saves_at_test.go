package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/saveload"
)

func may17(hour, minute int) time.Time {
	return time.Date(2026, time.May, 17, hour, minute, 0, 0, time.UTC)
}

func (f savesFixture) putAt(key saveload.Key, at time.Time, value contents) {
	f.withStore(func(store saveload.Store) {
		head, err := headOf(f.Context(), store, key)
		require.NoError(f, err)
		write := putWrite(key, head, value, false)
		write.Record.Info.SavedAt = at
		require.NoError(f, outcomeError(commitEach(f.Context(), store, write)[0]))
	})
}

func TestAValueIsReadAndRestoredAsOfATime(t *testing.T) {
	for _, args := range [][]string{{"ana", "options"}, {"valley", "--space", "worlds"}, {"ana", "--space", "profiles"}} {
		f, key := newSavesFixture(t), saveKey("ana", "options")
		if len(args) == 3 {
			key = map[string]saveload.Key{"worlds": valleyKey, "profiles": profileKey}[args[2]]
		}
		f.putAt(key, may17(14, 0), contents{payload: []byte("sword")})
		f.putAt(key, may17(14, 3), contents{payload: []byte("no sword")})
		at := func(verb, when string, more ...string) []string {
			return append(append([]string{verb, "--at", when}, args...), more...)
		}
		before := f.run("", at("get", "2026-05-17T14:02:59Z")...)
		assert.Equal(t, commandResult{exitOK, "sword", fmt.Sprintf("%v at 2026-05-17T14:02:59Z: revision 1, saved at 2026-05-17T14:00:00Z\n", key)}, before)
		assert.Equal(t, "no sword", f.ok(at("get", "2026-05-17T16:03+02:00")...))
		f.fails("nothing that old is kept; the oldest revision was saved at 2026-05-17T14:00:00Z", at("get", "2026-05-17T13:59Z")...)
		assert.Equal(t, exitUsage, f.run("", at("get", "teatime")...).code)
		assert.Equal(t, exitUsage, f.run("", at("get", "1h", "--revision", "1")...).code)
		assert.Contains(t, f.ok(at("restore", "2026-05-17T14:01Z", "--force")...), "restored revision 1")
		assert.Equal(t, "sword", f.ok(append([]string{"get"}, args...)...))
	}
}

func TestTheSamplesOfAProfileAreReadCheckedAndDeletedWithIt(t *testing.T) {
	f := newSavesFixture(t)
	sample := retention.Sample{Revision: 7, Data: []byte("sword"), ReplacedAt: may17(13, 1).UnixNano(), Period: 10 * time.Minute}
	payload, err := sample.Encode()
	require.NoError(t, err)
	f.putAt(retention.SamplesKey("ana"), may17(13, 0), contents{saveload.Info{Schema: retention.SampleSchema, Version: 1}, payload})
	f.putAt(profileKey, may17(14, 0), contents{payload: []byte("no sword")})

	got := f.run("", "get", "ana", "--space", "profiles", "--at", "2026-05-17T13:05Z")
	assert.Equal(t, "sword", got.stdout)
	assert.Contains(t, got.stderr, "revision 7, saved at 2026-05-17T13:00:00Z\nthis is the nearest sample")
	assert.Contains(t, f.run("", "history", "ana", "--space", "profiles").stderr, "1 sample, back to 2026-05-17T13:00:00Z")
	assert.Equal(t, []any{""}, jsonColumn(t, f.ok("ls", "--space", "profiles", "--json"), "name"))
	assert.Contains(t, f.ok("verify"), "read 2 records")

	f.ok("rm", "ana", "--space", "profiles", "--force")
	f.putAt(profileKey, may17(15, 0), contents{payload: []byte("new")})
	f.fails("nothing that old is kept", "get", "ana", "--space", "profiles", "--at", "2026-05-17T13:05Z")
}

func TestATimeMayBeLocalOrRelative(t *testing.T) {
	now := may17(12, 0).In(time.FixedZone("", 2*3600))
	for text, want := range map[string]time.Time{
		"90m": may17(10, 30), "13:30": may17(11, 30), "14:03:00": may17(12, 3).AddDate(0, 0, -1),
		"2026-05-17 09:15": may17(7, 15), "2026-05-17T09:15:00.5Z": may17(9, 15).Add(time.Second / 2),
	} {
		got, err := parseTimeAt(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, got.UTC(), text)
	}
}
