package driver

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// Lineage says how earlier programs may have stored a component or a command.
type Lineage struct {
	Version  int
	Steps    []codec.Step
	Formerly []string
}

// Mistakes returns what keeps the steps from leading to t. Some may be nil.
func (l *Lineage) Mistakes(t reflect.Type, allowUnexported bool) []error {
	mistakes := []error{codec.CheckSteps(l.Steps, l.Version, t), codec.CheckStepTypes(l.Steps, allowUnexported)}
	if l.Version < 1 {
		mistakes = append(mistakes, fmt.Errorf("version %d is below 1", l.Version))
	}
	return mistakes
}

func (l *Lineage) upgrade(saved Saved, into any) error {
	if saved.Version > l.Version {
		return fmt.Errorf("%w: version %d, and this program knows %d; run the build that saved it, or a later one", saveload.ErrTooNew, saved.Version, l.Version)
	}
	if len(saved.Tables) > 0 && saved.Version == l.Version && saved.loadTables(into) {
		return nil
	}
	saved, err := saved.Flatten()
	if err != nil {
		return err
	}
	if err := codec.Upgrade(nil, l.Steps, saved.Version, l.Version, saved.Data, into); err != nil {
		return fmt.Errorf("%w: %w", saveload.ErrWrongSchema, err)
	}
	return nil
}
