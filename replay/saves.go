package replay

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/saveload"
)

var errNoSaves = fmt.Errorf("%w: a replay has no save slots", saveload.ErrUnavailable)

// noSaves is what a replayed world has in place of save slots. It refuses every call.
type noSaves struct {
	engine *engine.Engine // made when it is first needed, to run the callbacks of refused calls
}

type (
	saveCall  = request.Call[saveload.Key, saveload.WriteKind, saveload.Info]
	slotState = request.SlotState[saveload.Info]
)

func refuse[T any](s *noSaves) *saveload.Op[T] {
	if s.engine == nil {
		s.engine = engine.New(slog.New(slog.DiscardHandler))
	}
	return (*saveload.Op[T])(engine.Failed[T](s.engine, errNoSaves))
}

func (s *noSaves) close() {
	if s.engine != nil {
		s.engine.Close()
		s.engine = nil
	}
}

func (s *noSaves) Write(saveCall) *saveload.Op[uint64]            { return refuse[uint64](s) }
func (s *noSaves) Transact([]saveCall) *saveload.Op[[]uint64]     { return refuse[[]uint64](s) }
func (s *noSaves) Stat(saveload.Slot) *saveload.Op[saveload.Head] { return refuse[saveload.Head](s) }
func (s *noSaves) Erase(string) *saveload.Op[struct{}]            { return refuse[struct{}](s) }

func (s *noSaves) List(saveload.Query) *saveload.Op[[]saveload.Listing] {
	return refuse[[]saveload.Listing](s)
}

func (s *noSaves) Read(saveload.Slot, uint64, error) *saveload.Op[saveload.Loaded[[]byte]] {
	return refuse[saveload.Loaded[[]byte]](s)
}

func (s *noSaves) Claim(context.Context, saveload.Slot, string, func(slotState)) (slotState, error) {
	return slotState{}, errNoSaves
}
