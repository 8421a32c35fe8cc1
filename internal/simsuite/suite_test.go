package simsuite

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheRuntimeKeepsItsPromisesUnderAllFaults(t *testing.T) {
	simtest.Run(t, everything(time.Second), simtest.Seeds(2000))
}
