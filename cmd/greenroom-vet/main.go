// Greenroom-vet reports what a world's game code must avoid if it is to run alike every time: the real clock, global random
// numbers, goroutines, and effects that follow the order of a walk over a map.
//
//	go get -tool github.com/greenroom/greenroom/cmd/greenroom-vet
//	go tool greenroom-vet ./...
//	go vet -vettool="$(go tool -n greenroom-vet)" ./...
//
// docs/testing-reference.md says what counts as game code.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/greenroom/greenroom/internal/sim/simvet"
)

func main() { singlechecker.Main(simvet.Analyzer) }
