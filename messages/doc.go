// Package messages holds every message that greenroom's actors exchange. The requests that a world's handle sends are in
// requests.go, under the table that routes them. The other messages are in a file for each receiver.
//
// It is machinery: programs use package runtime. A message is immutable, or its sender gives it up, and one with a
// Reply is answered exactly once.
package messages
