package main

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/internal/measure/benchbank"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// transfers is what clients have had acknowledged.
type transfers struct {
	books     benchbank.Books
	perSecond float64
	waits     []float64 // of the first client, in milliseconds
}

// makeTransfers has each client make one transfer after another, and at least one.
func makeTransfers(ctx context.Context, clients, rows int, duration time.Duration, transfer func(benchbank.Transfer) error) (transfers, error) {
	var (
		all     transfers
		mu      sync.Mutex
		running errgroup.Group
	)
	start := time.Now()
	for client := range clients {
		running.Go(func() error {
			var books benchbank.Books
			random := rand.New(rand.NewPCG(rand.Uint64(), 0))
			for began := time.Since(start); books.Transfers == 0 || began < duration && ctx.Err() == nil; {
				t := benchbank.RandomTransfer(random, rows)
				if err := transfer(t); err != nil {
					return err
				}
				books.Note(t)
				ended := time.Since(start)
				if client == 0 {
					all.waits = append(all.waits, (ended-began).Seconds()*1e3)
				}
				began = ended
			}
			mu.Lock()
			defer mu.Unlock()
			all.books.Add(books)
			return nil
		})
	}
	err := running.Wait()
	all.perSecond = float64(all.books.Transfers) / time.Since(start).Seconds()
	return all, errors.Join(err, ctx.Err())
}

func durablyIn(ctx context.Context, w *runtime.World) func(benchbank.Transfer) error {
	ctx = context.WithoutCancel(ctx)
	return func(t benchbank.Transfer) error {
		_, err := runtime.Ask[struct{}](ctx, w, t, runtime.Durable())
		return err
	}
}

// feedTransfers gives a world transfers from one goroutine, through a feed.
func feedTransfers(ctx context.Context, w *runtime.World, rows int, duration time.Duration) (transfers, error) {
	start, feed := time.Now(), runtime.NewFeed[benchbank.Transfer](w)
	all, err := makeTransfers(ctx, 1, rows, duration, func(t benchbank.Transfer) error { return feed.Send(ctx, t) })
	err = errors.Join(err, feed.Flush(ctx))
	return transfers{books: all.books, perSecond: float64(feed.Durable()) / time.Since(start).Seconds()}, err
}

var errWrongBooks = errors.New("the accounts do not hold the transfers that were acknowledged")

func audit(ctx context.Context, w *runtime.World, rows int, acknowledged benchbank.Books) error {
	held, err := runtime.Ask[benchbank.Books](ctx, w, benchbank.Audit{Rows: rows})
	if err == nil && held != acknowledged {
		return errWrongBooks
	}
	return err
}

func tableBank() runtime.Config {
	return runtime.Config{Content: benchbank.Content(), Registry: benchbank.Registry()}
}

// plainBank is benchbank's game with its accounts in a map, so that every checkpoint holds them all.
type plainBank struct {
	Accounts         map[uint32]benchbank.Account
	Transfers, Moves uint64
	MovesPerTick     int
}

func (b *plainBank) Tick(*world.World) {
	for range b.MovesPerTick {
		id := benchbank.Moved(b.Moves, len(b.Accounts))
		account := b.Accounts[id]
		account.Move(id)
		b.Accounts[id] = account
		b.Moves++
	}
}

func (b *plainBank) credit(id uint32, amount int64) {
	account := b.Accounts[id]
	account.Balance += amount
	b.Accounts[id] = account
}

func mapBank() runtime.Config {
	registry := world.NewRegistry()
	world.Component[plainBank](registry, "Bank", world.Construct(func(struct{}) (*plainBank, error) {
		return &plainBank{Accounts: map[uint32]benchbank.Account{}}, nil
	}))
	world.Handle(registry, "OpenAccounts", func(b *plainBank, _ *world.World, command benchbank.OpenAccounts) (struct{}, error) {
		for range command.Count {
			id := uint32(len(b.Accounts))
			b.Accounts[id] = benchbank.NewAccount(id)
		}
		return struct{}{}, nil
	})
	world.Handle(registry, "SetMoves", func(b *plainBank, _ *world.World, command benchbank.SetMoves) (struct{}, error) {
		b.MovesPerTick = command.PerTick
		return struct{}{}, nil
	})
	world.Handle(registry, "Transfer", func(b *plainBank, _ *world.World, t benchbank.Transfer) (struct{}, error) {
		b.credit(t.From, -t.Amount)
		b.credit(t.To, t.Amount)
		b.Transfers++
		return struct{}{}, nil
	})
	world.Query(registry, "Audit", func(b *plainBank, _ *world.World, query benchbank.Audit) (benchbank.Books, error) {
		digest, err := benchbank.Digest(maps.All(b.Accounts), query.Rows, b.Moves)
		return benchbank.Books{Transfers: b.Transfers, Digest: digest}, err
	})
	return runtime.Config{Content: benchbank.Content(), Registry: registry}
}

// sqliteTransfers returns the rate of the same transfers in SQLite: two prepared updates each, in grouped commits.
func (s *session) sqliteTransfers(ctx context.Context, clients, rows int) (_ float64, err error) {
	parent, err := filepath.Abs(s.base.Target.Dir)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp(parent, ".greenroom-bench-")
	if err != nil {
		return 0, err
	}
	db := sqlitePool(dir, 1)
	defer func() { err = errors.Join(err, db.Close(), os.RemoveAll(dir)) }()
	if err := openSQLiteAccounts(db, rows); err != nil {
		return 0, err
	}
	committer := groupCommitter[benchbank.Transfer]{commit: func(group []benchbank.Transfer) error {
		return inTransaction(db, `UPDATE accounts SET balance = balance + ? WHERE id = ?`, 2*len(group), func(i int) []any {
			t := group[i/2]
			if i%2 == 0 {
				return []any{-t.Amount, int64(t.From)}
			}
			return []any{t.Amount, int64(t.To)}
		})
	}}
	done, err := makeTransfers(ctx, clients, rows, s.base.Duration, committer.add)
	if err != nil {
		return 0, err
	}
	return done.perSecond, auditSQLite(db, rows, done.books)
}

func openSQLiteAccounts(db *sql.DB, rows int) error {
	const create = `CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, moves INTEGER, x REAL, y REAL, owner INTEGER, kind INTEGER)`
	if _, err := db.Exec(create); err != nil {
		return err
	}
	return inTransaction(db, `INSERT INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?)`, rows, func(id int) []any {
		a := benchbank.NewAccount(uint32(id))
		return []any{id, a.Balance, a.Moves, a.X, a.Y, a.Owner, a.Kind}
	})
}

// inTransaction prepares a statement, and runs it so many times in one transaction.
func inTransaction(db *sql.DB, statement string, times int, arguments func(i int) []any) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	prepared, err := tx.Prepare(statement) //nolint:sqlclosecheck // the transaction's end closes it
	for i := 0; i < times && err == nil; i++ {
		_, err = prepared.Exec(arguments(i)...)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func auditSQLite(db *sql.DB, rows int, acknowledged benchbank.Books) error {
	found, err := db.Query(`SELECT * FROM accounts`)
	if err != nil {
		return err
	}
	accounts := map[uint32]benchbank.Account{}
	for err == nil && found.Next() {
		var id uint32
		var a benchbank.Account
		err = found.Scan(&id, &a.Balance, &a.Moves, &a.X, &a.Y, &a.Owner, &a.Kind)
		accounts[id] = a
	}
	if err := errors.Join(err, found.Err(), found.Close()); err != nil {
		return err
	}
	digest, err := benchbank.Digest(maps.All(accounts), rows, 0)
	if err == nil && digest != acknowledged.Digest {
		return errWrongBooks
	}
	return err
}
