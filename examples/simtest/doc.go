// Package simtest holds some bugs, the tests in which package simtest finds them, and their fixes.
//
//	go test -v ./examples/simtest               finds them, and passes
//	go test -tags broken ./examples/simtest     fails, as a test of your own would
package simtest
