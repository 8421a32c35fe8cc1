package engine

// prefetchTicker asks the processor for all of t.
//
//go:noescape
func prefetchTicker(t *Ticker)

// prefetch asks the processor for what f lists. Its owner may be changing f meanwhile, since a prefetch never faults.
//
//go:noescape
func prefetch(f *Footprint)
