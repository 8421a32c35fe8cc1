// Package durability has only tests. They run a world of deltas on each real store, and through a loss of power and an I/O
// error at every file operation.
package durability
