//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// audit checks what the store holds, from a runtime with no cluster.
func audit(ctx context.Context, postgres string, acknowledged []report) (err error) {
	store, err := pgstore.Open(ctx, postgres, pgstore.Options{MustExist: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	rt, err := runtime.Start(ctx, backend(store))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx))) }()

	var markets map[string]Market
	var readErr error
	if err := await(ctx, "the last shipments", recoveryLimit, func() (arrived bool) {
		markets, arrived, readErr = readMarkets(ctx, rt)
		return arrived || readErr != nil
	}); err != nil || readErr != nil {
		return errors.Join(err, readErr)
	}
	carried, err := countPurses(ctx, rt)
	if err != nil {
		return err
	}
	return judge(markets, carried, acknowledged)
}

func readMarkets(ctx context.Context, rt *runtime.Runtime) (markets map[string]Market, arrived bool, err error) {
	markets, underWay := map[string]Market{}, 0
	for i := range worlds {
		w, err := rt.Open(ctx, worldName(i), "", runtime.ResumeOnly())
		if err != nil {
			return nil, false, err
		}
		m, err := runtime.Ask[Market](ctx, w, Books{})
		if err != nil {
			return nil, false, err
		}
		markets[w.Name()], underWay = m, underWay+m.Shipped-m.Received
	}
	return markets, underWay <= 0, nil
}

func countPurses(ctx context.Context, rt *runtime.Runtime) (total int, err error) {
	w, err := rt.Open(ctx, "audit", "")
	if err != nil {
		return 0, err
	}
	for i := range users {
		player, err := w.Join(ctx, userName(i))
		if err != nil {
			return 0, err
		}
		items, err := runtime.Ask[int](ctx, player, Count{})
		if err != nil {
			return 0, err
		}
		total += items
	}
	return total, nil
}

func judge(markets map[string]Market, carried int, acknowledged []report) error {
	items, shipped, missing, repeated := carried, 0, 0, 0
	for _, m := range markets {
		items, shipped = items+m.Stock, shipped+m.Shipped
		for _, times := range m.Receipts.All() {
			repeated += times - 1
		}
	}
	for _, r := range acknowledged {
		if _, applied := markets[r.World].Receipts.Get(r.Receipt); !applied {
			missing++
		}
	}
	fmt.Printf("items: %d at the start, %d at the end; %d in purses, %d shipped between worlds\n", worlds*initialStock, items, carried, shipped)
	fmt.Printf("trades: %d acknowledged as durable, %d missing, %d applied twice\n", len(acknowledged), missing, repeated)
	if items != worlds*initialStock || missing > 0 || repeated > 0 {
		return errors.New("the books do not balance")
	}
	return nil
}
