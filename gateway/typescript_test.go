package gateway_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

type (
	orchard struct{ Trees world.Table[plot, fruit] }
	plot    struct{ X, Y int16 }
	fruit   struct {
		ID    uint64
		Seeds []byte
		Tags  map[int64]*bool
	}
	bough struct{ Boughs []bough }
	graft struct {
		plot
		Count  int64  `json:"count,string"`
		Note   string `json:"a note,omitempty"`
		Hidden int    `json:"-"`
		When   time.Time
		From   netip.Addr
		Fruit  []*fruit
		Bough  bough
		Stock  world.Table[int, float32]
	}
	record struct{ ByPlot map[plot]int }
)

func orchardTypes(t *testing.T) string {
	r := world.NewRegistry()
	world.Component[orchard](r, "Orchard")
	world.Handle(r, "Graft", func(*orchard, *world.Player, graft) (uint64, error) { return 0, nil })
	world.Query(r, "Look around", func(*orchard, *world.Player, struct{}) ([2]plot, error) { return [2]plot{}, nil })
	world.Handle(r, "ForTheHostAlone", func(*orchard, *world.World, bough) (int, error) { return 0, nil })
	world.Event[record](r, "Record")
	world.Error(r, `"Frost"`, errors.New("frost"))
	world.Error(r, "Blight", errors.New("blight"))
	world.ShowTable(r, "trees", func(o *orchard) *world.Table[plot, fruit] { return &o.Trees }, func(_ plot, f fruit) (fruit, bool) { return f, true })
	world.ShowComponent(r, "size", func(o *orchard) int { return o.Trees.Len() })
	text, err := gateway.TypeScript(r)
	require.NoError(t, err)
	return text
}

func TestTypeScriptDeclaresAGame(t *testing.T) {
	want, err := os.ReadFile("testdata/orchard.ts")
	require.NoError(t, err)
	assert.Equal(t, string(want), orchardTypes(t))

	mistaken := world.NewRegistry()
	world.ShowComponent(mistaken, "size", func(*orchard) int { return 0 })
	_, err = gateway.TypeScript(mistaken)
	assert.ErrorIs(t, err, saveload.ErrInvalid)
}

// The compiler holds what encoding/json really writes to the generated types, and those to the client's declarations.
func TestTheGeneratedTypesCompile(t *testing.T) {
	compiler, err := filepath.Abs("client/node_modules/.bin/tsc")
	require.NoError(t, err)
	_, noCompiler := os.Stat(compiler)
	if _, noNode := exec.LookPath("node"); noCompiler != nil || noNode != nil {
		t.Skip("install node, and run npm ci in gateway/client")
	}
	full := graft{Note: "a", Fruit: []*fruit{nil, {Seeds: []byte{1}, Tags: map[int64]*bool{1: new(true)}}}, Bough: bough{[]bough{{}}}}
	full.Stock.Set(1, 0.5)
	grafts, err := json.Marshal([]graft{{}, full})
	require.NoError(t, err)
	client, err := filepath.Abs("client/greenroom.js")
	require.NoError(t, err)
	folder := t.TempDir()
	usage := fmt.Sprintf(`import { connect } from %q;
import type { Game, Graft } from "./orchard.mjs";
const grafts: Graft[] = %s;
const game = connect<Game>("/play/");
const reply: number | bigint = await game.ask("Graft", grafts[0]);
const id: bigint | undefined = game.views.trees.get("[1,2]")?.ID;
// @ts-expect-error: it is the host's.
game.ask("ForTheHostAlone");
// @ts-expect-error: the component may be missing.
const size: number = game.views.size;
`, client, grafts)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "orchard.mts"), []byte(orchardTypes(t)), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "usage.mts"), []byte(usage), 0o600))
	tsc := exec.CommandContext(t.Context(), compiler, "--strict", "--noEmit", "--target", "es2022", "--module", "nodenext", "usage.mts")
	tsc.Dir = folder
	output, err := tsc.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}
