package engine

// AddObserver has fn see each event after the observer that is set. It is for a simulation, between two steps.
func (e *Engine) AddObserver(fn func(event any)) {
	first := e.observer
	e.observer = func(event any) {
		first(event)
		fn(event)
	}
}
