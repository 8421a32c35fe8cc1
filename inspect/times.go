package inspect

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// moment reads a parameter that is the zero time when it is missing. A time without a zone is in UTC, as all on the page are.
func moment(query url.Values, name string) (time.Time, error) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(query.Get(name)), "UTC"))
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02 15:04:05Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return lastTimeOfDay(clock), nil
		}
	}
	return time.Time{}, fmt.Errorf("%w: %s is %.64q, and must be a time such as 14:03 or 2026-03-01 14:03:20", saveload.ErrInvalid, name, text)
}

// lastTimeOfDay returns when a clock last showed a time. It allows for an hour ahead, since people round the end of a span up.
func lastTimeOfDay(clock time.Time) time.Time {
	latest := time.Now().UTC().Add(time.Hour)
	t := time.Date(latest.Year(), latest.Month(), latest.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	if t.After(latest) {
		return t.AddDate(0, 0, -1)
	}
	return t
}

func formTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime)
}

// exactTime is for links, which must not round.
func exactTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
