package simtest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

type Bag struct{ Swords int }

var (
	bags = saveload.Schema[Bag]{Name: "bag", Version: 1}
	ana  = saveload.Slot{User: "ana", Name: "bag"}
	bo   = saveload.Slot{User: "bo", Name: "bag"}
)

// giveInTwoSaves is careful never to lose the sword: the taker is saved first.
func giveInTwoSaves(ctx context.Context, saves saveload.Saves) error {
	if _, err := bags.Save(ctx, saves, bo, Bag{Swords: 1}); err != nil {
		return err
	}
	_, err := bags.Save(ctx, saves, ana, Bag{})
	return err
}

func giveInOneCommit(ctx context.Context, saves saveload.Saves) error {
	_, err := saveload.Commit(ctx, saves, bags.Change(bo, Bag{Swords: 1}), bags.Change(ana, Bag{}))
	return err
}

func trade(give func(context.Context, saveload.Saves) error) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		server := s.Start(runtime.Config{})
		_, err := bags.Save(s.Context(), server.Runtime().Saves(), ana, Bag{Swords: 1})
		require.NoError(s, err)

		s.Faults(simtest.Crash | simtest.StoreSlow | simtest.LostReply)
		s.Logf("ana gives bo the sword")
		if err := give(s.Context(), server.Runtime().Saves()); err != nil {
			s.Logf("the trade fails: %v", err)
		}

		swords := simtest.StoredSave(s, bags, ana).Swords + simtest.StoredSave(s, bags, bo).Swords
		if swords != 1 {
			s.Errorf("there was one sword, and now there are %d", swords)
		}
	}
}

func TestATradeInTwoSavesDuplicatesTheSword(t *testing.T) {
	report, err := simtest.Explore(trade(giveInTwoSaves), simtest.Seeds(1000))
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	t.Log(report.Failure)
	require.Equal(t, "there was one sword, and now there are 2", report.Failure.Message)
}

func TestATradeInOneCommitKeepsOneSword(t *testing.T) {
	simtest.Run(t, trade(giveInOneCommit), simtest.Seeds(1000))
}

func TestTheScheduleThatDuplicatedTheSwordNoLongerDoes(t *testing.T) {
	schedule := simtest.Replay("testdata/duplicated-sword.json")
	before, err := simtest.Explore(trade(giveInTwoSaves), schedule)
	require.NoError(t, err)
	require.NotNil(t, before.Failure, "the schedule no longer shows the bug")

	after := simtest.Run(t, trade(giveInOneCommit), schedule)
	require.Equal(t, 1, after.Reached["fault Crash"])
}
