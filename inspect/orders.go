package inspect

import (
	"hash/maphash"
	"slices"
	"strconv"
	"sync"
)

// A shelf keeps at most so many orders, with so many names in all.
const shelfOrders, shelfNames = 32, 500_000

// keptOrders remembers the lists of worlds that first pages were cut from. Lateness and the like change all the time, so the later
// pages would otherwise miss some worlds and repeat others.
//
// A first page makes a new order with each refresh. Those that someone has followed to another page are kept apart, so that the
// new ones do not push them out.
type keptOrders struct {
	mu                sync.Mutex
	offered, followed shelf
}

type order struct {
	id    string // a hash of the names, so that a list which does not change is kept once
	names []string
}

var orderSeed = maphash.MakeSeed()

func orderOf(names []string) order {
	var hash maphash.Hash
	hash.SetSeed(orderSeed)
	for _, name := range names {
		maphash.WriteComparable(&hash, name)
	}
	return order{strconv.FormatUint(hash.Sum64(), 36), names}
}

func (k *keptOrders) offer(o order) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.offered.put(o)
}

func (k *keptOrders) follow(id string) (order, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, o := range slices.Concat(k.followed, k.offered) {
		if o.id == id {
			k.followed.put(o)
			return o, true
		}
	}
	return order{}, false
}

// shelf holds orders, the one that was used last first.
type shelf []order

func (s *shelf) put(o order) {
	kept, names := shelf{o}, len(o.names)
	for _, other := range *s {
		if other.id != o.id && len(kept) < shelfOrders && names+len(other.names) <= shelfNames {
			kept, names = append(kept, other), names+len(other.names)
		}
	}
	*s = kept
}
