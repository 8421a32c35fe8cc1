// Package durability has only tests. They run a world of deltas on each real store, and through a loss of power and an I/O
// error at every file operation. They also run travel, alarms and inboxes on each store.
package durability
