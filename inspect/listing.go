package inspect

import (
	"iter"
	"net/url"
	"slices"

	"github.com/greenroom/greenroom/saveload"
)

type listings = iter.Seq2[saveload.Listing, error]

// storedList says how to search one kind of stored thing. A store can find only the exact start of a name, and has an order of its
// own. So a search reads the names and sorts them, up to a limit.
type storedList struct {
	all    listings
	nameOf func(saveload.Slot) string
	// exact walks those that the store itself can find for the search. It is used when all is too long.
	exact listings
}

// listView is a page of stored worlds, users or slots.
type listView struct {
	Search search
	Rows   []saveload.Listing
	Pager  pager
	// CutAt is how many names were read, if there are more.
	CutAt int
}

func (in *inspector) listPage(query url.Values, s search, list storedList) (listView, error) {
	v := listView{Search: s}
	at, err := pageNumber(query)
	if err != nil {
		return v, err
	}
	found, cut, err := in.scan(list.all, s, list.nameOf)
	if cut {
		v.CutAt = in.scanLimit
	}
	if cut && s.Typed != "" {
		var more []saveload.Listing
		more, _, err = in.scan(list.exact, s, list.nameOf)
		found = append(found, more...)
	}
	if err != nil {
		return v, err
	}
	slices.SortFunc(found, func(a, b saveload.Listing) int { return compareSlots(a.Slot, b.Slot) })
	found = slices.CompactFunc(found, func(a, b saveload.Listing) bool { return a.Slot == b.Slot })

	// The links name the first row of their page, so that rows which come and go do not shift the others out of sight.
	from := firstRow(at, len(found))
	if query.Has("fromUser") || query.Has("fromName") {
		first := saveload.Slot{User: query.Get("fromUser"), Name: query.Get("fromName")}
		from, _ = slices.BinarySearchFunc(found, first, func(l saveload.Listing, s saveload.Slot) int { return compareSlots(l.Slot, s) })
	}
	v.Rows = found[from:min(from+pageRows, len(found))]
	v.Pager.Summary = summary(from, len(v.Rows), len(found))
	linkTo := func(first saveload.Slot) string {
		return changed(query, "page", "", "fromUser", first.User, "fromName", first.Name)
	}
	if from > 0 {
		v.Pager.First, v.Pager.Previous = linkTo(saveload.Slot{}), linkTo(found[max(0, from-pageRows)].Slot)
	}
	if from+pageRows < len(found) {
		v.Pager.Next = linkTo(found[from+pageRows].Slot)
	}
	return v, nil
}

// scan returns what a search finds among the first names of a list, and whether the list has more names.
func (in *inspector) scan(list listings, s search, nameOf func(saveload.Slot) string) (found []saveload.Listing, cut bool, err error) {
	read := 0
	for listing, err := range list {
		if err != nil {
			return nil, false, err
		}
		if read == in.scanLimit {
			return found, true, nil
		}
		read++
		if s.finds(nameOf(listing.Slot)) {
			found = append(found, listing)
		}
	}
	return found, false, nil
}

func compareSlots(a, b saveload.Slot) int {
	if a.User != b.User {
		return compareNames(a.User, b.User)
	}
	return compareNames(a.Name, b.Name)
}
