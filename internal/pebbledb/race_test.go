//go:build race

package pebbledb

// The race detector is ten times slower, so under it the sweeps take a sample.
const stride = 13
