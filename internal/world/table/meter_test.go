package table

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMeasuredTableKeepsItsExactSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var live Table[int, []string]
	for range 500 {
		for range random.IntN(20) {
			key, text := random.IntN(40), strings.Repeat("x", random.IntN(100))
			switch random.IntN(3) {
			case 0:
				live.Set(key, []string{text})
			case 1:
				live.Delete(key)
			default:
				if row := live.Edit(key); row != nil {
					*row = append(*row, text)
				}
			}
		}
		bytes, excess := live.Measure(80)
		var fresh Table[int, []string]
		for key, row := range live.All() {
			fresh.Set(key, row)
		}
		wantBytes, wantExcess := fresh.Measure(80)
		require.Equal(t, [2]int64{wantBytes, wantExcess}, [2]int64{bytes, excess})
	}
}
