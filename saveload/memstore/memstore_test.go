package memstore_test

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestKeepsTheStoreContract(t *testing.T) {
	storetest.Run(t, storetest.Config{Open: func(string) (saveload.Store, error) { return memstore.New(), nil }})
}

func ExampleNew() {
	store := memstore.New()
	key := saveload.Key{Slot: saveload.Slot{User: "ana", Name: "options"}}
	_, err := store.Load(context.Background(), key, 0)
	fmt.Println(err)
	// Output: not found
}
