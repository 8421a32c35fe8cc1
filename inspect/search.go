package inspect

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/greenroom/greenroom/internal/text/names"
)

// search is what someone has typed into the search box of any list. It finds any part of a name, in any letter case.
type search struct {
	Typed  string // without the spaces around it
	View   string // the list that is being searched
	folded string
}

func searchOf(query url.Values, view string) search {
	typed := names.Trim(cmp.Or(query.Get("q"), query.Get("prefix"))) // links from earlier versions have prefix
	return search{Typed: typed, View: view, folded: names.Fold(typed)}
}

func (s search) finds(name string) bool {
	return s.folded == "" || strings.Contains(names.Fold(name), s.folded)
}

// Elsewhere returns the links to the same search in the other lists.
func (s search) Elsewhere() (links []link) {
	for _, list := range [][2]string{{"worlds", "open worlds"}, {"stored", "stored worlds"}, {"users", "users"}, {"slots", "slots"}} {
		if s.Typed != "" && list[0] != s.View {
			links = append(links, link{list[1], href("view", list[0], "q", s.Typed)})
		}
	}
	return links
}

// compareNames orders names as people do: valley-2 comes before Valley-10. Only equal names compare as equal.
func compareNames(a, b string) int {
	restA, restB := a, b
	for restA != "" && restB != "" {
		var order int
		if isDigit(restA[0]) && isDigit(restB[0]) {
			var numberA, numberB string
			numberA, restA = cutNumber(restA)
			numberB, restB = cutNumber(restB)
			order = cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
		} else {
			order = cmp.Compare(lower(restA[0]), lower(restB[0]))
			restA, restB = restA[1:], restB[1:]
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(restA), len(restB)), cmp.Compare(a, b))
}

// cutNumber returns the digits at the start of a text, without leading zeros, and what follows them.
func cutNumber(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return strings.TrimLeft(text[:end], "0"), text[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
