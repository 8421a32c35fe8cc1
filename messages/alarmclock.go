package messages

import (
	"github.com/greenroom/greenroom/internal/world/alarmindex"
)

// StartAlarms tells AlarmClock that worlds can be opened, so that it reads the index. It may come more than once.
type StartAlarms struct{}

// StopAlarms tells AlarmClock to open no more worlds. It goes on changing the index.
type StopAlarms struct{}

// IndexAlarm asks AlarmClock to change a world's entry in the index. Changes are made in the order in which they come, and
// answered once they are durable.
type IndexAlarm struct {
	Ask[struct{}]
	alarmindex.Change
}
