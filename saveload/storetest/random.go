package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/greenroom/greenroom/saveload"
)

// client makes random requests about a few keys, based on the heads that it saw last.
type client struct {
	*rand.Rand
	keys []saveload.Key
	seen map[saveload.Key]saveload.Head
	last *saveload.Txn
}

func newClient(seed uint64) *client {
	return &client{
		Rand: rand.New(rand.NewPCG(seed, 0)),
		keys: []saveload.Key{slot("ana", "a"), slot("bo", "a"), profile("ana"), world("a")},
		seen: map[saveload.Key]saveload.Head{},
	}
}

func (c *client) next() (requests []request) {
	key := c.keys[c.IntN(len(c.keys))]
	switch n := c.IntN(100); {
	case n < 55:
		for range 1 + c.IntN(2) {
			requests = append(requests, request{Txn: c.txn()})
		}
		return requests
	case n < 70:
		return []request{{Heads: c.keys}}
	case n < 85:
		return []request{{Load: &key}}
	case n < 92:
		return []request{{Load: &key, Revision: c.seen[key].Revision - uint64(c.IntN(2))}}
	case n < 99:
		return []request{{List: &saveload.Query{AllUsers: true, Limit: 9}}}
	}
	return []request{{Erase: "ana"}}
}

func (c *client) txn() *saveload.Txn {
	if c.last == nil || c.IntN(10) > 0 {
		t := txn()
		for _, i := range c.Perm(len(c.keys))[:1+c.IntN(2)] {
			t.Writes = append(t.Writes, c.write(c.keys[i]))
		}
		c.last = &t
	}
	return c.last
}

func (c *client) write(key saveload.Key) saveload.Write {
	head := c.seen[key]
	w := put(key, head.Serial, fmt.Sprint(c.Uint64(), strings.Repeat(".", c.IntN(1000))))
	switch c.IntN(10) {
	case 0:
		w = remove(key, head.Serial)
	case 1:
		w = claim(key, head.Serial, fmt.Sprint("holder ", c.IntN(3)))
	case 2:
		w = saveload.Write{Key: key, Kind: saveload.WriteTouch, Expect: head.Serial}
	case 3:
		w.History = 1 + c.IntN(4)
	}
	if head.Holder != "" && c.IntN(4) > 0 || c.IntN(20) == 0 {
		w.Epoch = head.Epoch
	}
	w.Force, w.Release = c.IntN(4) == 0, c.IntN(4) == 0
	return w
}

func (c *client) learn(r request, a answer) {
	for i, head := range a.Heads {
		if r.Txn != nil && i < len(r.Txn.Writes) {
			c.seen[r.Txn.Writes[i].Key] = head
		} else if i < len(r.Heads) {
			c.seen[r.Heads[i]] = head
		}
	}
}

func randomWorkMatchesModel(s *subject) {
	c, m := newClient(1), newModel()
	for call := range 400 {
		requests := c.next()
		for i, got := range ask(s.t.Context(), s.store, requests) {
			var want answer
			m, want = m.step(requests[i])
			s.Equal(want, got, "call %d: %+v %+v", call, requests[i], requests[i].Txn)
			c.learn(requests[i], got)
		}
	}
	entries := slices.DeleteFunc(s.dump(), func(e saveload.Entry) bool { return e.Floor != nil })
	s.Len(entries, len(m.entries))
	for _, e := range entries {
		s.Equal(m.entries[e.Key], e)
	}
}

func concurrentWorkIsLinearizable(s *subject) {
	const clients, calls = 5, 80
	var clock atomic.Int64
	var running sync.WaitGroup
	histories := make([][]porcupine.Operation, clients)
	for id := range clients {
		running.Go(func() {
			c := newClient(uint64(100 + id))
			for range calls {
				requests, start := c.next(), clock.Add(1)
				answers := ask(s.t.Context(), s.store, requests)
				end := clock.Add(1)
				for i, a := range answers {
					c.learn(requests[i], a)
					histories[id] = append(histories[id], porcupine.Operation{Input: requests[i], Output: a, Call: start, Return: end})
				}
			}
		})
	}
	running.Wait()
	history := slices.Concat(histories...)
	for _, op := range history {
		if a := op.Output.(answer); a.Verdict != saveload.Conflicted && !same(a.Err, saveload.ErrNotFound) {
			s.NoError(a.Err)
		}
	}
	result := porcupine.CheckOperationsTimeout(porcupine.Model{
		Init:  func() any { return newModel() },
		Equal: same[any],
		Step: func(state, input, output any) (bool, any) {
			next, want := state.(model).step(input.(request))
			return same(want, output.(answer)), next
		},
	}, history, time.Minute)
	s.Equal(porcupine.Ok, result, "no order of the calls, one at a time, gives the answers that the store gave")
}
