package saveload_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// startSaves runs a runtime on a store in memory. A program would set DataDir instead.
func startSaves(ctx context.Context) (saves saveload.Saves, stop func()) {
	rt, err := runtime.Start(ctx, runtime.Config{Store: memstore.New()})
	check(err)
	return rt.Saves(), func() { check(rt.Stop(ctx)) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	type Settings struct{ Volume int }
	settings := saveload.Schema[Settings]{Name: "settings", Version: 1}
	slot := saveload.Slot{User: "ana", Name: "settings"}

	value, _, err := settings.Load(ctx, saves, slot)
	if errors.Is(err, saveload.ErrNotFound) { // the only error after which a default is safe
		value, err = Settings{Volume: 5}, nil
	}
	check(err)

	op := settings.SaveAsync(saves, slot, value)
	value.Volume = 11 // too late for that save
	revision, err := op.Wait(ctx)
	check(err)

	value, _, err = settings.Load(ctx, saves, slot)
	fmt.Println(revision, value, err)
	// Output: 1 {5} <nil>
}

func ExampleMigrate() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	type PurseV1 struct{ Coins int }
	type Purse struct{ Cents int }
	slot := saveload.Slot{User: "ana", Name: "purse"}
	_, err := saveload.Schema[PurseV1]{Name: "purse", Version: 1}.Save(ctx, saves, slot, PurseV1{Coins: 3})
	check(err)

	purse, err := saveload.Declare(saveload.Schema[Purse]{Name: "purse", Version: 2, Migrations: []saveload.Migration{
		saveload.Migrate(1, func(old PurseV1) (Purse, error) { return Purse{Cents: 100 * old.Coins}, nil }),
	}})
	check(err)
	value, info, err := purse.Load(ctx, saves, slot)
	fmt.Println(value.Cents, "from version", info.Version, err)
	// Output: 300 from version 1 <nil>
}

func ExampleCommit() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	gold := saveload.Schema[int]{Name: "gold"}
	ana, bo := saveload.Slot{User: "ana", Name: "gold"}, saveload.Slot{User: "bo", Name: "gold"}
	revision, err := gold.Save(ctx, saves, ana, 10)
	check(err)

	gift := []saveload.Change{
		gold.Change(ana, 7, saveload.IfRevision(revision)),
		gold.Change(bo, 3, saveload.IfAbsent()),
	}
	fmt.Println(saveload.Commit(ctx, saves, gift...))
	fmt.Println(saveload.Commit(ctx, saves, gift...))
	// Output:
	// [2 1] <nil>
	// [] slot ana/gold: the slot has changed: it holds revision 2, not 1
}

func ExampleClaimSlot() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	gold := saveload.Schema[int]{Name: "gold"}
	slot := saveload.Slot{User: "ana", Name: "gold"}
	lobby, err := saveload.ClaimSlot(ctx, saves, slot, "lobby", func(claim *saveload.Claim) {
		_, err := gold.Save(ctx, saves, slot, 42, claim, saveload.Queue)
		check(errors.Join(err, claim.Release(ctx)))
	})
	check(err)

	match, err := saveload.ClaimSlot(ctx, saves, slot, "match", nil)
	check(err)
	value, _, err := gold.Claimed(match)
	fmt.Println(value, err)

	_, err = gold.Save(ctx, saves, slot, 0, lobby)
	fmt.Println(err)
	// Output:
	// 42 <nil>
	// slot ana/gold: the claim is lost
}

func ExampleRestore() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	slot := saveload.Slot{User: "ana", Name: "notes"}
	for _, text := range []string{"good", "oops"} {
		_, err := saveload.Raw.Save(ctx, saves, slot, []byte(text))
		check(err)
	}
	kept, err := saveload.History(ctx, saves, slot)
	check(err)
	_, err = saveload.Restore(ctx, saves, slot, kept[1].Revision)
	check(err)

	text, info, err := saveload.Raw.Load(ctx, saves, slot)
	fmt.Println(string(text), info.Revision, err)
	// Output: good 3 <nil>
}

func ExampleList() {
	ctx := context.Background()
	saves, stop := startSaves(ctx)
	defer stop()

	for _, name := range []string{"auto-1", "auto-2", "auto-3", "manual"} {
		_, err := saveload.Raw.Save(ctx, saves, saveload.Slot{User: "ana", Name: name}, nil)
		check(err)
	}
	query := saveload.Query{User: "ana", Prefix: "auto-", Limit: 2}
	for {
		page, err := saveload.List(ctx, saves, query)
		check(err)
		for _, listing := range page {
			fmt.Println(listing.Slot)
		}
		if len(page) < query.Limit {
			break
		}
		query.After = &page[len(page)-1].Slot
	}
	// Output:
	// ana/auto-1
	// ana/auto-2
	// ana/auto-3
}
