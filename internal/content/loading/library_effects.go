package loading

import "github.com/greenroom/greenroom/internal/world/driver"

// LibraryEffect is a [Raise], a [Cancel], a [Lower], a [Waiting], a [Granted] or a [Released].
type LibraryEffect interface{ libraryEffect() }

type (
	// Raise starts a job that ends in Library.Raised.
	Raise struct {
		Item Item
		// For a feature that is to be loaded, these are its registered actions and the assets that they may read.
		Actions []*driver.Action
		Assets  driver.Assets
	}
	// Cancel asks a Raise to end soon.
	Cancel struct{ Item Item }
	// Lower starts a job that ends in Library.Lowered.
	Lower struct {
		Item  Item
		Value Value
	}
	// Waiting reports a lease's progress.
	Waiting struct {
		Lease       LeaseID
		Done, Total int
		For         string
	}
	// Granted answers Acquire. The lease must be released after an error too.
	Granted struct {
		Lease LeaseID
		Grant Grant
		Err   error
	}
	// Released answers Release.
	Released struct{ Lease LeaseID }
)

func (Raise) libraryEffect()    {}
func (Cancel) libraryEffect()   {}
func (Lower) libraryEffect()    {}
func (Waiting) libraryEffect()  {}
func (Granted) libraryEffect()  {}
func (Released) libraryEffect() {}
