package simtest

import (
	"fmt"
	"time"
)

// Eventually ends the faults, and requires that check returns nil within a span of virtual time. It first lets the requests of
// [CallService] that are on their way land. The check is tried again and again, and may wait, as for a command's reply.
//
// A fault that has struck may go on for 40 s, and an asset may hang for 2 minutes, so allow for that.
func (s *Sim) Eventually(name string, within time.Duration, check func() error) {
	s.mu.Lock()
	s.injected = NoFaults
	untilLanded := s.landedBy - s.Elapsed()
	s.mu.Unlock()
	s.Faults(NoFaults)
	s.Logf("the faults end")
	if untilLanded > 0 {
		s.Sleep(untilLanded)
	}
	deadline := s.Elapsed() + within
	for pause := time.Millisecond; ; pause = min(2*pause, max(within/16, time.Millisecond)) {
		err := check()
		if err == nil {
			return
		}
		if s.Elapsed() >= deadline {
			s.keep(&Failure{Check: name, Message: fmt.Sprintf("%v after the faults have ended, still: %v", within, err), kind: kindOf(err.Error())})
			s.FailNow()
		}
		s.Sleep(min(pause, deadline-s.Elapsed()))
	}
}
