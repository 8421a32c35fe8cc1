package view_test

import (
	"encoding/json"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/view"
)

// mirrorOf returns a mirror whose view "v" has one row.
func mirrorOf[K comparable, V any](t *testing.T, key K, value V) *patch.Mirror {
	s, reader, mirror := newShelf[K, V](t, "v"), new(view.Reader), new(patch.Mirror)
	s.round(0, reader, []int{0}, func() { s.set(0, 0, key, value) })
	require.NoError(t, mirror.Apply(reader.Next().AppendTo(nil)))
	return mirror
}

func arrives[V any](t *testing.T, value V) {
	t.Helper()
	got, _, err := patch.Find[V](mirrorOf(t, 1, value), "v", 1)
	require.NoError(t, err)
	assert.Equal(t, value, got)
}

type (
	password string
	account  struct{ Name, Token string }
	pin      int
	// card has text that holds all of it, and JSON that does not.
	card struct{ number string }
	// suit is an enum that has both text methods, and the same text in JSON.
	suit int
	uuid [2]byte
)

func (password) MarshalText() ([]byte, error)  { return []byte("***"), nil }
func (a account) MarshalJSON() ([]byte, error) { return json.Marshal(a.Name) }
func (*pin) MarshalJSON() ([]byte, error)      { return []byte("0"), nil }

func (c card) MarshalJSON() ([]byte, error)     { return []byte(`"***"`), nil }
func (c card) MarshalText() ([]byte, error)     { return []byte(c.number), nil }
func (c *card) UnmarshalText(text []byte) error { c.number = string(text); return nil }

func (s suit) MarshalJSON() ([]byte, error)     { return json.Marshal(string(rune('a' + s))) }
func (s suit) MarshalText() ([]byte, error)     { return []byte{'a' + byte(s)}, nil }
func (s *suit) UnmarshalText(text []byte) error { *s = suit(text[0] - 'a'); return nil }

func (u uuid) MarshalText() ([]byte, error)     { return u[:], nil }
func (u *uuid) UnmarshalText(text []byte) error { copy(u[:], text); return nil }

func TestATypeIsRefusedIfAViewWouldPassOverItsMask(t *testing.T) {
	for row, want := range map[reflect.Type]string{
		reflect.TypeFor[password]():              "MarshalText",
		reflect.TypeFor[struct{ P *password }](): ".P[] cannot be shown",
		reflect.TypeFor[map[password]int]():      "[key] cannot be shown",
		reflect.TypeFor[account]():               "MarshalJSON",
		reflect.TypeFor[struct{ account }]():     "MarshalJSON",
		reflect.TypeFor[[]pin]():                 "MarshalJSON",
		reflect.TypeFor[card]():                  "MarshalJSON",
	} {
		_, err := patch.NewView("v", nil, row)
		assert.ErrorContains(t, err, want, "%v", row)
		assert.ErrorContains(t, err, "that holds only what players may see", "%v", row)
	}
	_, err := patch.NewView("v", reflect.TypeFor[password](), reflect.TypeFor[int]())
	assert.ErrorContains(t, err, "MarshalText")
}

func TestTypesThatMaskNothingAreShown(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	arrives(t, json.RawMessage(`{"a":1}`))
	arrives(t, json.Number("1.5"))
	arrives(t, at)
	arrives(t, struct{ time.Time }{at})
	arrives(t, time.Second)
	arrives(t, big.NewInt(-7))
	arrives(t, netip.MustParseAddr("192.0.2.1"))
	arrives(t, net.ParseIP("192.0.2.1"))
	arrives(t, slog.LevelWarn)
	arrives(t, suit(2))
	arrives(t, uuid{'a', 'b'})
}

func TestAMirrorCanBeReadIntoATypeWithAMask(t *testing.T) {
	got, _, err := patch.Find[password](mirrorOf(t, 1, "open"), "v", 1)
	require.NoError(t, err)
	assert.Equal(t, password("open"), got)
}
