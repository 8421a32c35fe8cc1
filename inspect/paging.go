package inspect

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"github.com/greenroom/greenroom/saveload"
)

const pageRows = 50

// pager holds the links under a table. One that is empty is not shown.
type pager struct {
	Summary               string
	First, Previous, Next string
}

// number reads a parameter that is 0 when it is missing.
func number(query url.Values, name string, bits int) (uint64, error) {
	if query.Get(name) == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(query.Get(name), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%w: %s must be a whole number below 2^%d", saveload.ErrInvalid, name, bits)
	}
	return n, nil
}

// pageNumber counts from 1.
func pageNumber(query url.Values) (int, error) {
	n, err := number(query, "page", 24)
	return max(1, int(n)), err
}

func numbered(query url.Values, page int, more bool) (p pager) {
	link := func(page int) string {
		changed := maps.Clone(query)
		changed.Set("page", strconv.Itoa(page))
		return "?" + changed.Encode()
	}
	if page > 1 {
		p.First, p.Previous = link(1), link(page-1)
	}
	if more {
		p.Next = link(page + 1)
	}
	return p
}
