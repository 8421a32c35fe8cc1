//go:build race

package simsuite

// The race detector slows a run about tenfold, and has something to see only on threads.
const fixedSeeds, comparedSeeds, threadedSeeds = 400, 50, 25
