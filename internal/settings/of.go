package settings

import "github.com/greenroom/greenroom/saveload"

// Owner stands for a *runtime.Runtime, which this package cannot import.
type Owner interface{ Saves() saveload.Saves }

// Of returns a runtime's settings to the packages above it, so that they need not be part of its API. Package runtime sets it.
var Of func(Owner) *Runtime
