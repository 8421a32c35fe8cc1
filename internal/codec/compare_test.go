package codec_test

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/codec"
)

func TestCloningAFlatValueAllocatesNothing(t *testing.T) {
	type dig struct {
		Tool string
		At   time.Time
		Cell [2]int
	}
	clone, v := codec.Cloner[dig](), dig{"pick", time.Now(), [2]int{1, 2}}
	assert.Equal(t, v, clone(v))
	assert.Zero(t, testing.AllocsPerRun(10, func() { v = clone(v) }))
}

func TestACloneSharesNeitherHiddenNorUnsavedMemory(t *testing.T) {
	type command struct {
		Price *big.Int
		Note  int      `save:"-"`
		Done  chan int `save:"-"`
		cache []int    `save:"-"`
	}
	v := command{big.NewInt(5), 1, make(chan int), []int{1}}
	copied := codec.Cloner[command]()(v)
	v.Price.Bits()[0] = 6
	assert.Equal(t, command{Price: big.NewInt(5), Note: 1}, copied)
}

func TestCloningACycleEnds(t *testing.T) {
	ring := &node{Kids: make([]node, 2)}
	ring.Next, ring.Kids[0].Next, ring.Kids[1].Next = ring, ring, ring
	at := codec.Cloner[*node]()(ring)
	for range 100 {
		assert.True(t, at != ring)
		at = at.Next
	}
}

func TestDiffNamesTheFirstSavedFieldThatDiffers(t *testing.T) {
	build := func() *inventory {
		return &inventory{Luck: math.NaN(), Held: &item{}, Bags: map[string][]item{"b": {{}, {}}}}
	}
	for want, change := range map[string]func(*inventory){
		"":                            func(*inventory) {},
		"inventory.Base.ID":           func(v *inventory) { v.ID, v.Gold = 1, 1 },
		"inventory.Portrait":          func(v *inventory) { v.Portrait = []byte{} },
		"inventory.Held":              func(v *inventory) { v.Held = nil },
		"inventory.Held.Hash":         func(v *inventory) { v.Held.Hash[2] = 1 },
		`inventory.Bags["a"]`:         func(v *inventory) { v.Bags["a"] = nil },
		`inventory.Bags["c"]`:         func(v *inventory) { v.Bags["c"] = nil },
		`inventory.Bags["b"][1]`:      func(v *inventory) { v.Bags["b"] = v.Bags["b"][:1] },
		`inventory.Bags["b"][1].Name`: func(v *inventory) { v.Bags["b"][1].Name = "x" },
	} {
		changed := build()
		change(changed)
		assert.Equal(t, want, codec.Diff(build(), changed))
		assert.Equal(t, want, codec.Diff(changed, build()))
	}
	assert.Empty(t, codec.Diff(Cached{cache: map[string]int{}}, Cached{}))
	assert.Equal(t, "the type", codec.Diff(Base{}, Cached{}))
}

func TestSharedFindsWhatALoadWouldPullApart(t *testing.T) {
	type camp struct {
		Own      Base
		A, B     *Base
		All, Few []Base
		M, N     map[int]int
		X, Y     *struct{}
		hidden   *Base
	}
	for want, change := range map[[2]string]func(*camp){
		{}:                       func(c *camp) { c.hidden, c.B, c.Few = c.A, c.A, c.All[:0] },
		{"camp.M", "camp.N"}:     func(c *camp) { c.N = c.M },
		{"camp.All", "camp.Few"}: func(c *camp) { c.Few = c.All[1:] },
		{"camp.B", "camp.All"}:   func(c *camp) { c.B = &c.All[2] },
		{"camp", "camp.B"}:       func(c *camp) { c.B = &c.Own },
	} {
		c := &camp{A: &Base{}, All: make([]Base, 3), M: map[int]int{}, X: &struct{}{}, Y: &struct{}{}}
		change(c)
		a, b, found := codec.Shared(c)
		assert.Equal(t, want, [2]string{a, b})
		assert.Equal(t, want[0] != "", found)
	}
	ring := &node{}
	ring.Next = ring
	_, _, found := codec.Shared(ring)
	assert.False(t, found)
	ring.Kids = make([]node, 1)
	ring.Kids[0].Kids = ring.Kids
	_, b, _ := codec.Shared(ring)
	assert.Equal(t, "node.Kids[0].Kids", b)
}
