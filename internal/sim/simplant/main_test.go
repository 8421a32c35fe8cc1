package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryBugStillFitsTheCode(t *testing.T) {
	bugs, err := selectBugs(nil)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(bugs), 10)
	for _, b := range bugs {
		files, err := b.plant("../../..")
		assert.NoError(t, err, b.Name)
		assert.NotEmpty(t, files, b.Name)
	}
}

func TestABugThatNoLongerFitsIsAnError(t *testing.T) {
	bugs, err := selectBugs([]string{"free-the-slot-early"})
	require.NoError(t, err)
	bugs[0].Edits[0].Old = "code that is not there"
	_, err = bugs[0].plant("../../..")
	require.ErrorContains(t, err, "0 times, and must have it once")
}

func TestAnUnknownBugIsRefused(t *testing.T) {
	_, err := selectBugs([]string{"typo"})
	require.ErrorContains(t, err, `no bug "typo"`)
}
