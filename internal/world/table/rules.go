package table

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"sync"

	"github.com/greenroom/greenroom/internal/codec"
)

// rules is what all tables of one type know about their keys and rows.
type rules[K comparable, V any] struct {
	codec.Keys[K]
	clone func(V) V // nil if assignment copies a row
	// The seed is secret, so players cannot choose keys that collide. Nothing that can be seen depends on it.
	seed maphash.Seed
}

var knownRules sync.Map // reflect.Type to the *rules of that type

func rulesOf[K comparable, V any]() *rules[K, V] {
	id := reflect.TypeFor[*rules[K, V]]()
	if known, ok := knownRules.Load(id); ok {
		return known.(*rules[K, V])
	}
	keys, err := codec.KeysOf[K]()
	if err != nil { // registering a type that holds such a table fails before this can happen
		panic(fmt.Sprintf("a table cannot have keys of type %v: %v", reflect.TypeFor[K](), err))
	}
	r := &rules[K, V]{Keys: keys, seed: maphash.MakeSeed()}
	// A deep copy of a row that cannot be saved would lose parts of it.
	if row := reflect.TypeFor[V](); !codec.IsFlat(row) && codec.Check(row, false) == nil {
		r.clone = codec.Cloner[V]()
	}
	known, _ := knownRules.LoadOrStore(id, r)
	return known.(*rules[K, V])
}

// hash takes a normal key.
func (r *rules[K, V]) hash(key K) uint32 {
	if r.Normal != nil {
		return uint32(maphash.Bytes(r.seed, r.Saved(key)))
	}
	return uint32(maphash.Comparable(r.seed, key))
}
