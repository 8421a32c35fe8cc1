package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

var awkwardNames = []string{
	"", ".", "..", "../x", "../../x", "/etc/x", `..\x`, `C:\x`, "a", "A", "a/b", "A/b", "a/", "a//b", "b/c", "B/c", "a.", "a ",
	"CON", "nul.sav", "com1 .txt", "x/aux", "a:b", "a*?", "\x00", "\n", "\u00e9", "e\u0301", "存档", "PROGRA~1", ".git/config",
	manifestName, strings.ToUpper(manifestName), standIn(""), strings.Repeat("é", 500), strings.Repeat("é", 501),
}

func TestExportStaysInsideItsFolderAndImportReadsItBackExactly(t *testing.T) {
	from, to, outer := newSavesFixture(t), newSavesFixture(t), t.TempDir()
	var saves []seeded
	for i, name := range awkwardNames {
		saves = append(saves, seeded{key: saveKey("ana", name), payload: name}, seeded{saveKey(name, name), "s", i, fmt.Sprint(i), false})
	}
	from.seed(saves...)

	from.ok("export", filepath.Join(outer, "1", "2", "out"))
	files := filesIn(t, outer)
	assert.Len(t, files, len(saves)+1)
	spellings := map[string]string{}
	for file := range files {
		assert.Regexp(t, `^1/2/out(/[\pL\pM\d_~-]([\pL\pM\d_~.-]{0,70}[\pL\pM\d])?)+$`, file)
		assert.NotRegexp(t, `(?i)/(con|nul|aux|com1|progra~1)([./ ]|$)`, file)
		for at := file; at != "."; at = filepath.Dir(at) {
			folded := strings.ToLower(strings.ReplaceAll(at, "e\u0301", "\u00e9"))
			assert.Contains(t, []string{"", at}, spellings[folded], "two spellings of one path")
			spellings[folded] = at
		}
	}

	to.ok("import", filepath.Join(outer, "1", "2", "out"))
	assert.ElementsMatch(t, saves, to.newest())
}

func TestOneUsersExportKeepsClearOfTheManifest(t *testing.T) {
	from, to, out := newSavesFixture(t), newSavesFixture(t), vacantPath(t)
	from.put("ana", manifestName, "mine")
	from.ok("export", out, "--user", "ana")
	to.ok("import", out)
	assert.Equal(t, from.newest(), to.newest())
}

func TestAPlainFolderIsImportedAndWrittenBack(t *testing.T) {
	files := map[string]string{"Slot1.sav": "GVAS\x00", "Empty.sav": "", "7656/My Game.sav": "two", "存档.sav": "three"}
	f, dir, out := newSavesFixture(t), folderOf(t, files), vacantPath(t)
	require.NoError(t, os.Symlink(filepath.Join(folderOf(t, map[string]string{"x": "outside"}), "x"), filepath.Join(dir, "link")))
	f.put("bob", "other", "")

	result := f.run("", "import", dir, "--user", "ana")
	assert.Equal(t, commandResult{exitOK, "imported 4 slots (13 bytes); 0 unchanged\n", "skipping \"link\": it is not a regular file\n"}, result)
	assert.Equal(t, "two", f.ok("get", "ana", "7656/My Game.sav"))

	f.ok("export", out, "--user", "ana")
	written := filesIn(t, out)
	delete(written, manifestName)
	assert.Equal(t, files, written)
	f.fails("is not empty", "export", out)
}

func TestWorldsAndProfilesAreExportedBySpace(t *testing.T) {
	from, to := newSavesFixture(t), newSavesFixture(t)
	both := []seeded{{valleyKey, "world", 1, "w", false}, {profileKey, "profile", 1, "p", false}}
	from.seed(both...)
	for _, space := range []string{"worlds", "profiles"} {
		out := vacantPath(t)
		from.ok("export", out, "--space", space)
		to.ok("import", out)
	}
	assert.Equal(t, both, to.newest())
}

func TestImportBringsAWorldOrAProfileBackOnlyByForce(t *testing.T) {
	for _, c := range []struct {
		space  string
		remove []string
	}{
		{"worlds", []string{"rm", "valley", "--space", "worlds", "--force"}},
		{"profiles", []string{"rm", "ana", "--space", "profiles", "--force"}},
		{"profiles", []string{"erase", "ana"}},
	} {
		f, out := newSavesFixture(t), vacantPath(t)
		f.seed(seeded{key: valleyKey}, seeded{key: profileKey})
		f.ok("export", out, "--space", c.space)
		assert.Contains(t, f.ok("import", out), "1 unchanged")
		f.ok(c.remove...)

		f.fails("saved together", "import", out)
		assert.Len(t, f.newest(), 1)
		f.ok("import", out, "--force")
		assert.Len(t, f.newest(), 2)
	}
}

func TestImportRepeatsHarmlesslyAndOverwritesOnlyByForce(t *testing.T) {
	f := newSavesFixture(t)
	f.ok("import", folderOf(t, map[string]string{"b": "1", "c": "1"}))
	changed := folderOf(t, map[string]string{"a": "2", "b": "1", "c": "2"})

	f.fails("slot local/c holds another value", "import", changed)
	assert.Equal(t, []any{1.0, 1.0}, jsonColumn(t, f.ok("ls", "--json"), "revision"))

	assert.JSONEq(t, `{"slots":2,"bytes":2,"unchanged":1}`, f.ok("import", changed, "--force", "--json"))
	assert.Equal(t, []any{1.0, 1.0, 2.0}, jsonColumn(t, f.ok("ls", "--json"), "revision"))
}

func TestABadFolderIsRefusedBeforeTheStoreIsTouched(t *testing.T) {
	f := newSavesFixture(t)
	listing := func(entries string) string { return `{"format":1,"slots":[{"name":"a","file":"a"},` + entries + `]}` }
	for want, text := range map[string]string{
		"did not finish":     `{"format":1,"slots":[`,
		"newer version":      `{"format":2,"slots":{}}`,
		"states no format":   `{}`,
		"escapes":            listing(`{"name":"b","file":"../outside"}`),
		"gone":               listing(`{"name":"b","file":"gone"}`),
		"not a regular file": listing(`{"name":"b","file":"."}`),
		"has changed":        listing(`{"name":"b","file":"a","sha256":"00"}`),
		"twice":              listing(`{"name":"a","file":"a"}`),
		"the spaces are":     listing(`{"space":"moons","file":"a"}`),
		"a world has no":     listing(`{"space":"worlds","user":"ana","file":"a"}`),
	} {
		dir := folderOf(t, map[string]string{"in/a": "1", "in/" + manifestName: byteOrderMark + text, "outside": "2"})
		f.fails(want, "import", filepath.Join(dir, "in"))
	}
	f.fails("holds no files", "import", t.TempDir())
	f.fails("the limit is 1 bytes", "import", folderOf(t, map[string]string{"a": "1", "b": "22"}), "--max-size", "1")
	assert.NoDirExists(t, f.dir)
}

func TestMoreSlotsThanAPageAreAllHandled(t *testing.T) {
	files := map[string]string{}
	for i := range 1100 {
		files[fmt.Sprint(i)] = "x"
	}
	f := newSavesFixture(t)
	f.ok("import", folderOf(t, files))
	assert.Equal(t, 1101, strings.Count(f.ok("ls"), "\n"))
	assert.JSONEq(t, `{"slots":1100,"bytes":1100,"records":1100,"damaged":0}`, f.ok("verify", "--json"))
}

func TestABackupHoldsEverySpaceAndItsHistory(t *testing.T) {
	f, backup := newSavesFixture(t), savesFixture{t, t.TempDir()}
	f.seed(seeded{key: valleyKey, payload: "old"}, seeded{key: valleyKey, payload: "new"}, seeded{key: profileKey}, seeded{key: saveKey("ana", "a")})

	assert.Equal(t, "copied 4 records in 3 slots (6 bytes)\n", f.ok("backup", backup.dir))
	assert.Equal(t, f.newest(), backup.newest())
	assert.Equal(t, "old", backup.ok("get", "valley", "--space", "worlds", "--revision", "1"))
	f.fails("is not empty", "backup", backup.dir)
	f.fails("is not empty", "backup", f.dir)
}

func TestCopyFillsOnlyAnEmptyStore(t *testing.T) {
	from, to := newSavesFixture(t), newSavesFixture(t)
	from.put("ana", "a", "1")
	to.withStore(func(saveload.Store) {})
	from.ok("copy", to.dir)
	assert.Equal(t, from.newest(), to.newest())
	from.fails("must be empty, but it holds slot ana/a", "copy", to.dir)
}

func TestCopyRefusesAStoreThatKeepsADeletedSlot(t *testing.T) {
	from, to := newSavesFixture(t), newSavesFixture(t)
	from.put("ana", "a", "1")
	to.put("ana", "a", "2")
	to.ok("rm", "ana", "a")
	from.fails("must be empty, but it holds a trace of the deleted slot ana/a", "copy", to.dir)
}

func TestExportAndBackupSaveWhatTheyCanOfADamagedStore(t *testing.T) {
	f, backup, out := newSavesFixture(t), newSavesFixture(t), vacantPath(t)
	f.seed(seeded{key: saveKey("ana", "bad"), zeroed: true}, seeded{key: saveKey("ana", "good"), payload: "1"})

	f.fails("slot ana/bad", "export", out)
	assert.Equal(t, "1", filesIn(t, out)["ana/good"])
	assert.Contains(t, f.fails("holds 1 damaged record", "backup", backup.dir), "slot ana/bad")
	assert.Equal(t, "1", backup.ok("get", "ana", "good"))
}
