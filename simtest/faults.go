package simtest

import (
	"errors"
	"math/bits"
	"math/rand/v2"
	"strings"
	"time"
)

// ErrInjected is in every error and panic that a fault causes. Any other panic fails the run, so game code that panics on
// purpose in a test should panic with it.
var ErrInjected = errors.New("injected fault")

// Fault is a set of things that can go wrong. Join them with |.
type Fault uint32

// The faults. More may be added, and AllFaults or ClusterFaults then includes them.
const (
	// StoreSlow delays a call to the store, before or after it takes effect, by up to 40 s.
	StoreSlow Fault = 1 << iota
	// StoreDown makes one call to the store fail, or all of them for up to 40 s.
	StoreDown
	// StoreFull makes the store refuse one write with saveload.ErrFull, or all of them for up to 40 s.
	StoreFull
	// LostReply lets a write land, and reports an error.
	LostReply
	// LateWrite reports an error, and lets the write land up to 40 s later, even after its server has crashed.
	LateWrite
	// AssetFails makes an asset fail to open.
	AssetFails
	// AssetHangs holds an asset's load up for as long as 2 minutes, whatever its context says.
	AssetHangs
	// ServiceFails makes a [Sim.Call] fail. A [CallService] may then fail with or without its effect, or have its effect twice.
	ServiceFails
	// Panic makes a call into a world's game code panic, after it has done its work.
	Panic
	// Stall keeps one actor or job of a server from running for up to 40 s, while the clock and all others go on.
	Stall
	// Crash kills a server between two steps, as [Server.Crash] does.
	Crash

	// Freeze keeps a whole server of a cluster from running for up to 40 s, as [Server.Freeze] does.
	Freeze
	// Partition cuts a cluster's server off for up to 40 s: from another server, from etcd or from both, and sometimes
	// in one direction only.
	Partition
	// LostMessage drops a packet between two servers of a cluster.
	LostMessage
	// LateMessage lets such a packet arrive up to 700 ms late, or a second time.
	LateMessage

	// NoFaults is the empty set, and AllFaults has all that can strike a server on its own.
	NoFaults  Fault = 0
	AllFaults Fault = Crash<<1 - 1
	// ClusterFaults are those that only strike a cluster. For every fault there is, join them with AllFaults.
	ClusterFaults = Freeze | Partition | LostMessage | LateMessage
)

// faultKinds has, for each fault, its name and the number of chances in which it strikes once at its usual rate.
var faultKinds = [...]struct {
	name  string
	oneIn int
}{
	{"StoreSlow", 4}, {"StoreDown", 12}, {"StoreFull", 10}, {"LostReply", 5}, {"LateWrite", 5}, {"AssetFails", 4},
	{"AssetHangs", 4}, {"ServiceFails", 3}, {"Panic", 25}, {"Stall", 30}, {"Crash", 150},
	{"Freeze", 400}, {"Partition", 100}, {"LostMessage", 8}, {"LateMessage", 6},
}

// spans are how long a fault lasts. They lie on both sides of the runtime's default timeouts.
var spans = [...]time.Duration{
	time.Millisecond, 20 * time.Millisecond, 150 * time.Millisecond, 700 * time.Millisecond,
	3 * time.Second, 12 * time.Second, 40 * time.Second,
}

// String returns the names of the constants in the set, joined by "|".
func (f Fault) String() string {
	var names []string
	for i, kind := range faultKinds {
		if f&(1<<i) != 0 {
			names = append(names, kind.name)
		}
	}
	if names == nil {
		return "NoFaults"
	}
	return strings.Join(names, "|")
}

type faultState struct {
	allowed, injected    Fault
	struck               bool
	oneIn                [len(faultKinds)]int
	stallPicker          uint64 // 0 if stalls strike all tasks alike
	downUntil, fullUntil time.Duration
	// stalledUntil is when the last stall ends, and stalledFor is for how much of the run until then some task is stalled.
	stalledUntil, stalledFor time.Duration
}

func (s *Sim) noteStall(span time.Duration) {
	from, until := max(s.Elapsed(), s.stalledUntil), max(s.Elapsed()+span, s.stalledUntil)
	s.stalledFor += until - from
	s.stalledUntil = until
}

// unstalledTime is like Elapsed, but stands still while any task is stalled.
func (s *Sim) unstalledTime() time.Duration { return max(s.Elapsed(), s.stalledUntil) - s.stalledFor }

// faultsOf leaves some faults out of each run and varies the others, since a run in which everything fails gets nowhere.
func faultsOf(seed uint64) (f faultState) {
	const briefRun = 12 // some seeds suit a scenario that gives a fault only about so many chances
	random := rand.New(rand.NewPCG(seed, 4))
	for i, kind := range faultKinds {
		f.oneIn[i] = kind.oneIn * [...]int{0, 0, 1, 4}[random.IntN(4)]
		if kind.oneIn > briefRun && random.IntN(briefRun) == 0 {
			f.oneIn[i] = briefRun
		}
	}
	if random.IntN(4) == 0 {
		f.stallPicker = random.Uint64()
	}
	return f
}

// Faults sets the faults that the seed may cause from now on. A run starts with none. Each seed uses some of them, at
// rates of its own. Taking StoreDown or StoreFull away also ends an outage.
func (s *Sim) Faults(allowed Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowed = allowed
	if allowed&StoreDown == 0 {
		s.downUntil = 0
	}
	if allowed&StoreFull == 0 {
		s.fullUntil = 0
	}
	s.armed.Store(uint32(s.allowed | s.injected))
}

// Inject makes each of the faults strike once, at its next chance. The seed decides how long it lasts.
func (s *Sim) Inject(faults Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.injected |= faults
	s.armed.Store(uint32(s.allowed | s.injected))
}

// strikes gives one fault a chance. It returns 0, or which of the fault's variants comes about, counted from 1.
func (s *Sim) strikes(fault Fault, variants int) int { return s.strikesAt(fault, "", variants) }

// strikesAt is strikes for a task that is not the running one.
func (s *Sim) strikesAt(fault Fault, task string, variants int) (variant int) {
	if Fault(s.armed.Load())&fault == 0 {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := bits.TrailingZeros32(uint32(fault))
	stream := s.stream(faultKinds[kind].name)
	if task != "" {
		stream.Of = task
	}
	if s.injected&fault != 0 {
		s.injected &^= fault
		s.armed.Store(uint32(s.allowed | s.injected))
		variant = 1 + s.chooser.IntN(stream, variants)
	} else {
		variant = s.chooser.Rarely(stream, s.rateAt(fault, kind, task), variants)
	}
	if variant > 0 {
		s.struck = true
		s.reach("fault " + stream.Kind)
	}
	return variant
}

// rateAt returns in how many chances a fault strikes a task once. At an even rate, stalls fall on the tasks that take most steps,
// and seldom on a job that takes one. So some seeds stall only the tasks whose names they pick, and those often.
func (s *Sim) rateAt(fault Fault, kind int, task string) int {
	const pickedOneIn, pickedRate = 5, 3
	if fault != Stall || s.stallPicker == 0 {
		return s.oneIn[kind]
	}
	hash := s.stallPicker
	for i := range len(task) {
		hash = (hash ^ uint64(task[i])) * 0x9e3779b97f4a7c15
	}
	if hash>>32%pickedOneIn == 0 {
		return pickedRate
	}
	return 0
}

// span returns the time that a variant stands for. Threads wait on the real clock, so they get a hundredth.
func (s *Sim) span(variant int) time.Duration {
	if s.core == nil {
		return spans[variant-1] / 100
	}
	return spans[variant-1]
}

// outage reports whether a fault that lasts is in force, and may begin one. Its first variant is a single call.
func (s *Sim) outage(fault Fault, until *time.Duration) bool {
	variant := s.strikes(fault, 1+len(spans))
	s.mu.Lock()
	defer s.mu.Unlock()
	if variant > 1 {
		*until = max(*until, s.Elapsed()+s.span(variant-1))
	}
	return variant > 0 || *until > 0 && s.Elapsed() < *until
}
