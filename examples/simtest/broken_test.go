//go:build broken

package simtest_test

import (
	"testing"

	"github.com/greenroom/greenroom/simtest"
)

func TestQuickSaves(t *testing.T) { simtest.Run(t, quickSaves((*saver).saveFlaggingInWorker)) }

func TestTrade(t *testing.T) { simtest.Run(t, trade(giveInTwoSaves), simtest.Seeds(1000)) }

func TestMarket(t *testing.T) { simtest.Run(t, market(buyWithoutAKey)) }
