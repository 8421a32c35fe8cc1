//go:build !amd64

package engine

func prefetchTicker(*Ticker) {}
func prefetch(*Footprint)    {}
