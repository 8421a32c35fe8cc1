package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f savesFixture) changeFiles(pattern string, change func([]byte)) {
	paths, err := filepath.Glob(filepath.Join(f.dir, pattern))
	require.NoError(f, err)
	require.NotEmpty(f, paths)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		change(content)
		require.NoError(f, os.WriteFile(path, content, 0o600))
	}
}

func TestTheReadingVerbsPassOverADamagedIndexAndRepairMendsIt(t *testing.T) {
	const slots, gap = 300, "the keys between slot ana/"
	f, files := newSavesFixture(t), map[string]string{}
	for i := range slots {
		files[fmt.Sprintf("%03d", i)] = fmt.Sprint("payload ", i)
	}
	f.ok("import", folderOf(t, files), "--user", "ana")
	assert.Contains(t, f.ok("repair"), "the index is sound")
	f.changeFiles("*.sst", func(table []byte) { table[len(table)/2] ^= 1 })

	listed := strings.Count(f.fails(gap, "ls", "--json"), "\n")
	assert.InDelta(t, slots-40, listed, 39)
	verified := f.fails("", "verify")
	assert.Contains(t, verified, gap)
	assert.NotContains(t, verified, "carrier")
	exported := vacantPath(t)
	f.fails(gap, "export", exported, "--user", "ana")
	assert.InDelta(t, listed+1, len(filesIn(t, exported)), 1)
	for _, verb := range []string{"backup", "copy"} {
		copied := newSavesFixture(t)
		f.fails(gap, verb, copied.dir)
		assert.InDelta(t, listed, len(copied.newest()), 1)
	}

	report := f.ok("repair", "--json")
	assert.Equal(t, []any{float64(slots)}, jsonColumn(t, report, "slots"))
	assert.DirExists(t, jsonColumn(t, report, "damaged_files")[0].(string))
	assert.Contains(t, f.ok("verify"), "0 damaged")
	for _, saved := range f.newest() {
		assert.Equal(t, files[saved.key.Name], saved.payload)
		delete(files, saved.key.Name)
	}
	assert.Empty(t, files)
}

func TestADamagedRecordIsNamedByABackupAndByARepair(t *testing.T) {
	f := newSavesFixture(t)
	f.put("ana", "a", "precious")
	f.put("bo", "b", "sound")
	f.changeFiles("000001.records", func(segment []byte) { segment[strings.Index(string(segment), "precious")] ^= 1 })
	backup := newSavesFixture(t)
	assert.Contains(t, f.fails("1 damaged record", "backup", backup.dir), "slot ana/a, revision 1")
	assert.Equal(t, "sound", backup.ok("get", "bo", "b"))

	f.changeFiles("MANIFEST-*", func(manifest []byte) { clear(manifest) })
	f.fails("greenroom saves repair", "ls")
	assert.Contains(t, f.fails("", "repair"), "slot ana/a, revision 1: its record is damaged")
	assert.Equal(t, "sound", f.ok("get", "bo", "b"))
	f.fails("corrupt", "get", "ana", "a")
}

func TestRepairCreatesNothing(t *testing.T) {
	f := newSavesFixture(t)
	f.fails("repairing the store", "repair")
	assert.NoDirExists(t, f.dir)
	f.dir = t.TempDir()
	f.fails("no store is there", "repair")
	assert.Empty(t, filesIn(t, f.dir))
	f.dir = memoryStore
	assert.Equal(t, exitUsage, f.run("", "repair").code)
}
