package request

// Sealed is a value that programs can hold and pass on, but can neither call nor implement.
type Sealed interface{ unseal() any }

type sealed struct{ inner any }

func (s *sealed) unseal() any { return s.inner }

// Seal hides a value.
func Seal(inner any) Sealed { return &sealed{inner} }

// Unseal returns the T that was hidden.
func Unseal[T any](s Sealed) T { return s.unseal().(T) }
