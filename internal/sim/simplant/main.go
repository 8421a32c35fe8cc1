// Simplant shows that simtest catches bugs in greenroom's own code.
//
//	go run ./internal/sim/simplant [-record] [-seeds N] [-v] [NAME...]
//
// It builds the all-faults scenario once, with every bug of bugs.yaml planted behind a switch. That goes through the
// compiler's overlay, so no source file changes. It then switches on one bug at a time, and runs the scenario from that
// bug's recorded seed until it fails. A change to the runtime shifts the schedules, so that a later seed may be the one
// that catches the bug; -record finds the first such seed again and writes it into bugs.yaml.
//
// It exits with 1 if a bug does not fit the code or goes uncaught, or if the seed that caught it fails without it too.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

type options struct {
	seeds           int
	record, verbose bool
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", 20_000, "give a bug up after this many seeds")
	flag.BoolVar(&o.record, "record", false, "search from seed 1, and write the seeds that catch the bugs into bugs.yaml")
	flag.BoolVar(&o.verbose, "v", false, "shrink and print each failure")
	flag.Parse()
	if err := run(flag.Args(), o); err != nil {
		fmt.Fprintln(os.Stderr, "simplant:", err)
		os.Exit(1)
	}
}

func run(names []string, o options) error {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	bugs, err := readBugs(root, names)
	if err != nil {
		return err
	}
	sources, err := sourcesFor(root, bugs, o)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "simplant")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is temporary
	if err := (scenario{folder: folder}).build(root, sources); err != nil {
		return err
	}
	byTest, seeds := map[string][]bug{}, map[string]int{}
	for _, b := range bugs {
		test := cmp.Or(b.Scenario, allFaultsTest)
		byTest[test] = append(byTest[test], b)
	}
	for _, test := range slices.Sorted(maps.Keys(byTest)) {
		caught, problems := catchAll(scenario{folder, test}.run, byTest[test], o)
		maps.Copy(seeds, caught)
		err = errors.Join(err, problems)
	}
	if o.record {
		err = errors.Join(err, recordSeeds(root, seeds))
	}
	return err
}

// sourcesFor returns the files that the build replaces, by path.
func sourcesFor(root string, bugs []bug, o options) (map[string][]byte, error) {
	sources, err := plant(root, bugs)
	if err != nil || o.verbose {
		return sources, err
	}
	path := filepath.Join(root, noShrinking.File)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sources[path], err = noShrinking.apply(text)
	return sources, err
}

// runner is [scenario.run].
type runner func(bugName string, first, seeds int) (*failure, error)

// catchAll tries as many bugs at once as there are cores. It prints each catch, and returns their seeds by the bugs' names.
func catchAll(run runner, bugs []bug, o options) (seeds map[string]int, problems error) {
	seeds = map[string]int{}
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	var reporting sync.Mutex
	for _, b := range bugs {
		cores <- struct{}{}
		running.Go(func() {
			caught, err := catch(run, b, o)
			<-cores
			reporting.Lock()
			defer reporting.Unlock()
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %w", b.Name, err))
				return
			}
			seeds[b.Name] = caught.seed
			report(b, caught, o)
		})
	}
	running.Wait()
	return seeds, problems
}

// catch finds a seed that fails with the bug and passes without it.
func catch(run runner, b bug, o options) (*failure, error) {
	first := max(b.Seed, 1)
	if o.record {
		first = 1
	}
	caught, err := run(b.Name, first, o.seeds)
	if err != nil {
		return nil, err
	}
	if caught == nil {
		return nil, fmt.Errorf("not caught in %d seeds from seed %d", o.seeds, first)
	}
	without, err := run("", caught.seed, 1)
	if without != nil {
		return nil, fmt.Errorf("seed %d breaks %s with no bug planted, so the catch proves nothing", without.seed, without.check)
	}
	return caught, err
}

func report(b bug, caught *failure, o options) {
	var note string
	if caught.seed != b.Seed && !o.record {
		note = " (not the recorded seed; -record renews it)"
	}
	fmt.Printf("%-34s caught at seed %-5d by %s%s\n", b.Name, caught.seed, caught.check, note)
	if o.verbose {
		fmt.Println(caught.output)
	}
}
