package link

// overhead is added to the size of each body, so that one limit in bytes also bounds their number.
const overhead = 1 << 10

func cost(size int) int { return size + overhead }

// backlog holds the bodies that wait for room in the window. Its lanes take turns, one body each, so that a lane with
// much to say holds up no other. The zero value is empty.
type backlog struct {
	lanes map[string]*lane
	turns []*lane // the lanes, with the one whose turn it is first
	bytes int
}

type lane struct {
	name   string
	bodies [][]byte
	bytes  int
}

func (b *backlog) empty() bool { return len(b.turns) == 0 }

func (b *backlog) bytesIn(name string) int {
	if l := b.lanes[name]; l != nil {
		return l.bytes
	}
	return 0
}

func (b *backlog) push(name string, body []byte) {
	l := b.lanes[name]
	if l == nil {
		if b.lanes == nil {
			b.lanes = map[string]*lane{}
		}
		l = &lane{name: name}
		b.lanes[name], b.turns = l, append(b.turns, l)
	}
	l.bodies = append(l.bodies, body)
	l.bytes += cost(len(body))
	b.bytes += cost(len(body))
}

func (b *backlog) pop() []byte {
	l := shift(&b.turns)
	body := shift(&l.bodies)
	l.bytes -= cost(len(body))
	b.bytes -= cost(len(body))
	if len(l.bodies) > 0 {
		b.turns = append(b.turns, l)
	} else {
		delete(b.lanes, l.name)
	}
	return body
}

// shift takes the first item off a queue, and leaves no reference to it behind.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
