package loading_test

import (
	"context"
	"fmt"
	"log/slog"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

// shape is content that can grow: a head, and then a line for each number from 1 to the size. In both, THIS stands
// for the number and PREV for the one before it. The head's number is the size.
type shape struct {
	name       string
	size       int
	head, line string
}

func shapes() []shape {
	const (
		chain   = "- {kind: Experience, default: true, gameFeatures: FTHIS}\n- {kind: GameFeature, name: F0}"
		listing = "kind: Experience\ndefault: true\n"
		stock   = "{type: AddComponents, world: Counter}"
	)
	return []shape{
		{"chain", 1000, chain, "- {kind: GameFeature, name: FTHIS, dependsOn: FPREV}"},
		{"full-chain", 1000, chain, "- {kind: GameFeature, name: FTHIS, dependsOn: FPREV, assets: aTHIS, actions: [{type: Read, path: aTHIS}, " + stock + "]}"},
		{"contexts", 1000, chain, "- {kind: GameFeature, name: FTHIS, dependsOn: FPREV, actions: {type: AddInputMapping, context: CTHIS}}\n" +
			"- {kind: InputMappingContext, name: CTHIS}"},
		{"assets", 40_000, listing + "assets:", "- aTHIS"},
		{"actions", 1000, listing + "actions:", "- Read\n- " + stock},
	}
}

func (s shape) content(size int) fstest.MapFS {
	files := fstest.MapFS{}
	var text strings.Builder
	write := func(line string, number int) {
		this := strconv.Itoa(number)
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "THIS", this), "PREV", strconv.Itoa(number-1)) + "\n")
		if strings.Contains(line, "aTHIS") {
			files["assets/a"+this] = &fstest.MapFile{}
		}
	}
	write(s.head, size)
	for i := range size {
		write(s.line, i+1)
	}
	files["game.yaml"] = &fstest.MapFile{Data: []byte(text.String())}
	return files
}

type counter struct{ N int }

// read is an action that looks its asset up, if it has one.
type read struct {
	world.NoPhases
	Path string
}

func (r *read) Load(_ context.Context, assets world.Assets) (err error) {
	if r.Path != "" {
		_, err = world.Asset[[]byte](assets, r.Path)
	}
	return err
}

// upAndDown starts a runtime, opens a world, and stops them again.
func upAndDown(tb testing.TB, files fstest.MapFS) {
	registry := world.NewRegistry()
	world.Component[counter](registry, "Counter")
	world.ActionType[read](registry, "Read")
	rt, err := runtime.Start(tb.Context(), runtime.Config{
		Content: files, Registry: registry, Store: memstore.New(), Logger: slog.New(slog.DiscardHandler),
		Timeouts: runtime.Timeouts{Load: time.Hour, Teardown: time.Hour, Stop: time.Hour},
	})
	require.NoError(tb, err)
	_, err = rt.Open(tb.Context(), "w", "")
	require.NoError(tb, err)
	require.NoError(tb, rt.Stop(tb.Context()))
}

// Time is left to the benchmark, but a step that copies all that came before it shows in the bytes allocated.
func TestMemoryGrowsLinearlyWithTheContent(t *testing.T) {
	for _, s := range shapes() {
		allocated := func(size int) float64 {
			files := s.content(size)
			var before, after goruntime.MemStats
			goruntime.ReadMemStats(&before)
			upAndDown(t, files)
			goruntime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		require.Less(t, allocated(1200)/allocated(300), 5.0, s.name)
	}
}

// BenchmarkGrowth runs each shape at one and at ten times its size. The time for each item should stay about the same.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range shapes() {
		for _, size := range []int{s.size, 10 * s.size} {
			b.Run(fmt.Sprintf("%s/%d", s.name, size), func(b *testing.B) {
				files := s.content(size)
				for b.Loop() {
					upAndDown(b, files)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/item")
			})
		}
	}
}
