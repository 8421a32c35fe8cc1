package simtest

import "runtime"

const (
	// Runs make much garbage and keep none, so the collector would run every few seeds. With this much more on the heap
	// it waits for some thirty. Each core that runs seeds then holds about as much garbage.
	heapBallastBytes = 16 << 20
	// A new goroutine starts with a stack of the average size in use. A run starts dozens for calls into game code, and
	// would spend a tenth of its time growing their stacks. One deep stack raises the average.
	stackBallastFrames, stackBallastFrameBytes = 12, 64 << 10
)

// withBallast runs work while it holds memory that is never used. That tunes Go's runtime for simulations, and changes no
// setting of the user's process.
func withBallast(work func()) {
	heap := make([]byte, heapBallastBytes)
	belowFrames(stackBallastFrames, work)
	runtime.KeepAlive(heap)
}

func belowFrames(frames int, work func()) {
	if frames == 0 {
		work()
		return
	}
	var frame [stackBallastFrameBytes]byte
	belowFrames(frames-1, work)
	runtime.KeepAlive(&frame)
}
