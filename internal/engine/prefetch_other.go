//go:build !amd64

package engine

func prefetchFootprint(*Footprint) {}
func prefetch(*Footprint)          {}
