package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// bugsPath is where the list of bugs is, from the module's root.
const bugsPath = "internal/sim/simplant/bugs.yaml"

// bug is one entry of bugs.yaml.
type bug struct {
	Name string
	// Seed caught the bug when it was recorded. It is 0 for a bug that has yet to be recorded.
	Seed int
	// Scenario is the test in simsuite that must catch it. Default: the all-faults scenario.
	Scenario string
	Edits    []edit
}

// edit replaces a text that a file has exactly once.
type edit struct{ File, Old, New string }

func (e edit) apply(source []byte) ([]byte, error) {
	if count := bytes.Count(source, []byte(e.Old)); count != 1 {
		return nil, fmt.Errorf("%s has %q %d times, and must have it once: bring the edit up to date", e.File, e.Old, count)
	}
	return bytes.Replace(source, []byte(e.Old), []byte(e.New), 1), nil
}

// readBugs returns the bugs that have these names, or all of them if there are no names.
func readBugs(root string, names []string) (bugs []bug, err error) {
	list, err := os.ReadFile(filepath.Join(root, bugsPath))
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(list, &bugs); err != nil {
		return nil, fmt.Errorf("%s: %w", bugsPath, err)
	}
	known := map[string]bool{}
	for _, b := range bugs {
		if b.Name == "" || known[b.Name] {
			return nil, fmt.Errorf("bugs.yaml: each bug needs a name of its own, and %q is not one", b.Name)
		}
		known[b.Name] = true
	}
	for _, name := range names {
		if !known[name] {
			return nil, fmt.Errorf("bugs.yaml has no bug %q", name)
		}
	}
	return slices.DeleteFunc(bugs, func(b bug) bool { return len(names) > 0 && !slices.Contains(names, b.Name) }), nil
}

// withSeed returns the text of bugs.yaml with a bug's seed on the line after its name. No other line changes.
func withSeed(list []byte, name string, seed int) ([]byte, error) {
	entry := regexp.MustCompile(`(?m)^(- name: ` + regexp.QuoteMeta(name) + `\n)(  seed: .*\n)?`)
	if !entry.Match(list) {
		return nil, fmt.Errorf("bugs.yaml has no line %q to put a seed after", "- name: "+name)
	}
	return entry.ReplaceAll(list, fmt.Appendf(nil, "${1}  seed: %d\n", seed)), nil
}

// recordSeeds writes into bugs.yaml the seeds that caught these bugs.
func recordSeeds(root string, seeds map[string]int) error {
	path := filepath.Join(root, bugsPath)
	list, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for name, seed := range seeds {
		if list, err = withSeed(list, name, seed); err != nil {
			return err
		}
	}
	return os.WriteFile(path, list, 0o600)
}
