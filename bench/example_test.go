package bench_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/greenroom/greenroom/bench"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func Example() {
	report, err := bench.Run(context.Background(), bench.Config{Workload: bench.Load, Clients: 8, Duration: 100 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report {
		fmt.Println(result.Name(), "verified:", result.Verified)
	}
	// Output:
	// load/warm verified: true
	// load/reopened verified: true
}

func Example_yourOwnStoreAndType() {
	type Inventory struct{ Items []uint64 }
	inventories := saveload.Schema[Inventory]{Name: "inventory", Version: 1}

	report, err := bench.Run(context.Background(), bench.Config{
		Workload: bench.Save,
		Target: bench.Target{Name: "mine", KeepOpen: true, Store: func(context.Context, string) (saveload.Store, error) {
			return memstore.New(), nil
		}},
		Values:   bench.Typed(inventories, func(n uint64) Inventory { return Inventory{Items: []uint64{n, n / 2}} }),
		Duration: 100 * time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	noneRefused, err := bench.Require("refused<1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Check(noneRefused))
	// Output: <nil>
}
