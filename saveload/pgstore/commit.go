package pgstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

const (
	commitSQL = `SELECT * FROM @commit_writes($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`
	putsSQL   = `SELECT * FROM @commit_puts($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`
)

// maxCallBytes keeps a round trip's records well under the gigabyte that the protocol allows.
const maxCallBytes = 512 << 20

// job is one transaction of a Commit, and what the database said about it.
type job struct {
	saveload.Txn
	out      *saveload.Outcome
	answered int // how many of its writes
	applied  bool
	heads    []saveload.Head
	claimed  [][]byte // nil unless the transaction claims
	damage   error
}

// Commit implements [saveload.Store]. It refuses a key whose user and name exceed 2,600 bytes, and a transaction
// whose records exceed 512 MiB, with [saveload.ErrTooLarge].
func (s *Store) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	if s.closed.Load() {
		return headrules.Same(len(txns), saveload.Refused, saveload.ErrStoreClosed)
	}
	outs := make([]saveload.Outcome, len(txns))
	jobs, total := make([]job, 0, len(txns)), 0
	for i, txn := range txns {
		size, err := admit(txn)
		if err != nil {
			outs[i] = headrules.Refuse(err)
			continue
		}
		if total += size; total > maxCallBytes {
			s.run(ctx, jobs)
			jobs, total = jobs[:0], size
		}
		j := job{Txn: txn, out: &outs[i], heads: make([]saveload.Head, len(txn.Writes))}
		if headrules.Claims(txn) {
			j.claimed = make([][]byte, len(txn.Writes))
		}
		jobs = append(jobs, j)
	}
	if len(jobs) > 0 {
		s.run(ctx, jobs)
	}
	return outs
}

func admit(txn saveload.Txn) (size int, err error) {
	for i := range txn.Writes {
		if err := checkKey(txn.Writes[i].Key); err != nil {
			return 0, err
		}
		if size += len(txn.Writes[i].Record.Data); size > maxCallBytes {
			return 0, fmt.Errorf("%w: the store writes at most %d bytes at once", saveload.ErrTooLarge, maxCallBytes)
		}
	}
	return size, headrules.Validate(txn)
}

// run takes a second round trip only for plain puts that turn out not to be plain, such as those that conflict.
func (s *Store) run(ctx context.Context, jobs []job) {
	if columns := arrangePuts(jobs); columns != nil {
		sent, err := s.send(ctx, columns, s.sql.puts, columns.putArguments())
		if s.settle(jobs, sent, err); err != nil {
			return
		}
		if jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.answered > 0 }); len(jobs) == 0 {
			return
		}
	}
	columns := arrange(jobs)
	sent, err := s.send(ctx, columns, s.sql.commit, columns.arguments())
	s.settle(jobs, sent, err)
}

func (s *Store) settle(jobs []job, sent bool, err error) {
	for i := range jobs {
		switch j := &jobs[i]; {
		case err == nil && j.answered == len(j.Writes):
			*j.out = j.outcome()
		case err == nil:
			*j.out = saveload.Outcome{Verdict: saveload.Unknown, Err: errDisagreement}
		case !sent || rolledBack(err):
			*j.out = headrules.Refuse(s.explain(err))
		default:
			*j.out = saveload.Outcome{Verdict: saveload.Unknown, Err: s.explain(err)}
		}
	}
}

// send returns nil only after the server has reported the commit, which follows the last row.
func (s *Store) send(ctx context.Context, columns *writeColumns, sql string, arguments []any) (sent bool, err error) {
	defer columns.release()
	var (
		n       int32
		applied bool
		claimed []byte
		row     headRow
	)
	return s.pool.write(ctx, statement{sql: sql, arguments: arguments, into: row.after(&n, &applied, &claimed), eachRow: func() error {
		at := columns.origins[n-1]
		head, damage := row.head()
		at.job.applied, at.job.heads[at.write], at.job.damage = applied, head, errors.Join(at.job.damage, damage)
		at.job.answered++
		if at.job.claimed != nil {
			at.job.claimed[at.write] = claimed
		}
		return nil
	}})
}

var errDisagreement = errors.New("the database's answer does not fit the request")

// outcome asks the shared rules why the database did not apply a transaction: it is a repeat, or a conflict.
func (j *job) outcome() saveload.Outcome {
	out := saveload.Outcome{Verdict: saveload.Committed, Heads: j.heads}
	if j.damage != nil {
		return saveload.Outcome{Verdict: saveload.Unknown, Err: j.damage}
	}
	if !j.applied {
		var allowed bool
		if out, allowed = headrules.Decide(j.Txn, j.heads); allowed {
			return headrules.Refuse(errDisagreement)
		}
	}
	if out.Verdict == saveload.Committed && j.claimed != nil {
		out.Records = make([]saveload.Record, len(j.Writes))
		for i, head := range j.heads {
			if j.Writes[i].Kind == saveload.WriteClaim && len(head.Kept) > 0 {
				out.Records[i] = saveload.Record{Info: head.Kept[0], Data: j.claimed[i]}
			}
		}
	}
	return out
}
