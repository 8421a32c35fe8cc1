package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// misspeltDatabases are meant for a database, and are no postgres:// URL.
var misspeltDatabases = []string{
	"host=127.0.0.1 user=g password=s3cret", "PASSWORD = 'my s3cret' user=g", "jdbc:postgresql://u:s3cret@127.0.0.1/db",
	" postgres://u:s3cret@127.0.0.1/db", " postgres://u@x:s3cret s3cret@s3cret/\"s3cret@127.0.0.1/db", " postgres://127.0.0.1/db?password=s3cret",
}

func TestAConnectionStringIsNotTakenForAFolder(t *testing.T) {
	f, files := newSavesFixture(t), folderOf(t, map[string]string{"a": "1"})
	f.put("ana", "a", "1")
	t.Chdir(t.TempDir())
	for _, location := range misspeltDatabases {
		for _, args := range [][]string{
			{"saves", "ls", "--store"}, {"saves", "put", "a", "b", "-", "--store"}, {"saves", "import", files, "--store"},
			{"saves", "--store", f.dir, "copy"}, {"saves", "--store", f.dir, "backup"}, {"saves", "--store", f.dir, "export"},
			{"bench", "save", "--for", "10ms", "--clients", "1", "--store"},
		} {
			result := runCommand(t.Context(), "", append(args, location)...)
			assert.Equal(t, exitUsage, result.code, "%q %q", args, location)
			assert.NotContains(t, result.stdout+result.stderr, "s3cret", args)
		}
	}
	made, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, made)
}

func TestAStrayArgumentIsShownWithoutItsPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, stray := range misspeltDatabases {
		for _, line := range []string{
			"", "saves", "saves verify", "saves ls --space", "saves import", "saves put a b", "saves get --store mem: ana",
			"bench save", "bench save --payloads", "check", "check --json", "plan",
		} {
			result := runCommand(t.Context(), "", append(strings.Fields(line), stray)...)
			assert.NotEqual(t, exitOK, result.code, line)
			assert.NotContains(t, result.stdout+result.stderr, "s3cret", line)
		}
	}
	assert.Contains(t, runCommand(t.Context(), "", "saves", "verify", misspeltDatabases[2]).stderr, `"jdbc:postgresql://u:xxxxx@127.0.0.1/db"`)
}
