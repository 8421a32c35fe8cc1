package engine

import "sync"

// Tray is where senders leave an actor requests that it could not answer yet, which spares it a turn for each. The actor opens
// it and hands out tickets, and closes it before it does anything that would answer such a request. Its zero value is closed.
type Tray[T any] struct {
	mu      sync.Mutex
	opening uint64 // counts them
	isOpen  bool
	items   []T
}

// Ticket is valid for one opening of a tray. The zero ticket is valid for none.
type Ticket[T any] struct {
	tray    *Tray[T]
	opening uint64
}

// Open opens a tray that is closed, and returns the ticket of the present opening.
func (t *Tray[T]) Open() Ticket[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isOpen {
		t.opening, t.isOpen = t.opening+1, true
	}
	return Ticket[T]{t, t.opening}
}

// Close passes what was left in the tray to take, in order.
func (t *Tray[T]) Close(take func(T)) {
	t.mu.Lock()
	t.isOpen = false
	t.mu.Unlock()
	for _, item := range t.items { // nobody else touches them while it is closed
		take(item)
	}
	clear(t.items)
	t.items = t.items[:0]
}

// Leave puts an item in the tray, and reports whether it could. If not, the sender must tell the actor.
func (t Ticket[T]) Leave(item T) bool {
	if t.tray == nil {
		return false
	}
	t.tray.mu.Lock()
	defer t.tray.mu.Unlock()
	if !t.tray.isOpen || t.tray.opening != t.opening {
		return false
	}
	t.tray.items = append(t.tray.items, item)
	return true
}
