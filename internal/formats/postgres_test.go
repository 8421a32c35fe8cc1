package formats_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// The first release's functions hold the name that their schema had when they were created.
func TestTheFirstReleasesFunctionsAreReplaced(t *testing.T) {
	ctx, server := t.Context(), testservers.StartPostgres(t)
	admin := must(pgx.Connect(ctx, server.URL))(t)
	defer func() { assert.NoError(t, admin.Close(ctx)) }()
	run := func(sql string) { must(admin.Exec(ctx, sql))(t) }
	ask := func(sql string) (answer string) {
		require.NoError(t, admin.QueryRow(ctx, sql).Scan(&answer))
		return answer
	}
	rowsOf := func(schema string) string {
		return ask(strings.ReplaceAll(`SELECT string_agg(r, '' ORDER BY r) FROM (SELECT h::text FROM @.heads h
			UNION ALL SELECT r::text FROM @.records r UNION ALL SELECT f::text FROM @.floors f) AS rows (r)`, "@", schema))
	}
	const rightsSQL = `SELECT string_agg(concat(proname, ' ', proowner::regrole, ' ', proacl), '; ' ORDER BY proname)
		FROM pg_proc WHERE pronamespace = 'archive'::regnamespace`
	urlOf := func(role string) string { return strings.Replace(server.URL, "tester", role, 1) }

	released := string(must(os.ReadFile(filepath.Join(firstFormat, "postgres.sql")))(t))
	run("CREATE ROLE owner; GRANT CREATE ON DATABASE postgres TO owner; CREATE ROLE game LOGIN PASSWORD '" + server.Password + "'")
	run("SET ROLE owner; " + released + "ALTER SCHEMA greenroom RENAME TO archive; " + released + "RESET ALL; RESET ROLE")
	run(`GRANT USAGE ON SCHEMA greenroom, archive TO game; GRANT ALL ON ALL TABLES IN SCHEMA greenroom, archive TO game;
		REVOKE ALL ON ALL FUNCTIONS IN SCHEMA archive FROM PUBLIC; GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA archive TO game`)
	liveRows, rights := rowsOf("greenroom"), ask(rightsSQL)

	// A role that cannot replace the functions is kept from those that would write to another store.
	_, err := pgstore.Open(ctx, urlOf("game"), pgstore.Options{Schema: "archive"})
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "renamed")

	require.NoError(t, must(pgstore.Open(ctx, server.URL, pgstore.Options{Schema: "archive"}))(t).Close())
	assert.Equal(t, rights, ask(rightsSQL))
	assert.Equal(t, liveRows, rowsOf("archive"), "no row has changed")
	check(t, firstFormat, must(pgstore.Open(ctx, urlOf("game"), pgstore.Options{Schema: "archive"}))(t))

	// The first release opens a store of format 1, and calls its functions like this. That outlasts another rename.
	run("ALTER SCHEMA archive RENAME TO attic")
	assert.Equal(t, "1", ask("SELECT version::text FROM attic.format"))
	run("SELECT attic.erase_user(1, 'ana', 7)")
	assert.Equal(t, "0", ask("SELECT count(*)::text FROM attic.heads WHERE owner = 'ana'"))
	assert.Equal(t, liveRows, rowsOf("greenroom"))

	// Under their own name, the old functions serve a role that cannot replace them.
	check(t, firstFormat, must(pgstore.Open(ctx, urlOf("game"), pgstore.Options{}))(t))
}
