package pgstore_test

import (
	"context"
	"log"
	"os"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := pgstore.Open(ctx, os.Getenv("DATABASE_URL"), pgstore.Options{Schema: "saves"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()

	rt, err := runtime.Start(ctx, runtime.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	if err := rt.Stop(ctx); err != nil {
		log.Fatal(err)
	}
}
