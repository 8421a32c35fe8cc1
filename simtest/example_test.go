package simtest_test

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

// Two clients each load a counter, add one and save it. In a test, pass the same function to Run.
func Example() {
	visits := saveload.Schema[int]{Name: "visits", Version: 1}
	inn := saveload.Slot{Name: "inn"}

	report, _ := simtest.Explore(func(s *simtest.Sim) {
		saves := s.Start(runtime.Config{}).Runtime().Saves()
		for _, name := range []string{"ana", "bo"} {
			s.Go(name, func() {
				s.Sleep(time.Duration(s.IntN(10)) * time.Second)
				count, _, _ := visits.Load(s.Context(), saves, inn)
				_, _ = visits.Save(s.Context(), saves, inn, count+1, saveload.Queue)
			})
		}
		s.Wait()
		if count := simtest.StoredSave(s, visits, inn); count != 2 {
			s.Errorf("two visits were counted as %d", count)
		}
	})
	fmt.Println(report.Failure.Message)
	// Output: two visits were counted as 1
}

func ExampleSim_Inject() {
	report, _ := simtest.Explore(func(s *simtest.Sim) {
		saves := s.Start(runtime.Config{}).Runtime().Saves()
		s.Inject(simtest.LostReply)
		if revision, err := saveload.Raw.Save(s.Context(), saves, saveload.Slot{Name: "a"}, []byte("once")); revision != 1 {
			s.Errorf("revision %d: %v", revision, err)
		}
	}, simtest.Seeds(10))
	fmt.Println(report.Failure == nil, report.Reached["fault LostReply"])
	// Output: true 10
}
