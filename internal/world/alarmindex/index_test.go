package alarmindex

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/transcript"
	"github.com/greenroom/greenroom/saveload"
)

func number(t *testing.T, word string) driver.Instant {
	if word == "never" {
		return driver.Never
	}
	n, err := strconv.Atoi(word)
	require.NoError(t, err)
	return driver.Instant(n) * driver.Instant(time.Second)
}

func show(i driver.Instant) string {
	if i == driver.Never {
		return "never"
	}
	return fmt.Sprint(time.Duration(i).Seconds())
}

// An event is a verb, a world, a time and an epoch. The bucket goes through its stored form after each.
func TestBucketTranscripts(t *testing.T) {
	verbs := map[string]Verb{"advance": Advance, "postpone": Postpone, "drop": Drop}
	transcript.Run(t, "testdata/bucket", func(t *testing.T) func([]string) string {
		var b Bucket
		return func(words []string) string {
			epoch, err := strconv.ParseUint(strings.TrimPrefix(words[3], "epoch="), 10, 64)
			require.NoError(t, err)
			told := map[bool]string{true: "write", false: "no write"}[b.Apply(Change{verbs[words[0]], Entry{words[1], number(t, words[2]), epoch}})]
			info, payload, err := b.Encode()
			require.NoError(t, err)
			info.Revision = 1
			b, err = Decode(info, payload)
			require.NoError(t, err)
			for _, e := range b {
				told += fmt.Sprintf("; %s at %s epoch=%d", e.World, show(e.Due), e.Epoch)
			}
			_, due := FromListing(saveload.Listing{Info: info})
			return told + "; listed as " + show(due)
		}
	})
}

// Every story is about one world. Each event begins with the time, and "seen" gives the time of the world's entry.
func TestScheduleTranscripts(t *testing.T) {
	const world = "town"
	transcript.Run(t, "testdata/schedule", func(t *testing.T) func([]string) string {
		var s Schedule
		return func(words []string) string {
			switch now := number(t, words[0]); words[1] {
			case "listed":
				s.Expect(NumberOf(world), number(t, words[2]))
			case "seen":
				s.Seen(NumberOf(world), Bucket{{World: world, Due: number(t, words[2])}}.Look(now), now)
			case "unread":
				s.Unread(NumberOf(world), now)
			case "rung":
				s.Rung(world, now)
			default:
				require.Equal(t, "wait", words[1])
			}
			var told []string
			for _, call := range s.ToRing() {
				told = append(told, fmt.Sprintf("ring after %d failures", call.Failures))
			}
			buckets, next := s.ToRead(number(t, words[0]))
			if len(buckets) > 0 {
				told = append(told, "read")
			}
			return strings.Join(append(told, "next "+show(next)), "; ")
		}
	})
}

func TestACrowdIsRungAFewAtATimeAndStopsFurtherReading(t *testing.T) {
	var s Schedule
	buckets := map[Number]Bucket{}
	for i := range 10_000 {
		world := fmt.Sprint("town ", i)
		buckets[NumberOf(world)] = append(buckets[NumberOf(world)], Entry{World: world, Due: 1})
		s.Expect(NumberOf(world), 1)
	}
	read := 0
	for toRead, _ := s.ToRead(1); len(toRead) > 0; toRead, _ = s.ToRead(1) {
		for _, n := range toRead {
			s.Seen(n, buckets[n].Look(1), 1)
			read++
		}
	}
	assert.Less(t, read, Buckets/8)
	first := s.ToRing()
	assert.Len(t, first, ringingAtOnce)
	assert.Empty(t, s.ToRing())
	s.Rung(first[0].World, 1)
	assert.Len(t, s.ToRing(), 1)
}
