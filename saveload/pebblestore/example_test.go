package pebblestore_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

func ExampleOpen_mustExist() {
	_, err := pebblestore.Open("no/such/folder", pebblestore.Options{MustExist: true})
	fmt.Println(errors.Is(err, fs.ErrNotExist))
	// Output: true
}

func ExampleBackup() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "saves")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	store, err := pebblestore.Open(filepath.Join(dir, "data"), pebblestore.Options{Memory: 32 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	key := saveload.Key{Slot: saveload.Slot{User: "ana", Name: "options"}}
	store.Commit(ctx, []saveload.Txn{{Writes: []saveload.Write{{Key: key, Record: saveload.Record{Data: []byte("loud")}}}}})

	err = pebblestore.Backup(ctx, store, filepath.Join(dir, "monday"), func(keys int, bytes int64) {
		fmt.Println(keys, "key and", bytes, "bytes copied")
	})
	fmt.Println(err)
	// Output:
	// 1 key and 4 bytes copied
	// <nil>
}
