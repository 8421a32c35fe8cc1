package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const moduleRoot = "../../.."

func TestEveryBugStillFitsTheCode(t *testing.T) {
	bugs, err := readBugs(moduleRoot, nil)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(bugs), 10)
	for _, b := range bugs {
		files, err := plant(moduleRoot, []bug{b})
		assert.NoError(t, err, b.Name)
		assert.NotEmpty(t, files, b.Name)
	}
	_, err = sourcesFor(moduleRoot, nil, options{})
	assert.NoError(t, err)
}

func TestABugThatNoLongerFitsIsAnError(t *testing.T) {
	bugs, err := readBugs(moduleRoot, []string{"free-the-slot-early"})
	require.NoError(t, err)
	bugs[0].Edits[0].Old = "code that is not there"
	_, err = plant(moduleRoot, bugs)
	require.ErrorContains(t, err, "0 times, and must have it once")
}

func TestAnUnknownBugIsRefused(t *testing.T) {
	_, err := readBugs(moduleRoot, []string{"typo"})
	require.ErrorContains(t, err, `no bug "typo"`)
}

const smallProgram = `package main

import "fmt"

const unit = "coins"

func sum(a, b int) (total int) {
	total = a + b
	return
}

func main() { fmt.Print(sum(5, 3), " ", unit) }
`

func TestOneBuildHasEveryBugAndRunsOnlyTheOneNamed(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "main.go"), []byte(smallProgram), 0o600))
	sources, err := plant(root, []bug{
		{Name: "minus", Edits: []edit{{"main.go", "a + b", "a - b"}}},
		{Name: "times", Edits: []edit{{"main.go", "a + b", "a * b"}}},
		{Name: "shout", Edits: []edit{{"main.go", `"fmt"`, `("fmt"; "strings")`}, {"main.go", "unit)", "strings.ToUpper(unit))"}}},
	})
	require.NoError(t, err)
	overlay, err := writeOverlay(t.TempDir(), sources)
	require.NoError(t, err)
	program := filepath.Join(root, "program.exe")
	output, err := exec.Command("go", "build", "-overlay", overlay, "-o", program, filepath.Join(root, "main.go")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for name, want := range map[string]string{"": "8 coins", "minus": "2 coins", "times": "15 coins", "shout": "8 COINS"} {
		t.Setenv(bugVariable, name)
		output, err := exec.Command(program).Output()
		require.NoError(t, err)
		assert.Equal(t, want, string(output), name)
	}

	_, err = plant(root, []bug{{Name: "constant", Edits: []edit{{"main.go", "coins", "gems"}}}})
	assert.ErrorContains(t, err, "constant: an edit of main.go changes something other than")
}

func TestACatchNeedsASeedThatFailsOnlyWithTheBug(t *testing.T) {
	failing := map[string][]int{"rare": {5, 40}, "blamed": {7}, "": {7}}
	run := func(name string, first, seeds int) (*failure, error) {
		for _, seed := range failing[name] {
			if seed >= first && seed < first+seeds {
				return &failure{seed: seed, check: "a check"}, nil
			}
		}
		return nil, nil
	}
	seeds, err := catchAll(run, []bug{{Name: "rare", Seed: 30}, {Name: "blamed"}, {Name: "harmless", Seed: 3}}, options{seeds: 20})
	assert.Equal(t, map[string]int{"rare": 40}, seeds)
	assert.ErrorContains(t, err, "blamed: seed 7 breaks a check with no bug planted")
	assert.ErrorContains(t, err, "harmless: not caught in 20 seeds from seed 3")

	seeds, err = catchAll(run, []bug{{Name: "rare", Seed: 30}}, options{seeds: 20, record: true})
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"rare": 5}, seeds)
}

func TestRecordingChangesOnlyTheSeeds(t *testing.T) {
	list, err := withSeed([]byte("# Why.\n- name: a\n  seed: 1\n  edits: []\n\n- name: a-b\n  edits: []\n"), "a", 12)
	require.NoError(t, err)
	list, err = withSeed(list, "a-b", 3)
	require.NoError(t, err)
	assert.Equal(t, "# Why.\n- name: a\n  seed: 12\n  edits: []\n\n- name: a-b\n  seed: 3\n  edits: []\n", string(list))
	_, err = withSeed(list, "b", 3)
	assert.ErrorContains(t, err, "no line")
}
