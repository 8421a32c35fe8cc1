package inspect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/saveload"
)

var vaults = saveload.Schema[Vault]{Name: "vault", Version: 1}

func save[T any](f *fixture, schema saveload.Schema[T], user, name string, value T) {
	_, err := schema.Save(f.Context(), f.rt.Saves(), saveload.Slot{User: user, Name: name}, value)
	require.NoError(f, err)
}

func TestDataIsShownOnlyIfTheHostSaysSo(t *testing.T) {
	f := start(t, inspect.Options{})
	f.hide(f.open("vale"), "rubies")
	save(f, vaults, "ana", "box", Vault{"rubies"})
	withData := []string{worldQuery("checkpoint", "vale"), "?view=slot&user=ana&name=box"}
	for _, query := range append(withData, "", "?view=stored", "?view=slots", worldQuery("world", "vale")) {
		assert.NotContains(t, f.get(query), "rubies", query)
	}
	f.handler = inspect.Handler(f.rt, inspect.Options{ShowData: true})
	for _, query := range withData {
		assert.Contains(t, f.get(query).text(), `{ "Secret": "rubies" }`, query)
	}
}

func TestASlotShowsEachKeptRevision(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	for _, secret := range []string{"tin", "silver", "gold"} {
		save(f, vaults, "ana", "box", Vault{secret})
	}
	assert.Regexp(t, "History .* 3 vault version 1 .* 2 vault version 1 .*gold", f.get("?view=slot&user=ana&name=box").text())
	assert.Regexp(t, "Payload of revision 2 .*silver", f.get("?view=slot&user=ana&name=box&revision=2").text())
}

func TestRawPayloadsAreTextOrHexAndBounded(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	for want, data := range map[string]string{
		"a plain note":                       "a plain\nnote",
		"00000000 47 56 41 53 00 ff":         "GVAS\x00\xff",
		"The payload is empty":               "",
		"€ Only the first 64.0 KiB":          strings.Repeat("€", 1<<20),
		"Only the first 4.0 KiB":             strings.Repeat("\x00", 1<<20),
		"Payloads over 4.0 MiB are not read": strings.Repeat("x", 4<<20+1),
	} {
		save(f, saveload.Raw, "", "raw", []byte(data))
		page := f.get("?view=slot&name=raw")
		assert.True(t, strings.Contains(page.text(), want), want)
		assert.Less(t, len(page), 80<<10, want)
	}
}

func TestPagesHoldEveryMatchingSlotOnce(t *testing.T) {
	f := start(t, inspect.Options{})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprintf("a&b #%03d", i))
		save(f, vaults, []string{"ana", "ben"}[i/60], want[i], Vault{})
	}
	save(f, vaults, "ana", "other", Vault{})
	names, pages := f.walk("?view=slots&prefix=a%26b")
	assert.Equal(t, want, names)
	assert.Equal(t, 3, pages)
	names, _ = f.walk("?view=slots&user=ben")
	assert.Equal(t, want[60:], names)
}
