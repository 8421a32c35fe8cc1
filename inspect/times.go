package inspect

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// formLayout is how a browser's field for a date and a time has them. It leaves out seconds that are 0.
const formLayout = "2006-01-02T15:04:05"

// moment reads a parameter that is the zero time when it is missing. A time without a zone is in UTC, as all on the page are.
func moment(query url.Values, name string) (time.Time, error) {
	text := strings.TrimSpace(query.Get(name))
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{formLayout, "2006-01-02T15:04", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%w: %s is %.64q, and must be a time such as 2026-03-01T14:03:00", saveload.ErrInvalid, name, text)
}

func formTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(formLayout)
}
