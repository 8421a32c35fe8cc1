//go:build unix

package main

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecondRunResumesAtTheFinalSaves(t *testing.T) {
	dir := t.TempDir()
	first := launch(t, dir, "--json", "--for", "600ms").succeed()
	second := launch(t, dir, "--json", "--for", "0s").succeed()
	first.assertOreIsConserved(3)
	second.assertOreIsConserved(3)
	for _, world := range []string{"valley-1", "valley-2", "valley-3"} {
		saved := first.last("saved")[world]
		assert.Positive(t, saved.Tick)
		assert.Equal(t, line{Event: "loaded", World: world, Experience: "B_Mining", Source: "map"}, first.last("loaded")[world])
		assert.Equal(t, line{Event: "loaded", World: world, Experience: "B_Mining", Source: "checkpoint", Tick: saved.Tick}, second.last("loaded")[world])
		assert.Greater(t, second.last("saved")[world].Revision, saved.Revision)
		assert.Positive(t, first.last("audit")[world].InPurses)
		assert.GreaterOrEqual(t, second.last("audit")[world].InPurses, first.last("audit")[world].InPurses)
	}
}

func TestJSONLinesHaveThePromisedFieldsEvenAtTickZero(t *testing.T) {
	promised := map[string][]string{"loaded": {"world", "experience", "source", "tick"}, "saved": {"world", "tick", "revision"}}
	p := launch(t, t.TempDir(), "--json", "--for", "0s", "--worlds", "1").succeed()
	var events []string
	for _, text := range p.stdout {
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(text), &fields))
		event := p.parse(text).Event
		events = append(events, event)
		for _, field := range promised[event] {
			assert.Contains(t, fields, field, text)
		}
	}
	assert.Subset(t, events, []string{"loaded", "switched", "saved", "refused", "completed", "audit"})
	assert.Contains(t, p.stderr.String(), "valley-1: LoadingGameFeatures")
}

func TestWithoutJSONItWritesForPeople(t *testing.T) {
	p := launch(t, t.TempDir(), "--for", "0s", "--worlds", "1").succeed()
	assert.Contains(t, p.stdout, "valley-1: loaded B_Mining (source: map) at tick 0")
}

func TestTheURLComesBeforeTheFlag(t *testing.T) {
	for url, want := range map[string][2]string{"L_Valley": {"B_Festival", "command-line"}, "L_Valley?Experience=B_Mining": {"B_Mining", "url"}} {
		loaded := launch(t, t.TempDir(), "--json", "--for", "0s", "--experience", "B_Festival", "--url", url).succeed().last("loaded")["valley-2"]
		assert.Equal(t, want, [2]string{loaded.Experience, loaded.Source})
	}
}

func TestAnInterruptSavesAndStops(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		p := launch(t, dir, "--json", "--for", "1h", "--autosave", "0", "--inspect", "127.0.0.1:0")
		p.await(3, "loaded")
		ticking := regexp.MustCompile(`"Players">2<.*"Tick">[1-9]`) // two players, and a tick
		require.Eventually(t, func() bool { return len(ticking.FindAllString(p.get("/"), -1)) == 3 }, 20*time.Second, 10*time.Millisecond)
		require.NoError(t, p.cmd.Process.Signal(signal))
		p.succeed()

		next := launch(t, dir, "--json", "--for", "0s").succeed()
		next.assertOreIsConserved(3)
		for world, loaded := range next.last("loaded") {
			assert.Positive(t, loaded.Tick, world)
			assert.Equal(t, p.last("saved")[world].Tick, loaded.Tick, world)
		}
	}
}

func TestAKillLosesNoReportedSaveAndNoOre(t *testing.T) {
	const rounds = 12
	dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 9))
	reported := map[string]uint64{}
	follow := func(p *process) {
		for world, loaded := range p.last("loaded") {
			assert.GreaterOrEqual(t, loaded.Tick, reported[world], world)
		}
		for world, saved := range p.last("saved") {
			reported[world] = saved.Tick
		}
	}
	var audit *process
	for round := range rounds {
		p := launch(t, dir, "--json", "--for", "1h", "--autosave", "5ms", "--players", "4")
		if round%4 != 0 { // the others die while the store is created or opened
			p.await(1+random.IntN(30), "saved")
		}
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond) // the moment of the kill, not a wait for anything
		require.NoError(t, p.cmd.Process.Kill())
		require.Equal(t, -1, p.wait(), "it ended by itself: %s", &p.stderr)
		follow(p)

		if round%2 == 1 { // so that some kills follow a kill
			audit = launch(t, dir, "--json", "--for", "0s", "--players", "4").succeed()
			audit.assertOreIsConserved(3)
			follow(audit)
		}
	}
	for world, books := range audit.last("audit") {
		assert.Positive(t, reported[world], world)
		assert.Positive(t, books.InPurses, world)
	}
}

var inspectorAt = regexp.MustCompile(`the inspector is at (http://127\.0\.0\.1:\d+)`)

// get returns nothing until the inspector is up.
func (p *process) get(path string) string {
	at := inspectorAt.FindStringSubmatch(p.stderr.String())
	if at == nil {
		return ""
	}
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(at[1] + path)
	if !assert.NoError(p.t, err) {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	assert.NoError(p.t, err)
	return string(body)
}

func TestInspectServesThePageAndTheMetrics(t *testing.T) {
	p := launch(t, t.TempDir(), "--json", "--inspect", "127.0.0.1:0")
	p.await(3, "loaded")
	require.Eventually(t, func() bool {
		metrics := p.get("/metrics")
		return strings.Contains(metrics, "greenroom_tick_lateness_seconds_count") &&
			strings.Contains(metrics, `greenroom_save_duration_seconds_count{outcome="committed",space="worlds"}`)
	}, 20*time.Second, 10*time.Millisecond)
	assert.Contains(t, p.get("/metrics"), "\ngreenroom_worlds 3\n")
	assert.Contains(t, p.get("/"), "valley-3")
	require.NoError(t, p.cmd.Process.Signal(os.Interrupt))
	p.succeed()
}
