package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"go.etcd.io/bbolt"
	_ "modernc.org/sqlite" // the driver

	"github.com/greenroom/greenroom/bench"
)

var bucket = []byte("saves")

type boltStore struct {
	groupedPuts
	db *bbolt.DB
}

func openBolt(dir string, _ bench.Config) (rivalStore, error) {
	db, err := bbolt.Open(filepath.Join(dir, "saves.db"), 0o600, &bbolt.Options{
		NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: 1 << 30, NoStatistics: true,
	})
	if err != nil {
		return nil, err
	}
	k := &boltStore{db: db}
	k.commit = func(pairs []pair) error {
		return db.Update(func(tx *bbolt.Tx) error {
			saves, err := tx.CreateBucketIfNotExists(bucket)
			for i := 0; i < len(pairs) && err == nil; i++ {
				err = saves.Put([]byte(pairs[i].key), pairs[i].value)
			}
			return err
		})
	}
	return k, nil
}

func (k *boltStore) get(key string, use func([]byte, bool) error) error {
	return k.db.View(func(tx *bbolt.Tx) error {
		value := tx.Bucket(bucket).Get([]byte(key))
		if value == nil {
			return fs.ErrNotExist
		}
		return use(value, false)
	})
}

func (k *boltStore) Close() error { return k.db.Close() }

type sqliteStore struct {
	groupedPuts
	writer, readers *sql.DB
	upsert, query   *sql.Stmt
}

// sqlitePool opens connections to the database in a folder, which must be given as an absolute path.
func sqlitePool(dir string, connections int) *sql.DB {
	pragmas := url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "wal_autocheckpoint(16384)", "mmap_size(2147418112)",
		fmt.Sprintf("cache_size(-%d)", memoryBudget/1024/connections),
	}}
	source := url.URL{Scheme: "file", Path: filepath.Join(dir, "saves.db"), RawQuery: pragmas.Encode()}
	db, _ := sql.Open("sqlite", source.String()) // it only finds the driver
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

func openSQLite(dir string, _ bench.Config) (_ rivalStore, err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	k := &sqliteStore{writer: sqlitePool(dir, 1), readers: sqlitePool(dir, 2*runtime.GOMAXPROCS(0))}
	k.commit = k.write
	if _, err = k.writer.Exec(`CREATE TABLE IF NOT EXISTS saves (key TEXT PRIMARY KEY, value BLOB NOT NULL)`); err == nil {
		k.upsert, err = k.writer.Prepare(`INSERT INTO saves VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value`)
	}
	if err == nil {
		k.query, err = k.readers.Prepare(`SELECT value FROM saves WHERE key = ?`)
	}
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *sqliteStore) write(pairs []pair) error {
	tx, err := k.writer.Begin()
	if err != nil {
		return err
	}
	upsert := tx.Stmt(k.upsert)
	for _, p := range pairs {
		if _, err := upsert.Exec(p.key, p.value); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func (k *sqliteStore) get(key string, use func([]byte, bool) error) error {
	var value []byte
	if err := k.query.QueryRow(key).Scan(&value); err != nil {
		return err
	}
	return use(value, true)
}

func (k *sqliteStore) Close() error { return errors.Join(k.readers.Close(), k.writer.Close()) }

// pebbleStore needs no groupCommitter, since Pebble groups its own syncs.
type pebbleStore struct{ *pebble.DB }

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openPebble(dir string, _ bench.Config) (rivalStore, error) {
	db, err := pebble.Open(dir, &pebble.Options{CacheSize: memoryBudget, Logger: quietLogger{pebble.DefaultLogger}})
	return pebbleStore{db}, err
}

func (k pebbleStore) put(key string, value []byte) error {
	return k.Set([]byte(key), value, pebble.Sync)
}

func (k pebbleStore) get(key string, use func([]byte, bool) error) error {
	value, closer, err := k.Get([]byte(key))
	if err != nil {
		return err
	}
	return errors.Join(use(value, false), closer.Close())
}
