package saveload

import (
	"strconv"
	"strings"
	"unicode"
)

// Slot names a save. Any Unicode text is a valid user or name, and neither is ever used as a path.
type Slot struct {
	User string
	Name string
}

// String returns "user/name", quoting a part that could be misread or could disturb a terminal.
func (s Slot) String() string { return quoteIfOdd(s.User) + "/" + quoteIfOdd(s.Name) }

// String names the key for people, such as "slot ana/options" or "world valley-7".
func (k Key) String() string {
	switch k.Space {
	case SpaceWorlds:
		return "world " + quoteIfOdd(k.Name)
	case SpaceProfiles:
		if k.Name != "" { // the runtime keeps a user's inbox beside the profile
			return quoteIfOdd(k.Name) + " of " + quoteIfOdd(k.User)
		}
		return "profile " + quoteIfOdd(k.User)
	default:
		return "slot " + k.Slot.String()
	}
}

func quoteIfOdd(text string) string {
	odd := func(r rune) bool {
		return r == '/' || r == '"' || r == ' ' || r == unicode.ReplacementChar || !unicode.IsPrint(r)
	}
	if text == "" || strings.ContainsFunc(text, odd) {
		return strconv.Quote(text)
	}
	return text
}
