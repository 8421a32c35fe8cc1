package inspect

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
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

// firstRow returns where a numbered page begins. A page past the end stands for the last.
func firstRow(page, total int) int { return min(page-1, max(total-1, 0)/pageRows) * pageRows }

// numbered returns the links between the numbered pages of a list.
func numbered(query url.Values, page, total int) pager {
	from := firstRow(page, total)
	p := pager{Summary: summary(from, min(pageRows, total-from), total)}
	linkTo := func(row int) string { return changed(query, "page", strconv.Itoa(1+row/pageRows)) }
	if from > 0 {
		p.First, p.Previous = linkTo(0), linkTo(from-pageRows)
	}
	if from+pageRows < total {
		p.Next = linkTo(from + pageRows)
	}
	return p
}

// summary says which rows a page has, given how many come before them.
func summary(before, shown, total int) string {
	if shown == 0 {
		return ""
	}
	return fmt.Sprintf("%s–%s of %s", count(before+1), count(before+shown), count(total))
}

// href returns the link to a view, given names and values in turn.
func href(parameters ...string) string { return changed(nil, parameters...) }

// changed returns the link to a query with other parameters, given as names and values in turn. An empty value removes one.
func changed(query url.Values, parameters ...string) string {
	result := url.Values{}
	maps.Copy(result, query)
	for pair := range slices.Chunk(parameters, 2) {
		result.Set(pair[0], pair[1])
		if pair[1] == "" {
			result.Del(pair[0])
		}
	}
	return "?" + result.Encode()
}
