package table

// Browse shows each *K and *V from a key on, in key order, until visit returns false. With backward, it shows those before the key,
// the greatest first. A nil key stands before all rows. It changes nothing, and returns how many rows come before the key.
func (t *Table[K, V]) Browse(key any, backward bool, visit func(key, row any) bool) (before int) {
	s := t.store
	if s == nil {
		return 0
	}
	var from position
	if key != nil {
		from, _ = s.order.seek(&s.contents, *key.(*K))
	}
	before = from.offset
	for i := range from.run {
		before += len(s.order.runs[i].slots)
	}
	step := s.order.after
	if backward {
		step, from = s.order.before, s.order.before(from)
	}
	for at := from; at.run >= 0 && at.run < len(s.order.runs); at = step(at) {
		r := s.pages.row(s.order.runs[at.run].slots[at.offset])
		if !visit(&r.key, &r.value) {
			break
		}
	}
	return before
}

func (o *order[K, V]) after(p position) position {
	if p.offset+1 < len(o.runs[p.run].slots) {
		return position{p.run, p.offset + 1}
	}
	return position{run: p.run + 1}
}

// before returns a position in the run -1 for the first slot.
func (o *order[K, V]) before(p position) position {
	switch {
	case p.offset > 0:
		return position{p.run, p.offset - 1}
	case p.run == 0:
		return position{run: -1}
	}
	return position{p.run - 1, len(o.runs[p.run-1].slots) - 1}
}
