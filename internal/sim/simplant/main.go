// Simplant shows that simtest catches bugs in greenroom's own code. It plants each bug of bugs.yaml, one at a time and
// through the compiler's overlay, and runs the all-faults scenario until that fails.
//
//	go run ./internal/sim/simplant [-seeds N] [-v] [NAME...]
//
// It exits with 1 if a bug goes uncaught, no longer fits the code, or if the scenario fails with no bug planted.
package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

//go:embed bugs.yaml
var bugsFile []byte

type bug struct {
	Name  string
	Edits []struct{ File, Old, New string }
}

func main() {
	seeds := flag.Int("seeds", 20_000, "give a bug up after this many seeds")
	verbose := flag.Bool("v", false, "print each failure")
	flag.Parse()
	if err := run(flag.Args(), *seeds, *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "simplant:", err)
		os.Exit(1)
	}
}

func run(names []string, seeds int, verbose bool) error {
	bugs, err := selectBugs(names)
	if err != nil {
		return err
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	var problems error
	last := 1
	for _, b := range bugs {
		caught, err := b.hunt(root, seeds)
		switch {
		case err != nil:
			problems = errors.Join(problems, fmt.Errorf("%s: %w", b.Name, err))
		case caught == nil:
			problems = errors.Join(problems, fmt.Errorf("%s: not caught in %d seeds", b.Name, seeds))
		default:
			last = max(last, caught.seed)
			fmt.Printf("%-34s caught at seed %-5d by %s\n", b.Name, caught.seed, caught.check)
			if verbose {
				fmt.Println(caught.output)
			}
		}
	}
	if caught, err := (bug{}).hunt(root, last); err != nil || caught == nil {
		return errors.Join(problems, err)
	}
	return errors.Join(problems, errors.New("the scenario fails with no bug planted, so the catches prove nothing"))
}

func selectBugs(names []string) (bugs []bug, err error) {
	if err := yaml.Unmarshal(bugsFile, &bugs); err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(bugs, func(b bug) bool { return b.Name == name }) {
			return nil, fmt.Errorf("bugs.yaml has no bug %q", name)
		}
	}
	return slices.DeleteFunc(bugs, func(b bug) bool { return len(names) > 0 && !slices.Contains(names, b.Name) }), nil
}

func moduleRoot() (string, error) {
	file, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(file))), err
}

// plant returns the changed files by path.
func (b bug) plant(root string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, edit := range b.Edits {
		path := filepath.Join(root, edit.File)
		source, changed := files[path]
		if !changed {
			var err error
			if source, err = os.ReadFile(path); err != nil {
				return nil, err
			}
		}
		if count := bytes.Count(source, []byte(edit.Old)); count != 1 {
			return nil, fmt.Errorf("%s has %q %d times, and must have it once: bring bugs.yaml up to date", edit.File, edit.Old, count)
		}
		files[path] = bytes.Replace(source, []byte(edit.Old), []byte(edit.New), 1)
	}
	return files, nil
}

func writeOverlay(folder string, files map[string][]byte) (string, error) {
	replace := map[string]string{}
	for path, source := range files {
		replace[path] = filepath.Join(folder, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[path], source, 0o600); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(folder, "overlay.json")
	data, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	return overlay, errors.Join(err, os.WriteFile(overlay, data, 0o600))
}

type catch struct {
	seed          int
	check, output string
}

var failureLine = regexp.MustCompile(`seed (\d+) breaks (".*"):`)

// hunt returns nil if the scenario passes.
func (b bug) hunt(root string, seeds int) (*catch, error) {
	files, err := b.plant(root)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "simplant")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is temporary
	overlay, err := writeOverlay(folder, files)
	if err != nil {
		return nil, err
	}
	test := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "UnderAllFaults$", "./internal/sim/simsuite")
	test.Dir, test.Env = root, append(os.Environ(), "SIMTEST_SEED=1", "SIMTEST_SEEDS="+strconv.Itoa(seeds))
	output, err := test.CombinedOutput()
	if err == nil {
		return nil, nil
	}
	found := failureLine.FindStringSubmatch(string(output))
	if found == nil {
		return nil, fmt.Errorf("the test did not run: %w\n%s", err, output)
	}
	seed, err := strconv.Atoi(found[1])
	return &catch{seed: seed, check: found[2], output: string(output)}, err
}
