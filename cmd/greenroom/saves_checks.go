package main

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// checkKey refuses a key that a backend could not load.
func checkKey(key saveload.Key) error {
	for _, name := range []string{key.User, key.Name} {
		if !utf8.ValidString(name) {
			return fmt.Errorf("%w: a name is not UTF-8", saveload.ErrInvalid)
		}
		if len(name) > defaultLimits.MaxNameBytes {
			return fmt.Errorf("%w: a name has %d bytes, and the limit is %d", saveload.ErrTooLarge, len(name), defaultLimits.MaxNameBytes)
		}
	}
	if key.Space == saveload.SpaceWorlds && key.User != "" || key.Space == saveload.SpaceProfiles && key.Name != "" && !driver.IsInbox(key) {
		return fmt.Errorf("%w: a world has no user, and a profile no name", saveload.ErrInvalid)
	}
	return nil
}

// checkAlone refuses to change a world or a profile without the other side of its checkpoints.
func checkAlone(key saveload.Key, force bool) error {
	if key.Space == saveload.SpaceSaves || force {
		return nil
	}
	return errors.New("worlds and profiles are saved together, so changing one alone can duplicate or lose items; --force does it anyway")
}

// defaultLimits are those of a backend that sets none.
var defaultLimits = settings.SaveDefaults(saveload.Options{})

func addMaxSizeFlag(cmd *cobra.Command, maxBytes *uint32) {
	cmd.Flags().Uint32Var(maxBytes, "max-size", uint32(defaultLimits.MaxPayloadBytes), "refuse a file of more than this many `bytes`")
}

// readPayload reads no more than one byte past the limit.
func readPayload(from io.Reader, maxBytes uint32) ([]byte, error) {
	payload, err := io.ReadAll(io.LimitReader(from, int64(maxBytes)+1))
	if err == nil && int64(len(payload)) > int64(maxBytes) {
		return nil, fmt.Errorf("%w: the limit is %d bytes; raise --max-size if the backend allows more", saveload.ErrTooLarge, maxBytes)
	}
	return payload, err
}
