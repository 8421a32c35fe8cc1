package simtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/greenroom/greenroom/internal/sim/simtape"
)

const (
	scheduleFormat = 1
	maxChoices     = 1 << 24
)

type schedule struct {
	seed uint64
	tape simtape.Tape
	// shapes is nil in a schedule from before they were written.
	shapes map[simtape.Stream]string
}

// scheduleFile lists the choices that are not zero.
type scheduleFile struct {
	Format  int      `json:"format"`
	Broke   string   `json:"broke"`
	Seed    uint64   `json:"seed"`
	Choices []choice `json:"choices"`
	Draws   []draws  `json:"draws"`
}

// draws is the shape of one task's draws: see [shapes].
type draws struct {
	Kind  string `json:"kind"`
	Task  string `json:"task"`
	Shape string `json:"shape"`
}

type choice struct {
	Kind  string `json:"kind"`
	Task  string `json:"task"`
	Index int    `json:"index"`
	Value int    `json:"value"`
}

// WriteSchedule writes the shrunk schedule as JSON, for [Replay]. Only a failure that was traced and comes again has one.
func (f *Failure) WriteSchedule(w io.Writer) error {
	if f.tape == nil {
		return errors.New("simtest: this failure has no schedule")
	}
	file := scheduleFile{Format: scheduleFormat, Broke: f.Check, Seed: f.Seed, Choices: []choice{}, Draws: []draws{}}
	for _, stream := range sortedStreams(f.shapes) {
		file.Draws = append(file.Draws, draws{stream.Kind, stream.Of, f.shapes[stream]})
	}
	for _, stream := range sortedStreams(f.tape) {
		for index, value := range f.tape[stream] {
			if value != 0 {
				file.Choices = append(file.Choices, choice{stream.Kind, stream.Of, index, value})
			}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(file)
}

func sortedStreams[V any](byStream map[simtape.Stream]V) []simtape.Stream {
	return slices.SortedFunc(maps.Keys(byStream), func(a, b simtape.Stream) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Of, b.Of))
	})
}

func readSchedule(path string) (*schedule, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file scheduleFile
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file); err != nil {
		return nil, fmt.Errorf("%s is not a schedule: %w", path, err)
	}
	if file.Format != scheduleFormat {
		return nil, fmt.Errorf("%s has format %d, and this version reads schedules of format %d", path, file.Format, scheduleFormat)
	}
	tape, room := simtape.Tape{}, maxChoices
	for i, c := range file.Choices {
		stream := simtape.Stream{Kind: c.Kind, Of: c.Task}
		missing := max(0, min(c.Index, maxChoices)+1-len(tape[stream]))
		room -= missing
		if c.Index < 0 || c.Value < 0 || c.Value > math.MaxInt/2 || room < 0 {
			return nil, fmt.Errorf("%s: choice %d has index %d and value %d, which no run makes", path, i+1, c.Index, c.Value)
		}
		tape[stream] = append(tape[stream], make([]int, missing)...)
		tape[stream][c.Index] = c.Value
	}
	read := &schedule{seed: file.Seed, tape: tape}
	if file.Draws != nil {
		read.shapes = map[simtape.Stream]string{}
	}
	for _, d := range file.Draws {
		read.shapes[simtape.Stream{Kind: d.Kind, Of: d.Task}] = d.Shape
	}
	return read, nil
}
