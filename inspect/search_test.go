package inspect

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesSortAsPeopleCount(t *testing.T) {
	sorted := []string{"", "-", "0", "00", "01", "1", "9", "10", "99999999999999999999999", "a", "a-2", "A-10", "a-10", "a-10-1", "a-010-2", "a1", "ab", "B", "é"}
	for i, a := range sorted {
		for j, b := range sorted {
			assert.Equal(t, cmp.Compare(i, j), compareNames(a, b), "%q and %q", a, b)
		}
	}
}
