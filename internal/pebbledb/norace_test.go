//go:build !race

package pebbledb

// stride is the step of a sweep over file operations.
const stride = 1
