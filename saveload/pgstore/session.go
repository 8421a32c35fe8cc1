package pgstore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// session is what the store knows about one connection. Only the goroutine that holds the connection touches it.
//
// A connection that leads straight to the server keeps its settings and its prepared statements, which spares each load the
// planning of its query. A pooler such as PgBouncer may lend each transaction another of the server's connections, and
// lend that to other clients afterwards. So behind a pooler each transaction brings its settings, and nothing is prepared.
type session struct {
	behindPooler bool
	readOnly     bool // the URL asked for a server that takes no writes, and this is one
	lastUsed     time.Time
	// waitCancelled says that the server has stopped waiting for its synchronous standbys in the present transaction. It then
	// reports the commit as a success, after a warning.
	waitCancelled bool
}

const sessionKey = "greenroom"

func sessionOf(conn *pgconn.PgConn) *session {
	s, _ := conn.CustomData()[sessionKey].(*session)
	return s
}

// Plans are made once, perhaps while the tables are empty, so they must not depend on the tables' size. The timeout frees the
// locks of a client that has stopped reading. Warnings must reach the store, for session.waitCancelled.
const settingsSQL = `SELECT set_config('default_transaction_isolation', 'read committed', %[1]t),
	set_config('plan_cache_mode', 'force_generic_plan', %[1]t), set_config('enable_seqscan', 'off', %[1]t),
	set_config('jit', 'off', %[1]t), set_config('tcp_user_timeout', '10s', %[1]t),
	set_config('client_min_messages', 'warning', %[1]t)`

var sessionSettingsSQL, transactionSettingsSQL = fmt.Sprintf(settingsSQL, false), fmt.Sprintf(settingsSQL, true)

// startSessions makes every connection of a configuration start a session. A server that takes no writes is passed over for the
// URL's next host, unless the URL says which kind of server it wants.
func startSessions(config *pgx.ConnConfig) {
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // it prepares nothing by itself
	config.DescriptionCacheCapacity = max(config.DescriptionCacheCapacity, 64)
	config.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		// The warning has no code of its own, and its text is in the server's language.
		if s := sessionOf(conn); s != nil && notice.SeverityUnlocalized == "WARNING" && notice.Routine == "SyncRepWaitForLSN" {
			s.waitCancelled = true
		}
	}
	isWanted := config.ValidateConnect
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		s, err := startSession(ctx, conn)
		switch {
		case err != nil:
			return err
		case isWanted != nil:
			return isWanted(ctx, conn)
		case s.readOnly:
			return errReadOnly
		}
		return nil
	}
}

func startSession(ctx context.Context, conn *pgconn.PgConn) (*session, error) {
	result := conn.ExecParams(ctx, `SELECT pg_backend_pid(), current_setting('transaction_read_only')`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	if len(result.Rows) != 1 || len(result.Rows[0]) != 2 {
		return nil, errDisagreement
	}
	process, readOnly := string(result.Rows[0][0]), string(result.Rows[0][1])
	s := &session{
		behindPooler: process != strconv.FormatUint(uint64(conn.PID()), 10), // a pooler greets its clients with an id of its own
		readOnly:     readOnly == "on",
		lastUsed:     time.Now(),
	}
	conn.CustomData()[sessionKey] = s
	if s.behindPooler {
		return s, nil
	}
	return s, conn.Exec(ctx, sessionSettingsSQL).Close()
}

// statement is SQL with its arguments, and what to do with its answer.
type statement struct {
	sql       string
	arguments []any
	into      []any        // receives each row; nil if the rows do not matter
	eachRow   func() error // optional; called when into has a row
	failed    func(error)  // optional; called if it is this statement that fails
}

// receive reads the statement's answer. An error of the query comes with its rows.
func (st *statement) receive(rows pgx.Rows, _ error) (err error) {
	if st.into == nil {
		rows.Close()
		err = rows.Err()
	} else {
		_, err = pgx.ForEachRow(rows, st.into, func() error {
			if st.eachRow == nil {
				return nil
			}
			return st.eachRow()
		})
	}
	if err != nil && st.failed != nil {
		st.failed(err)
	}
	return err
}

// transact runs statements as one transaction, in one round trip once the connection has seen them. It returns nil only after
// the server has reported the commit.
func (s *session) transact(ctx context.Context, conn *pgx.Conn, statements ...statement) (err error) {
	s.waitCancelled = false
	if s.behindPooler {
		err = transactThroughPooler(ctx, conn, statements)
	} else {
		err = transactDirectly(ctx, conn, statements)
	}
	if s.waitCancelled {
		return errNotReplicated
	}
	return err
}

func transactDirectly(ctx context.Context, conn *pgx.Conn, statements []statement) error {
	for i := range statements {
		if _, err := conn.Prepare(ctx, statements[i].sql, statements[i].sql); err != nil { // only the first call asks the server
			return err
		}
	}
	if len(statements) == 1 {
		return statements[0].receive(conn.Query(ctx, statements[0].sql, statements[0].arguments...))
	}
	return sendTogether(ctx, conn, statements) // a batch is one transaction
}

func transactThroughPooler(ctx context.Context, conn *pgx.Conn, statements []statement) error {
	begin := []statement{{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"}, {sql: transactionSettingsSQL}}
	err := sendTogether(ctx, conn, slices.Concat(begin, statements, []statement{{sql: "COMMIT"}}))
	if rolledBack(err) {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the pool drops the connection
	}
	return err
}

func sendTogether(ctx context.Context, conn *pgx.Conn, statements []statement) error {
	var batch pgx.Batch
	for _, st := range statements {
		batch.Queue(st.sql, st.arguments...).Fn = func(results pgx.BatchResults) error { return st.receive(results.Query()) }
	}
	return conn.SendBatch(ctx, &batch).Close()
}

// query runs a statement that reads. It fails with errReadOnly if the server has stopped taking writes since the session began.
// Another server takes them then, so this one's data may be out of date.
func (s *session) query(ctx context.Context, conn *pgx.Conn, query statement) (err error) {
	// From version 14 on, a server reports by itself when this changes. To become a standby it must restart, which only a pooler
	// can hide.
	const reported = "default_transaction_read_only"
	var readOnly string
	if !s.behindPooler && conn.PgConn().ParameterStatus(reported) != "" {
		err = s.transact(ctx, conn, query)
		readOnly = conn.PgConn().ParameterStatus(reported)
	} else {
		err = s.transact(ctx, conn, statement{sql: `SELECT current_setting('transaction_read_only')`, into: []any{&readOnly}}, query)
	}
	if err == nil && readOnly == "on" && !s.readOnly {
		return errReadOnly
	}
	return err
}
