package storetest_test

import (
	"testing"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/storetest"
)

func ExampleRun() {
	// In a _test.go file, this is func TestMyStore(t *testing.T).
	_ = func(t *testing.T) {
		storetest.Run(t, storetest.Config{
			Open: func(string) (saveload.Store, error) { return memstore.New(), nil },
		})
	}
}
