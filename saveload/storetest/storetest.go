// Package storetest checks that a [saveload.Store] keeps its contract.
//
// One call runs every rule as a subtest, compares the store with a model on random work, and checks that concurrent
// histories are linearizable. It cannot cut the power: that a store syncs before it answers needs a test of its own.
package storetest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

// Config describes the store to check.
type Config struct {
	// Open opens the store at a place, which is empty the first time. A place is a short name of lower-case letters,
	// digits and underscores, fit for a folder or a table. The suite closes what it opens.
	Open func(place string) (saveload.Store, error)
	// Persistent says that a place which is opened again after Close still has its data.
	Persistent bool
	// VoidsClaims says that opening a place again ends its claims, as it must if only one process can have it open.
	VoidsClaims bool
}

// Run checks a store, with a subtest for each rule.
func Run(t *testing.T, config Config) {
	t.Helper()
	require.NotNil(t, config.Open, "storetest.Config needs Open")
	for _, c := range checks(config) {
		t.Run(c.name, func(t *testing.T) { c.runOn(t, config) })
	}
}

type check struct {
	name string
	run  func(*subject)
}

func checks(config Config) []check {
	all := []check{
		{"a put loads back exactly", putLoadsBack},
		{"history keeps the last revisions", historyKeepsLastRevisions},
		{"revisions grow across a delete", revisionsGrowAcrossDelete},
		{"a stale write conflicts", staleWriteConflicts},
		{"a resent transaction applies once", resentTransactionAppliesOnce},
		{"a transaction is all or nothing", transactionIsAllOrNothing},
		{"transactions succeed or fail alone and in order", transactionsStandAlone},
		{"an impossible transaction is refused", impossibleTransactionIsRefused},
		{"a claim fences other writers", claimFencesOthers},
		{"a claim returns the newest record", claimReturnsNewestRecord},
		{"a release or a forced write ends a claim", claimsEnd},
		{"any bytes make a name", anyBytesMakeAName},
		{"a list selects and pages", listSelectsAndPages},
		{"erasing removes and fences a user", eraseRemovesAndFences},
		{"a dump is of one instant", dumpIsOfOneInstant},
		{"a dump fills another store", dumpFillsAnotherStore},
		{"a fill never overwrites", fillNeverOverwrites},
		{"a closed store says so", closedStoreSaysSo},
		{"random work matches the model", randomWorkMatchesModel},
		{"concurrent work is linearizable", concurrentWorkIsLinearizable},
	}
	if config.Persistent {
		all = append(all, check{"reopening keeps everything", reopeningKeepsEverything})
	}
	return all
}

// reporter is the part of testing.T that a check uses.
type reporter interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Context() context.Context
}

func (c check) runOn(t reporter, config Config) { c.run(newSubject(t, config)) }

// subject is a store under test, with assertions that end the check.
type subject struct {
	*require.Assertions
	t      reporter
	config Config
	place  string
	store  saveload.Store
}

func newSubject(t reporter, config Config) *subject {
	s := &subject{Assertions: require.New(t), t: t, config: config, place: "storetest_" + strings.ToLower(rand.Text()[:12])}
	s.open()
	return s
}

func (s *subject) open() {
	store, err := s.config.Open(s.place)
	s.NoError(err, "opening the store")
	s.store = store
	s.t.Cleanup(func() { assert.NoError(s.t, store.Close(), "closing the store") })
}

func (s *subject) reopen() {
	s.NoError(s.store.Close())
	s.open()
}
