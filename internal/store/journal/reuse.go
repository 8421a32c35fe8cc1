package journal

import (
	"errors"
	"io/fs"
	"math"
)

// Pin keeps the segments that are in use at a range of stamps from being reused or removed.
type Pin struct {
	journal  *Journal
	from, to uint64
}

// Pin covers a stamp and all later ones.
func (j *Journal) Pin(from uint64) *Pin {
	p := &Pin{j, from, math.MaxUint64}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pins[p] = struct{}{}
	return p
}

// Limit lets go of the stamps after to.
func (p *Pin) Limit(to uint64) {
	p.journal.mu.Lock()
	defer p.journal.mu.Unlock()
	p.to = to
}

// Release ends the pin.
func (p *Pin) Release() {
	p.journal.mu.Lock()
	defer p.journal.mu.Unlock()
	delete(p.journal.pins, p)
}

// Full describes a segment that takes no more frames.
type Full struct {
	Number    uint64
	Size      int64
	Condemned bool
}

// FullAt returns the full segments that have no frame after a stamp.
func (j *Journal) FullAt(stamp uint64) (full []Full) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	for _, g := range j.segments {
		if !g.active && !g.retired && g.last <= stamp {
			full = append(full, Full{g.number, g.size, g.condemned})
		}
	}
	return full
}

// Retire says that nothing refers to a full segment from a durable stamp on, and that the index covers its frames.
func (j *Journal) Retire(number, stamp uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.segments[number].retired, j.segments[number].unusedFrom = true, stamp
}

// Condemn is EndSegment, and also keeps every present segment from being reused, so that its old bytes go with it.
func (j *Journal) Condemn() {
	j.EndSegment()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, g := range j.segments {
		g.condemned = true
	}
}

// Condemned counts the condemned segments that are still in the folder, and those of them that are not retired.
func (j *Journal) Condemned() (present, inUse int) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	for _, g := range j.segments {
		if g.condemned {
			if present++; !g.retired {
				inUse++
			}
		}
	}
	return present, inUse
}

func (j *Journal) unused(g *segment) bool {
	if !g.retired {
		return false
	}
	for p := range j.pins {
		if g.first <= p.to && p.from < g.unusedFrom {
			return false
		}
	}
	return true
}

func (g *segment) reusable(wantedBytes int64) bool {
	return !g.condemned && wantedBytes/2 <= g.size && g.size <= 2*wantedBytes
}

func (j *Journal) spare(wantedBytes int64) *segment {
	for _, g := range j.segments {
		if j.unused(g) && g.reusable(wantedBytes) {
			return g
		}
	}
	return nil
}

// Trim removes the segments that nothing needs, apart from keepBytes of them to reuse. One Trim may run at a time.
func (j *Journal) Trim(keepBytes int64) error {
	for _, g := range j.excess(keepBytes) {
		if err := j.disk.Remove(j.path(g.number)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		j.mu.Lock()
		delete(j.segments, g.number)
		j.mu.Unlock()
	}
	return nil
}

// excess returns the segments to remove. It marks them as not to be reused, so that they can be removed with no lock held.
func (j *Journal) excess(keepBytes int64) (excess []*segment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	wantedBytes := j.newSegmentBytes()
	for _, g := range j.segments {
		switch {
		case !j.unused(g):
		case g.reusable(wantedBytes) && g.size <= keepBytes:
			keepBytes -= g.size
		default:
			g.condemned, excess = true, append(excess, g)
			j.closeReader(g)
		}
	}
	return excess
}
