//go:build 386 || arm || mips || mipsle

package runtime_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// Run it with GOARCH=386 go test -run 32Bit ./runtime.
func TestA32BitBuildIsRefusedInWords(t *testing.T) {
	_, err := runtime.Start(t.Context(), runtime.Config{Store: memstore.New()})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, "needs a 64-bit build")
}
