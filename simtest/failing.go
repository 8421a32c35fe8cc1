package simtest

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
)

// The checks that the simulation makes itself, besides those of package simcheck.
const (
	checkPanic         = "nothing panics"
	checkStops         = "with no fault, Stop saves everything"
	checkDeadlock      = "no deadlock"
	checkEnds          = "the run ends"
	checkBlocks        = "nothing blocks outside the simulation"
	checkDeterministic = "the run is deterministic"
	checkSetUp         = "the scenario is valid"
)

// testifyStack matches the callers that testify lists, which are mostly the simulation's.
var testifyStack = regexp.MustCompile(`\tError Trace:.*\n(\t +\t.*\n)*`)

// Errorf fails the run, which ends after the present step.
func (s *Sim) Errorf(format string, args ...any) {
	s.fail(assertionSite(), strings.TrimSpace(testifyStack.ReplaceAllString(fmt.Sprintf(format, args...), "")))
}

// FailNow fails the run, and does not return.
func (s *Sim) FailNow() {
	s.fail(assertionSite(), "FailNow was called")
	if s.core != nil {
		s.core.Unwind()
	}
	panic("simtest: the run has failed") // the engine recovers it
}

// fail keeps the first failure.
func (s *Sim) fail(check, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil || s.over {
		return
	}
	s.failure = &Failure{Check: check, Message: message}
	if s.core != nil {
		s.core.Halt()
	} else {
		s.cancel()
	}
}

// assertionSite tells one assertion from another, so that shrinking keeps to the one that failed.
func assertionSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "github.com/stretchr/testify/") {
			return fmt.Sprintf("the assertion at %s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}

func withStack(err error) string {
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		return err.Error() + "\n" + panicked.Stack
	}
	return err.Error()
}

func (s *Sim) observePanic(event any) {
	if panicked, ok := event.(*engine.PanicError); ok && !strings.Contains(panicked.Value, ErrInjected.Error()) {
		s.fail(checkPanic, withStack(panicked))
	}
}
