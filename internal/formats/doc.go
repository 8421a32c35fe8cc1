// Package formats has only tests. They open stores that released versions wrote, and check that all is there, also after an upgrade
// that was killed. They also try everything that reads a large world, on each kind of store.
//
// The folders in testdata are never changed or removed. A new format gets a new one, written by
//
//	GREENROOM_WRITE_FORMAT=format3 go test ./internal/formats -run Write
package formats
