package pgstore

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// frozenFunctionsSQL finds the store's functions that lack the parameter home. It returns the statements that drop them, those that
// give their successors the same owners and grants, and whether any of them names another schema than its own.
const frozenFunctionsSQL = `
	SELECT string_agg(format('DROP FUNCTION %s;', p.oid::regprocedure), ''),
		string_agg(format('ALTER FUNCTION %1$I OWNER TO %2$s; REVOKE ALL ON FUNCTION %1$I FROM PUBLIC; %3$s', proname, proowner::regrole, (
			SELECT string_agg(format('GRANT EXECUTE ON FUNCTION %I TO %s;', proname,
				CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), '')
			FROM aclexplode(coalesce(proacl, acldefault('f', proowner)))
		)), ''),
		coalesce(bool_or(format('search_path=%I, pg_temp', nspname) <> ALL (proconfig)), false)
	FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
	WHERE nspname = $1 AND proname IN ('begin_write', 'commit_writes', 'commit_puts', 'erase_user')
		AND proargnames[1] = 'known_format' AND 'home' <> ALL (proargnames)`

// replaceFrozenFunctions mends a store of the first release, whose functions hold the name that the schema had when they were
// created. After a rename they write to whichever store has that name. The tables stay as they are, and the new functions take
// the same calls, so the format's number stays too, and programs of that release go on working.
//
// A role that does not own the functions cannot replace them, nor can anyone on a standby. They then stay, which does no harm
// unless they are misdirected. The schema must be the transaction's search path.
func replaceFrozenFunctions(ctx context.Context, tx pgx.Tx, schema string) (misdirected bool, err error) {
	var drop, restoreRights *string
	err = tx.QueryRow(ctx, frozenFunctionsSQL, schema).Scan(&drop, &restoreRights, &misdirected)
	if err != nil || drop == nil {
		return false, err
	}
	err = pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		_, err := savepoint.Exec(ctx, *drop+"\n"+functionsSQL+*restoreRights)
		return err
	})
	if hasCode(err, codeNoPrivilege) || hasCode(err, codeReadOnly) {
		return misdirected, nil
	}
	return false, err
}
