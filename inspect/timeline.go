package inspect

import (
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// stage is one bar of a load's timeline. Left and Width are in percent.
type stage struct {
	runtime.Mark
	Took        time.Duration
	Final       bool
	Left, Width float64
}

func timelineOf(marks []runtime.Mark, now time.Time) []stage {
	stages := make([]stage, len(marks))
	var total time.Duration
	for i, mark := range marks {
		s := stage{Mark: mark}
		switch {
		case mark.State == runtime.Loaded || mark.State == runtime.Failed || mark.State == runtime.Unloaded:
			s.Final = true // the time spent there is no part of a load
		case i+1 < len(marks):
			s.Took = marks[i+1].At.Sub(mark.At)
		default:
			s.Took = now.Sub(mark.At)
		}
		stages[i], total = s, total+s.Took
	}
	left := 0.0
	for i := range stages {
		width := 99 * float64(stages[i].Took) / float64(max(1, total))
		stages[i].Left, stages[i].Width, left = left, max(1, width), left+width
	}
	return stages
}
