package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pgstore"
	"github.com/greenroom/greenroom/world"
)

// Each node runs this. For one that starts its own servers, see examples/cluster.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	store, err := pgstore.Open(ctx, os.Getenv("STORE_URL"), pgstore.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { log.Println("store closed:", store.Close()) }()

	rt, err := runtime.Start(ctx, runtime.Config{
		Content: os.DirFS("content"), Registry: world.NewRegistry(), Store: store,
		Cluster: cluster.New(cluster.Config{
			Etcd:      []string{os.Getenv("ETCD_ADDRESS")},
			OnEvicted: func(error) { stop() },
		}),
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := rt.Open(ctx, "valley-7", "L_Valley"); err != nil { // on whichever node it belongs
		log.Println(err)
	}
	<-ctx.Done()
	log.Println("worlds handed over:", rt.Stop(context.Background()))
}

// A node does not listen beyond loopback in the clear by accident.
func ExampleConfig() {
	_, err := runtime.Start(context.Background(), runtime.Config{
		Store:   memstore.New(),
		Cluster: cluster.New(cluster.Config{Etcd: []string{"127.0.0.1:2379"}, Listen: ":7000"}),
	})
	fmt.Println(err)
	// Output: invalid request: cluster.Config: ":7000" is beyond loopback; set TLS, or else AllowPlaintext
}
