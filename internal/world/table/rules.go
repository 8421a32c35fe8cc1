package table

import (
	"fmt"
	"hash/maphash"
	"math/bits"
	"reflect"
	"sync"
	"unsafe"

	"github.com/greenroom/greenroom/internal/codec"
)

// rules is what all tables of one type know about their keys and rows.
type rules[K comparable, V any] struct {
	codec.Keys[K]
	clone     func(V) V          // nil if assignment copies a row
	tryClone  func(V) (V, error) // the same, with an error in place of a panic
	isInteger bool
	// These are random, so players cannot choose keys that collide. Nothing that can be seen depends on them.
	seed   maphash.Seed
	secret [3]uint64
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
	r.isInteger = reflect.TypeFor[K]().Kind() >= reflect.Int && reflect.TypeFor[K]().Kind() <= reflect.Uint64
	for i := range r.secret {
		r.secret[i] = maphash.Comparable(r.seed, i) | 1
	}
	// A deep copy of a row that cannot be saved would lose parts of it.
	if row := reflect.TypeFor[V](); !codec.IsFlat(row) && codec.Check(row, false) == nil {
		r.clone, r.tryClone = codec.Cloner[V](), codec.Copier[V]()
	}
	known, _ := knownRules.LoadOrStore(id, r)
	return known.(*rules[K, V])
}

// hash takes a normal key.
func (r *rules[K, V]) hash(key K) uint32 {
	switch {
	case r.isInteger:
		return hashInteger(integerOf(key), &r.secret)
	case r.Normal == nil:
		return uint32(maphash.Comparable(r.seed, key))
	}
	return uint32(maphash.Bytes(r.seed, r.Saved(key)))
}

// integerOf returns the bits of an integer key.
func integerOf[K any](key K) uint64 {
	switch p := unsafe.Pointer(&key); unsafe.Sizeof(key) {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

// hashInteger folds two wide multiplications by secrets, as Go's own maps do on processors without AES. Unlike a
// call to maphash, it is inlined.
func hashInteger[N ~uint64](key N, secret *[3]uint64) uint32 {
	n := uint64(key)
	high, low := bits.Mul64(n^secret[0], n^secret[1])
	high, low = bits.Mul64(high^low, secret[2])
	return uint32(high ^ low)
}
