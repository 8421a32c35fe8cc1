package recording

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
)

func TestAnErasureFindsANameWhereverItStandsAsOne(t *testing.T) {
	long := strings.Repeat("x", 40)
	for _, test := range []struct {
		user  string
		value any
		found bool
	}{
		{"ana", map[string]int{"ana": 1}, true},
		{"Ana", []string{"bo", "ana"}, true},
		{long, []string{long}, true},
		{"ana", "guild:ana", true},
		{"ana", "ana/sword", true},
		{"ana", "thanks, ana!", true},
		{"ana", "banana", false},
		{"player-1", []string{"player-12", "guild:player-12"}, false},
		{"ana", "I sell a banana, cheap", false},
		{"ana", "a banana for ana", true},
		{"ana", "mañana", false},
		{"田中", "田中さん", true},
		{"bo", "money for boots", false},
		{"7", []any{7, '7', 0x2e372e, 7.5, "17"}, false},
		{"07", time.Date(2026, 7, 7, 7, 7, 7, 0, time.FixedZone("07", 3600)), false},
		{"go", []any{int8(1)}, false},
		{"ana", encoded(t, []string{"ana"}), true},
		{"ana", encoded(t, []string{"banana"}), false},
		{"an", []byte("an"), true},
		{"ana", []byte("\x1a\x03ana"), true},
		{"ana", []byte("\x0a\x03anaB\x00"), true},
	} {
		found := driver.NewUserSearch("town", test.user).InEntry(&tape.Entry{Kind: tape.Command, Data: encoded(t, test.value)})
		assert.Equal(t, test.found, found, "%q in %v", test.user, test.value)
	}
}

func encoded(t *testing.T, value any) []byte {
	data, err := codec.Marshal(value)
	require.NoError(t, err)
	return data
}

func TestAnErasureFindsANameInEveryPartOfAKeyframeOrAnInput(t *testing.T) {
	data := encoded(t, map[string]int{"ana": 1})
	command, failure := driver.Packed{Data: data}, driver.Failure{Text: "ana is away"}
	components := map[string]driver.Saved{"Guild": {Data: data}}
	table := map[string]driver.Saved{"Guild": {Data: encoded(t, struct{}{}), Tables: map[string][]codec.RowBatch{"": {{Put: data}}}}}
	inbox := driver.Inbox{Entries: []driver.InboxEntry{{Command: command}}}
	ana, bo := driver.NewUserSearch("town", "ana"), driver.NewUserSearch("town", "bo")

	var keyframes []driver.Keyframe
	for _, c := range []driver.Checkpoint{
		{URL: "Home?owner=ana"}, {URL: "Home#ana"}, {Components: components}, {Components: table}, {Timers: []driver.Timer{{Command: command}}},
		{Seats: []driver.Seat{{User: "ana"}}}, {Seats: []driver.Seat{{User: "eve", Pawn: components}}},
		{Private: map[string]driver.Profile{"ana": {}}}, {Private: map[string]driver.Profile{"eve": {Components: components}}},
		{Replies: []driver.Remembered{{User: "ana"}}}, {Replies: []driver.Remembered{{Key: "gift:ana"}}}, {Replies: []driver.Remembered{{Reply: data}}},
		{Mail: driver.Mail{Outbox: []driver.Letter{{To: "ana", ToPlayer: true}}}}, {Mail: driver.Mail{Outbox: []driver.Letter{{Returned: &failure}}}},
	} {
		keyframes = append(keyframes, driver.Keyframe{Checkpoint: &c})
	}
	for _, p := range []driver.Presence{
		{User: "ana"}, {Inbox: inbox}, {Books: driver.Books{World: "home:ana"}}, {Books: driver.Books{Journey: driver.Journey{Arrival: command}}},
		{Books: driver.Books{Receipts: []driver.Receipt{{Key: "client:bo", Reply: data}}}}, {Books: driver.Books{TurnedBack: []driver.TurnedBack{{Cause: failure}}}},
	} {
		keyframes = append(keyframes, driver.Keyframe{Checkpoint: new(driver.Checkpoint), Circumstances: driver.Circumstances{Present: []driver.Presence{p}}})
	}
	for i, k := range keyframes {
		stored, err := k.Encode()
		require.NoError(t, err)
		assert.True(t, ana.InKeyframe(t.Context(), stored), "keyframe %d", i)
		assert.False(t, bo.InKeyframe(t.Context(), stored), "keyframe %d", i)
	}
	assert.True(t, bo.InKeyframe(t.Context(), []byte("damaged")))

	toAna := driver.Letter{To: "ana", ToPlayer: true}.Address()
	for name, input := range map[string]any{
		"Load":       driver.RecordedLoad{Waiting: []driver.Entrant{{User: "ana"}}},
		"Enter":      driver.Enter{Entrant: driver.Entrant{Profile: encoded(t, driver.Profile{Components: components})}},
		"Screen":     driver.Screen{Entrant: driver.Entrant{Inbox: inbox}},
		"ReadInbox":  driver.ReadInbox{Inbox: inbox},
		"Connection": driver.Connection{User: "ana"},
		"TurnBack":   driver.TurnBack{Cause: failure},
		"Receive":    driver.Receive{Letters: []driver.Letter{{Command: command}}},
		"Delivered":  driver.Delivered{To: toAna},
		"Park":       driver.Park{To: toAna},
		"WorkDone":   struct{ Result []byte }{data},
		"Leave":      struct{ Cause string }{failure.Text},
		"Unknown":    command,
	} {
		e := &tape.Entry{Kind: tape.Input, Name: name, Data: encoded(t, input)}
		assert.True(t, ana.InEntry(e), name)
		assert.False(t, bo.InEntry(e), name)
	}
	assert.True(t, ana.InEntry(&tape.Entry{Kind: tape.Command, Data: []byte("\xffbanana")}), "data that is not CBOR")
}
