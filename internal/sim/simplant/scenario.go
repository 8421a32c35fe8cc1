package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const allFaultsTest = "TestTheRuntimeKeepsItsPromisesUnderAllFaults"

// noShrinking saves the seconds that simtest would spend on making each failure short enough to read.
var noShrinking = edit{File: "simtest/explore.go", Old: "out.steps, shrinkBudgetSteps,", New: "out.steps, 0,"}

// scenario is one test of the suite's program, which has the bugs in it.
type scenario struct{ folder, test string }

func (s scenario) program() string { return filepath.Join(s.folder, "scenario.exe") }

// build compiles the program, with sources in place of the files at their paths.
func (s scenario) build(root string, sources map[string][]byte) error {
	overlay, err := writeOverlay(s.folder, sources)
	if err != nil {
		return err
	}
	build := exec.Command("go", "test", "-c", "-overlay", overlay, "-vet=off", "-o", s.program(), "./internal/sim/simsuite")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("the planted bugs do not compile: %w\n%s", err, output)
	}
	return nil
}

func writeOverlay(folder string, sources map[string][]byte) (string, error) {
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(folder, strconv.Itoa(len(replace))+"-"+filepath.Base(path))
		if err := os.WriteFile(replace[path], source, 0o600); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(folder, "overlay.json")
	data, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	return overlay, errors.Join(err, os.WriteFile(overlay, data, 0o600))
}

// failure is a seed on which the scenario breaks a check.
type failure struct {
	seed          int
	check, output string
}

var failureLine = regexp.MustCompile(`seed (\d+) breaks (".*"):`)

// run tries a number of seeds from first on, with the named bug switched on, or with none if the name is empty. It
// returns nil if they all pass.
func (s scenario) run(bugName string, first, seeds int) (*failure, error) {
	test := exec.Command(s.program(), "-test.v", "-test.run", "^"+s.test+"$")
	test.Dir = s.folder
	test.Env = append(os.Environ(), bugVariable+"="+bugName, "SIMTEST_SEED="+strconv.Itoa(first), "SIMTEST_SEEDS="+strconv.Itoa(seeds))
	printed, err := test.CombinedOutput()
	output := string(printed)
	if err == nil && strings.Contains(output, "--- PASS: "+s.test) {
		return nil, nil
	}
	found := failureLine.FindStringSubmatch(output)
	if found == nil {
		return nil, errors.Join(err, fmt.Errorf("the scenario did not run:\n%s", output))
	}
	seed, err := strconv.Atoi(found[1])
	return &failure{seed: seed, check: found[2], output: output}, err
}
