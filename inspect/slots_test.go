package inspect_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

var vaults = saveload.Schema[Vault]{Name: "vault", Version: 1}

func save[T any](f *fixture, schema saveload.Schema[T], user, name string, value T) {
	_, err := schema.Save(f.Context(), f.rt.Saves(), saveload.Slot{User: user, Name: name}, value)
	require.NoError(f, err)
}

func TestDataIsShownOnlyIfTheHostSaysSo(t *testing.T) {
	f := start(t, inspect.Options{})
	w := f.open("vale")
	f.hide(w, "rubies")
	f.plan(w, "rubies", 1)
	f.join(w, "ana")
	for _, user := range []string{"ana", "ben"} {
		require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, user, Gift{"rubies"}))
	}
	save(f, vaults, "ana", "box", Vault{"rubies"})
	withData := []string{worldQuery("checkpoint", "vale"), worldQuery("world", "vale"), "?view=slot&user=ana&name=box", "?view=user&name=ana", "?view=user&name=ben"}
	for _, query := range append(withData, "", "?view=stored", "?view=slots", "?view=users") {
		assert.NotContains(t, f.get(query), "rubies", query)
	}
	f.serve(inspect.Options{ShowData: true})
	for _, query := range withData {
		assert.Regexp(t, `{ ?"Secret": ?"rubies" ?}`, f.get(query).text(), query)
	}
}

func TestASlotShowsEachKeptRevision(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	for _, secret := range []string{"tin", "silver", "gold"} {
		save(f, vaults, "ana", "box", Vault{secret})
	}
	assert.Regexp(t, "History .* 3 vault version 1 .* 2 vault version 1 .*gold", f.get("?view=slot&user=ana&name=box").text())
	assert.Regexp(t, "Payload of revision 2 .*silver", f.get("?view=slot&user=ana&name=box&revision=2").text())
	assert.Regexp(t, "Revision 1 is no longer kept.*silver", f.get("?view=slot&user=ana&name=box&revision=1").text())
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
		want = append(want, fmt.Sprintf("a&b #%d", i))
		save(f, vaults, []string{"ana", "ben"}[i/60], want[i], Vault{})
	}
	save(f, vaults, "ana", "other", Vault{})
	names, pages := f.walk("?view=slots&prefix=a%26b")
	assert.Equal(t, want, names)
	assert.Equal(t, 3, pages)
	names, _ = f.walk("?view=slots&user=ben")
	assert.Equal(t, want[60:], names)

	second := f.get(f.get("?view=slots&q=%23").link("Next"))
	assert.Contains(t, second.text(), "51–100 of 120")
	assert.Equal(t, want[:50], f.get(second.link("Previous")).names())
	assert.Equal(t, second.names(), f.get(f.get(second.link("Next")).link("Previous")).names())

	earlier := 0
	names, _ = f.walk("?view=slots&q=%23", func() {
		earlier++
		save(f, vaults, "al", fmt.Sprint("#", earlier), Vault{})
	})
	assert.Equal(t, want, names, "slots that are added meanwhile shift no others")
}

func TestEveryListIsSearchedAlike(t *testing.T) {
	f := start(t, inspect.Options{})
	for _, name := range []string{"valley-77", "valley-8", "peak"} {
		w := f.open(name)
		f.join(w, name)
		f.hide(w, "")
		save(f, vaults, "host", name, Vault{})
	}
	for _, view := range []string{"worlds", "stored", "users", "slots"} {
		for _, typed := range []string{"Valley-77", " valley-77 ", "LEY-7"} {
			assert.Regexp(t, "valley-77 .* 1–1 of 1", f.get("?view="+view+"&q="+url.QueryEscape(typed)).text(), view, typed)
		}
		assert.Regexp(t, " peak .* valley-8 .* valley-77 ", f.get("?view="+view).text(), view)
	}
	assert.Equal(t, []string{"peak"}, f.get(f.get("?q=Host/Peak+").link("slots")).names())

	inspect.SetScanLimit(f.handler, 1)
	for _, query := range []string{"stored&q=valley-8", "users&q=valley-8", "slots&q=host/valley-8", "slots&user=host&q=valley-8"} {
		assert.Regexp(t, "too many to go through.* valley-8 .*1–1 of 1", f.get("?view="+query).text(), query)
	}
	assert.Equal(t, []string{"peak"}, f.get("?view=stored&q=peak").names())
}
