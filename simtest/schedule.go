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
}

// scheduleFile lists the choices that are not zero.
type scheduleFile struct {
	Format  int      `json:"format"`
	Broke   string   `json:"broke"`
	Seed    uint64   `json:"seed"`
	Choices []choice `json:"choices"`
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
	file := scheduleFile{Format: scheduleFormat, Broke: f.Check, Seed: f.Seed, Choices: []choice{}}
	for _, stream := range slices.SortedFunc(maps.Keys(f.tape), func(a, b simtape.Stream) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Of, b.Of))
	}) {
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
	return &schedule{file.Seed, tape}, nil
}
