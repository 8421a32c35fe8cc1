//go:build !race

package indexedjournal

// stride is the step of a sweep over file operations.
const stride = 1
