package settings

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

func TestOptionsOutOfRangeAreNamed(t *testing.T) {
	require.NoError(t, CheckSaves(saveload.Options{}))
	require.NoError(t, CheckSaves(SaveDefaults(saveload.Options{})))
	for field, options := range map[string]saveload.Options{
		"Policy": {Policy: 9}, "Scope": {Scope: 2}, "History": {History: -1}, "MaxPayloadBytes": {MaxPayloadBytes: -1},
		"MaxNameBytes": {MaxNameBytes: -1}, "MaxWaitingPerSlot": {MaxWaitingPerSlot: -1}, "MaxWaitingBytes": {MaxWaitingBytes: -1},
		"MaxWaitingRequests": {MaxWaitingRequests: -1}, "StoreTimeout": {StoreTimeout: -1}, "ResolveTimeout": {ResolveTimeout: -1},
		"LoadWait": {LoadWait: -1}, "ClaimWait": {ClaimWait: -1},
	} {
		err := CheckSaves(options)
		require.ErrorIs(t, err, saveload.ErrInvalid)
		require.ErrorContains(t, err, "Saves."+field+" ")
	}
}

func TestTheDefaultRoomHoldsTheLargestPayload(t *testing.T) {
	require.EqualValues(t, 1<<30, SaveDefaults(saveload.Options{MaxPayloadBytes: 1 << 30}).MaxWaitingBytes)
}
