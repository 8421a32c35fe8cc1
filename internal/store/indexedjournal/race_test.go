//go:build race

package indexedjournal

// The race detector is ten times slower, so under it the sweeps take a sample.
const stride = 13
