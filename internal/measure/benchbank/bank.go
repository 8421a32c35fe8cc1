package benchbank

import (
	"context"
	"fmt"
	"io/fs"
	"testing/fstest"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// The commands besides Transfer.
type (
	// OpenAccounts adds so many accounts.
	OpenAccounts struct{ Count int }
	// SetMoves says how many accounts each tick changes.
	SetMoves struct{ PerTick int }
	// Audit is the query that checks that there are so many accounts, each as it should be, and returns the Books that they amount to.
	Audit struct{ Rows int }
	// Measure is the query that returns a Size.
	Measure struct{}
)

// Size is how large the accounts are, encoded and not compressed, and how often one has been changed.
type Size struct {
	Bytes   int64
	Changes uint64
}

// Content returns an experience whose worlds have the one component "Bank".
func Content() fs.FS {
	const content = "{kind: Experience, name: B_Bank, default: true, actions: [{type: AddComponents, world: [Bank]}]}"
	return fstest.MapFS{"bank.yaml": {Data: []byte(content)}}
}

type bank struct {
	Accounts         world.Table[uint32, Account]
	Transfers, Moves uint64
	MovesPerTick     int
}

// Registry returns the game, with its accounts in a table.
func Registry() *world.Registry {
	registry := world.NewRegistry()
	world.Component[bank](registry, "Bank")
	world.Handle(registry, "OpenAccounts", (*bank).openAccounts)
	world.Handle(registry, "SetMoves", (*bank).setMoves)
	world.Handle(registry, "Transfer", (*bank).transfer)
	world.Query(registry, "Audit", (*bank).audit)
	world.Query(registry, "Measure", (*bank).measure)
	return registry
}

// Fill gives a new world its accounts, saves it, and has each tick change a share of them.
func Fill(ctx context.Context, w *runtime.World, rows int, changed float64) error {
	const perCommand = 100_000
	for left := rows; left > 0; left -= perCommand {
		if _, err := runtime.Ask[struct{}](ctx, w, OpenAccounts{Count: min(left, perCommand)}); err != nil {
			return err
		}
	}
	if _, err := w.Save(ctx); err != nil || changed <= 0 {
		return err
	}
	_, err := runtime.Ask[struct{}](ctx, w, SetMoves{PerTick: max(1, int(changed*float64(rows)))}, runtime.Durable())
	return err
}

func (b *bank) Tick(*world.World) {
	for range b.MovesPerTick {
		id := Moved(b.Moves, b.Accounts.Len())
		b.Accounts.Edit(id).Move(id)
		b.Moves++
	}
}

func (b *bank) openAccounts(_ *world.World, command OpenAccounts) (struct{}, error) {
	for range command.Count {
		id := uint32(b.Accounts.Len())
		b.Accounts.Set(id, NewAccount(id))
	}
	return struct{}{}, nil
}

func (b *bank) setMoves(_ *world.World, command SetMoves) (struct{}, error) {
	b.MovesPerTick = command.PerTick
	return struct{}{}, nil
}

func (b *bank) transfer(_ *world.World, t Transfer) (struct{}, error) {
	from, to := b.Accounts.Edit(t.From), b.Accounts.Edit(t.To)
	if from == nil || to == nil {
		return struct{}{}, fmt.Errorf("there is no account %d or no account %d", t.From, t.To)
	}
	from.Balance -= t.Amount
	to.Balance += t.Amount
	b.Transfers++
	return struct{}{}, nil
}

func (b *bank) audit(_ *world.World, query Audit) (Books, error) {
	digest, err := Digest(b.Accounts.All(), query.Rows, b.Moves)
	return Books{Transfers: b.Transfers, Digest: digest}, err
}

// measure encodes only a sample of the accounts, so that it does not make a tick late.
func (b *bank) measure(*world.World, Measure) (Size, error) {
	rows := b.Accounts.Len()
	sample := map[uint32]Account{}
	for n := range min(rows, 1000) {
		id := Moved(uint64(n), rows)
		sample[id], _ = b.Accounts.Get(id)
	}
	encoded, err := codec.Marshal(sample)
	return Size{Bytes: int64(len(encoded)) * int64(rows) / int64(len(sample)), Changes: 2*b.Transfers + b.Moves}, err
}
