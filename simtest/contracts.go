package simtest

import (
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/world"
)

// Contract is a set of promises that game code makes to the runtime. Join them with |.
type Contract uint32

// The contracts.
const (
	// StoredIsLive requires that a checkpoint holds the state that it was taken from. A Changed that lies breaks it, as do a
	// Snapshot that drops or shares a field and a table's row that is changed through a pointer which was kept.
	StoredIsLive Contract = 1 << iota
	// QueriesOnlyRead requires that a query or an Admit changes no saved field.
	QueriesOnlyRead
	// ResumesAlike requires that a resumed world behaves as the unbroken one. State in an unexported field that Start does not
	// rebuild breaks it, and so does a timer that Start sets again.
	ResumesAlike
	// ErrorsChangeNothing requires that a handler which returns an error has changed no saved field, set no timer and sent no letter.
	ErrorsChangeNothing

	defaultContracts = StoredIsLive | QueriesOnlyRead | ResumesAlike
)

// Check holds game code to more contracts. All but [ErrorsChangeNothing] are checked by default.
func Check(contracts Contract) Option {
	return Option{func(o *options) error { o.contracts |= contracts; return nil }}
}

// Skip leaves contracts unchecked, for a game that breaks them on purpose.
func Skip(contracts Contract) Option {
	return Option{func(o *options) error { o.contracts &^= contracts; return nil }}
}

func (c Contract) checks(thorough bool) simcheck.Contracts {
	stored := c&StoredIsLive != 0
	return simcheck.Contracts{Stored: stored, Rows: stored && thorough, Queries: c&QueriesOnlyRead != 0, Errors: c&ErrorsChangeNothing != 0}
}

// intercepted returns a registry in which the run sees the calls into game code that it needs to see.
func (s *Sim) intercepted(r *world.Registry) *world.Registry {
	if r == nil || s.core == nil {
		return r
	}
	all := s.narrator != nil || s.checks.Contracts.Errors
	if !all && !s.checks.Contracts.Queries {
		return r
	}
	return (*world.Registry)((*driver.Registry)(r).Intercepted(s.aroundCall, all))
}

func (s *Sim) aroundCall(call driver.GameCall, run func() (any, error)) {
	if s.narrator == nil {
		_, _ = s.checks.Call(call, run) // run has kept its results
		return
	}
	s.narrator.callBegins(call)
	reply, err := s.checks.Call(call, run)
	s.narrator.callEnds(call, reply, err)
}
