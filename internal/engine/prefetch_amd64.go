package engine

// prefetchFootprint asks the processor for f itself, which may be nil: a prefetch never faults.
//
//go:noescape
func prefetchFootprint(f *Footprint)

// prefetch asks the processor for what f lists.
//
//go:noescape
func prefetch(f *Footprint)
