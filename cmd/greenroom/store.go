package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// storeAccess is what a command may do to a store.
type storeAccess int

const (
	storeRead   storeAccess = iota // it must exist, and is not changed; a server may have it open
	storeWrite                     // it must exist
	storeCreate                    // it is created if it is missing
)

const memoryStore = "mem:"

// storeScheme needs two letters, so that a Windows drive is not taken for one.
var storeScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/|^mem:`)

func addStoreFlag(flags *pflag.FlagSet, location *string) {
	flags.StringVar(location, "store", "", "the `STORE`: a directory, a postgres:// URL, or mem: for one that lasts as long as the command")
}

func isDirectoryStore(location string) bool {
	return !storeScheme.MatchString(location) && !connectionString.MatchString(location)
}

func isPostgresStore(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// openStore opens the store that a --store flag names. The caller closes it. No error repeats a URL, which may hold
// a password.
func openStore(ctx context.Context, location string, access storeAccess) (saveload.Store, error) {
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case location == "":
		return nil, usageErrorf("name a store with --store")
	case location == memoryStore:
		return memstore.New(), nil
	case isPostgresStore(location):
		return asStore(pgstore.Open(ctx, location, pgstore.Options{MustExist: access != storeCreate}))
	case !isDirectoryStore(location):
		return nil, unknownStore(location)
	case access == storeRead:
		return asStore(pebblestore.OpenSnapshot(location))
	}
	store, err := pebblestore.Open(location, pebblestore.Options{MustExist: access != storeCreate})
	return asStore(store, explainInUse(err))
}

// explainInUse adds what to do about a directory store that a server has open.
func explainInUse(err error) error {
	if errors.Is(err, indexedjournal.ErrInUse) {
		return fmt.Errorf("%w; this command changes the store, so stop the server first (commands that only read work while it runs)", err)
	}
	return err
}

// unknownStore repeats no more than the scheme.
func unknownStore(location string) error {
	what := "looks like a connection string"
	if scheme := storeScheme.FindString(location); scheme != "" {
		what = fmt.Sprintf("begins with %q", scheme)
	}
	return usageErrorf("cannot open a store that %s; give a directory, a postgres:// URL or mem:", what)
}

// asStore keeps a nil pointer from becoming a store that is not nil.
func asStore[S saveload.Store](store S, err error) (saveload.Store, error) {
	if err != nil {
		return nil, err
	}
	return store, nil
}

// usingStore runs body on a store, and closes it.
func usingStore(ctx context.Context, location string, access storeAccess, body func(saveload.Store) error) (err error) {
	store, err := openStore(ctx, location, access)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return body(store)
}
