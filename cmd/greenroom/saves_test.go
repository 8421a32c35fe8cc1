package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// GREENROOM_TEST_SAVES may name a folder of real save files to check as well.
func TestFilesComeBackByteForByteFromASecondProcess(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	files := map[string]string{"empty": "", "noise": string(noise), "text": strings.Repeat("\ufeffline\r\n\x00\x1a", 999)}
	if dir := os.Getenv("GREENROOM_TEST_SAVES"); dir != "" {
		for name, text := range filesIn(t, dir) {
			files[name] = text
		}
	}
	f, dir := newSavesFixture(t), folderOf(t, files)
	for name, want := range files {
		f.ok("put", "ana", name, filepath.Join(dir, name))
		second := exec.CommandContext(t.Context(), os.Args[0], "saves", "get", "ana", name, "--store", f.dir)
		second.Env = append(os.Environ(), actAsCommand+"=1")
		got, err := second.Output()
		require.NoError(t, err)
		assert.True(t, bytes.Equal([]byte(want), got), name)
	}
}

func TestOnlyPutAndImportCreateAStore(t *testing.T) {
	missing, empty, out := newSavesFixture(t), savesFixture{t, t.TempDir()}, vacantPath(t)
	for _, args := range [][]string{
		{"ls"}, {"get", "a", "b"}, {"history", "a", "b"}, {"verify"}, {"export", out}, {"backup", out}, {"copy", out},
		{"rm", "a", "b"}, {"restore", "a", "b", "--revision", "1"}, {"erase", "a"},
	} {
		missing.fails(missing.dir, args...)
		empty.fails(empty.dir, args...)
	}
	missing.fails("absent.sav", "put", "a", "b", "absent.sav")
	missing.fails("not UTF-8", "put", "a", "\xff", "-")
	missing.fails("the limit is 1024", "put", strings.Repeat("a", 1025), "b", "-")
	missing.fails("the limit is 3 bytes", "put", "a", "b", "main.go", "--max-size", "3")
	assert.NoDirExists(t, missing.dir)
	assert.NoDirExists(t, out)
	assert.Empty(t, filesIn(t, empty.dir))
}

func TestAStoreThatIsInUseCanBeReadAndNotWritten(t *testing.T) {
	f := newSavesFixture(t)
	f.put("ana", "options", "loud")
	f.withStore(func(saveload.Store) {
		assert.Equal(t, "loud", f.ok("get", "ana", "options"))
		assert.Contains(t, f.ok("ls"), "options")
		for _, reads := range [][]string{
			{"history", "ana", "options"}, {"verify"}, {"export", vacantPath(t)}, {"backup", vacantPath(t)}, {"copy", vacantPath(t)},
		} {
			f.ok(reads...)
		}
		for _, writes := range [][]string{
			{"put", "ana", "options", "-"}, {"rm", "ana", "options"}, {"restore", "ana", "options", "--revision", "1"}, {"erase", "ana"}, {"repair"},
		} {
			f.fails("stop the server first", writes...)
		}
	})
}

func TestAnUnknownKindOfStoreIsNotTakenForAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	result := runCommand(t.Context(), "", "saves", "put", "a", "b", "-", "--store", "mysql://ana:secret@localhost/game")
	assert.Equal(t, exitUsage, result.code)
	assert.NotContains(t, result.stderr, "secret")
	assert.Equal(t, exitOK, runCommand(t.Context(), "", "saves", "put", "a", "b", "-", "--store", "mem:").code)
	assert.Empty(t, filesIn(t, "."))
}

func TestLsSelectsByUserPrefixAndSpace(t *testing.T) {
	f := newSavesFixture(t)
	f.seed(seeded{key: saveKey("bob", "auto1")}, seeded{key: saveKey("ana", "auto1")}, seeded{key: valleyKey}, seeded{key: profileKey},
		seeded{key: saveKey("ana", "options"), schema: "options", version: 2, payload: "12345"})

	assert.Equal(t, []any{"ana", "ana", "bob"}, jsonColumn(t, f.ok("ls", "--json"), "user"))
	assert.Equal(t, []any{"auto1", "options"}, jsonColumn(t, f.ok("ls", "ana", "--json"), "name"))
	assert.Equal(t, []any{"ana", "bob"}, jsonColumn(t, f.ok("ls", "--prefix", "auto", "--json"), "user"))
	assert.Equal(t, []any{"valley"}, jsonColumn(t, f.ok("ls", "--space", "worlds", "--json"), "name"))
	assert.Contains(t, f.ok("ls", "--prefix", "o", "--json"), `"user":"ana","name":"options","revision":1,"size":5,"schema":"options","version":2`)
	assert.Regexp(t, `^USER +NAME +REVISION +SIZE +SCHEMA +SAVED\nana +options +1 +5 +options@2 +\d{4}-`, f.ok("ls", "--prefix", "o"))
	assert.Regexp(t, `^USER +REVISION.*\nana +1 +0 +raw`, f.ok("history", "ana", "--space", "profiles"))
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\n\t\U000e0001"
	f := newSavesFixture(t)
	f.put("ana", name, `["`+"\u009b"+`"]`)
	for _, shown := range []string{f.ok("ls"), f.ok("ls", "--json"), f.ok("get", "ana", name, "--json"), f.run("", "get", name, name).stderr} {
		assert.Regexp(t, `^[ -~]+\n([ -~]+\n)?$`, shown)
	}
	assert.Equal(t, []any{name}, jsonColumn(t, f.ok("ls", "--json"), "name"))
}

func TestGetShowsATypedSaveAsJSON(t *testing.T) {
	f := newSavesFixture(t)
	mine := map[string]driver.Saved{"Mine": {Version: 1, Data: []byte(cborOf(t, struct{ Data []byte }{[]byte{1}}))}}
	f.seed(
		seeded{key: saveKey("ana", "cbor"), schema: "s", payload: cborOf(t, struct{ Ore uint64 }{1<<63 + 1})},
		seeded{key: saveKey("ana", "number"), schema: "s", payload: cborOf(t, -22)}, // the text "5"
		seeded{key: saveKey("ana", "json"), schema: "s", payload: "{\n\"ore\": 2}"},
		seeded{key: saveKey("ana", "raw"), payload: "\x01"},
		seeded{key: valleyKey, schema: driver.CheckpointSchema, payload: cborOf(t, driver.Checkpoint{Random: []byte{1}, Components: mine})},
		seeded{key: profileKey, schema: driver.ProfileSchema, payload: cborOf(t, driver.Profile{Components: mine})},
	)
	assert.Equal(t, "{\"Ore\":9223372036854775809}\n", f.ok("get", "ana", "cbor", "--json"))
	assert.Equal(t, "-22\n", f.ok("get", "ana", "number", "--json"))
	assert.Equal(t, "{\"ore\":2}\n", f.ok("get", "ana", "json", "--json"))
	const components = `"Components":{"Mine":{"Version":1,"Data":{"Data":"AQ=="}}}`
	assert.Contains(t, f.ok("get", "valley", "--space", "worlds", "--json"), `"Random":"AQ==",`+components)
	assert.Contains(t, f.ok("get", "ana", "--space", "profiles", "--json"), components)
	f.fails("raw bytes", "get", "ana", "raw", "--json")
}

func TestAZeroedRecordIsNamedAndAnEarlierRevisionRestoresIt(t *testing.T) {
	f, key := newSavesFixture(t), saveKey("ana", "options")
	f.seed(seeded{key, "options", 2, "good", false}, seeded{key, "options", 3, "bad", true}, seeded{key: valleyKey, zeroed: true})

	assert.Empty(t, f.fails("the kept revisions are [2 1]", "get", "ana", "options"))
	assert.Regexp(t, "^slot ana/options, revision 2: .*corrupt.*\nworld valley, revision 1: .*\nread 3 records .*: 2 damaged\n$", f.fails("", "verify"))
	assert.Equal(t, []any{"valley", nil}, jsonColumn(t, f.fails("", "verify", "--json", "--space", "worlds"), "name"))
	f.fails("corrupt", "restore", "ana", "options", "--revision", "2")

	assert.Contains(t, f.ok("restore", "ana", "options", "--revision", "1"), "as revision 3")
	assert.Equal(t, "good", f.ok("get", "ana", "options"))
	assert.Equal(t, []any{2.0, 3.0}, jsonColumn(t, f.ok("history", "ana", "options", "--json"), "version"))
	f.fails("revision 1: not found", "get", "ana", "options", "--revision", "1")
}

func TestRmDropsTheHistoryAndRevisionsKeepGrowing(t *testing.T) {
	f := newSavesFixture(t)
	f.put("ana", "slot", "one")
	f.ok("rm", "ana", "slot")
	for _, verb := range []string{"get", "history", "rm"} {
		f.fails("slot ana/slot: not found", verb, "ana", "slot")
	}
	assert.Equal(t, []any{3.0}, jsonColumn(t, f.ok("put", "ana", "slot", "-", "--json"), "revision"))
	assert.Equal(t, []any{3.0}, jsonColumn(t, f.ok("history", "ana", "slot", "--json"), "revision"))
}

func TestRiskyWritesNeedForce(t *testing.T) {
	f := newSavesFixture(t)
	before := []seeded{{saveKey("ana", "options"), "options", 2, "typed", false}, {key: valleyKey, payload: "w"}, {key: profileKey, payload: "p"}}
	f.seed(before...)
	risky := [][]string{
		{"put", "ana", "options", "-", "--schema", "options", "--schema-version", "1"},
		{"put", "ana", "options", "-"},
		{"restore", "valley", "--space", "worlds", "--revision", "1"},
		{"put", "valley", "-", "--space", "worlds"},
		{"rm", "ana", "--space", "profiles"},
	}
	for _, args := range risky {
		f.fails("--force", args...)
	}
	assert.Equal(t, before, f.newest())
	for _, args := range risky {
		f.ok(append(args, "--force")...)
	}
	assert.Equal(t, []seeded{{key: saveKey("ana", "options")}, {key: valleyKey}}, f.newest())
}

func TestEraseRemovesOneUsersSavesAndProfile(t *testing.T) {
	f := newSavesFixture(t)
	f.seed(seeded{key: saveKey("ana", "a")}, seeded{key: saveKey("ana", "b")}, seeded{key: saveKey("anab", "a")}, seeded{key: valleyKey}, seeded{key: profileKey})
	assert.Equal(t, "erased ana: 2 saves and 1 profile\n", f.ok("erase", "ana"))
	assert.JSONEq(t, `{"user":"ana","saves":0,"profiles":0}`, f.ok("erase", "ana", "--json"))
	f.fails("needs a user", "erase", "")
	assert.Equal(t, []seeded{{key: saveKey("anab", "a")}, {key: valleyKey}}, f.newest())
}

// answerLosingStore commits, and then loses its first answers.
type answerLosingStore struct {
	saveload.Store
	losses int
}

func (s *answerLosingStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	outcomes := s.Store.Commit(ctx, txns)
	if s.losses--; s.losses >= 0 {
		outcomes[0] = saveload.Outcome{Err: errors.New("connection lost")}
	}
	return outcomes
}

func TestAWriteWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	for losses, want := range map[int]string{1: "<nil>", 9: "may or may not"} {
		store, key := &answerLosingStore{memstore.New(), losses}, saveKey("ana", "slot")
		outcome := commitEach(t.Context(), store, putWrite(key, saveload.Head{}, contents{}, false))[0]
		assert.Contains(t, fmt.Sprint(outcomeError(outcome)), want)
		head, err := headOf(t.Context(), store, key)
		require.NoError(t, err)
		assert.Equal(t, uint64(1), head.Revision)
	}
}

func TestAWriteToAClaimedSlotNamesTheHolder(t *testing.T) {
	store, key := memstore.New(), saveKey("ana", "slot")
	head := commitEach(t.Context(), store, saveload.Write{Key: key, Kind: saveload.WriteClaim, Holder: "node-2"})[0].Heads[0]
	assert.ErrorContains(t, outcomeError(commitEach(t.Context(), store, putWrite(key, head, contents{}, false))[0]), `claimed by "node-2"`)
	assert.NoError(t, outcomeError(commitEach(t.Context(), store, putWrite(key, head, contents{}, true))[0]))
}

func TestProgressIsShownOnlyOnceASecondHasPassed(t *testing.T) {
	var shown strings.Builder
	work := tally{out: &shown, doing: "copying", shown: time.Now().Add(time.Hour)}
	work.add(1, 10)
	work.shown = time.Now().Add(-time.Second)
	work.add(1, 10)
	assert.Equal(t, "copying: 2 slots (20 bytes) so far\n", shown.String())
}

func TestDamageOnDiskNamesItsRevisionOnce(t *testing.T) {
	f := newSavesFixture(t)
	f.put("ana", "options", "sound bytes")
	for name, data := range filesIn(t, f.dir) {
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, name), []byte(strings.ReplaceAll(data, "sound bytes", "wrong bytes")), 0o600))
	}
	assert.Contains(t, f.fails("", "verify"), "slot ana/options, revision 1: its record is damaged")
	f.fails("slot ana/options: revision 1: its record is damaged", "get", "ana", "options", "--revision", "1")
}
