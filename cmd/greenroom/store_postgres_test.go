package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

func TestAFolderIsCopiedWholeIntoPostgresAndBack(t *testing.T) {
	t.Parallel()
	server := testservers.StartPostgres(t)
	folder, database := newSavesFixture(t), savesFixture{t, server.URL}
	folder.put("ana", "options", "one")
	folder.put("ana", "options", "two")

	missing := database.run("", "ls")
	assert.Equal(t, exitFailure, missing.code)
	assert.Contains(t, missing.stderr, "no store is there")
	assert.NotContains(t, missing.stderr, server.Password)

	assert.NotContains(t, folder.ok("copy", server.URL), server.Password)
	folder.fails("must be empty", "copy", server.URL)
	assert.Equal(t, folder.ok("ls", "--json"), database.ok("ls", "--json"))
	assert.Equal(t, "one", database.ok("get", "ana", "options", "--revision", "1"))

	database.put("ana", "options", "three")
	backup := newSavesFixture(t)
	database.ok("backup", backup.dir)
	assert.Equal(t, "three", backup.ok("get", "ana", "options"))
}
