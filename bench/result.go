package bench

import "time"

// Report is the results of one or more runs.
type Report []Result

// Result is what one measurement found.
type Result struct {
	Workload Workload
	// Variant tells the results of one workload apart, such as "warm" and "reopened".
	Variant string
	Target  string

	Machine, FileSystem, Durability string
	Settings                        []Setting

	// Elapsed is the time that was measured, and PerSecond the acknowledged operations in a second of it.
	Elapsed   time.Duration
	PerSecond float64
	// Latency is that of the acknowledged operations, and of the missed ones as far as they had waited.
	Latency Latency

	// Requested operations were each Acknowledged, Refused by a policy or a limit, or Failed.
	Requested, Acknowledged, Refused, Failed uint64
	// Written counts the transactions that reached the store. Saves that were merged share one.
	Written uint64
	// Missed counts the operations that the rate called for, and that had not begun when the time was up.
	Missed uint64

	// Cores is how many cores the process kept busy, on Linux. PeakMemory is the most resident bytes that were seen,
	// and Disk is the bytes in the scratch folder at the end.
	Cores            float64
	PeakMemory, Disk int64
	// Ticking is set for Storm, Worlds, Durable and Clients, Storage for Durable, and Traffic for Clients.
	Ticking  *Ticking
	Storage  *Storage
	Traffic  *Traffic
	Timeline []Sample

	// Verified says that all data was read back and was what had been acknowledged.
	Verified bool
	// Err is why the data was not verified, or else the first error of an operation that failed.
	Err error
}

// Name returns the workload and the variant, such as "load/warm".
func (r Result) Name() string {
	if r.Variant == "" {
		return string(r.Workload)
	}
	return string(r.Workload) + "/" + r.Variant
}

// Setting is one dial of a run.
type Setting struct{ Name, Value string }

// Latency holds percentiles, to three digits.
type Latency struct {
	P50, P75, P90, P99, P999, P9999, Max time.Duration
}

// Ticking is how the worlds fared.
type Ticking struct {
	PerSecond float64
	// OnTime is the share of the ticks that were due which began within one period of their time.
	OnTime float64
	// Missed counts the others, which began later or were skipped.
	Missed uint64
	// Lateness is how long after their time ticks began, and CapturePause how long checkpoints held their worlds up.
	Lateness, CapturePause Latency
	// OldestUnsaved is the most world time that a crash would have cost one world.
	OldestUnsaved time.Duration
}

// Held reports whether the machine held the load, which is that at least 99% of the ticks were on time.
func (t Ticking) Held() bool { return t.OnTime >= 0.99 }

// Storage is what it cost to keep a world durable.
type Storage struct {
	// WrittenBytes is the size of the records that the store committed, after compression. What a store adds to them is left out.
	WrittenBytes int64
	// StateBytes is the size of all rows, encoded and not compressed. ChangedBytes counts a row's share of that each time
	// that a command or a tick changed it.
	StateBytes, ChangedBytes int64
	// Resume is how long the world took to open, after the runtime was restarted.
	Resume time.Duration
}

// Traffic is what it cost to keep clients' mirrors up to date.
type Traffic struct {
	// PatchBytes is the mean payload of one client's patch, and JoinBytes that of its first.
	PatchBytes, JoinBytes float64
	// CPUPerTick is the processor time of the server's whole process in one period of the tick rate, on Linux.
	CPUPerTick time.Duration
	// ConnectionBytes is how much the server's resident memory had grown by the end, after a collection, for each client.
	ConnectionBytes int64
	// ClientCores is how many cores the clients' process kept busy, on Linux.
	ClientCores float64
}

// Sample is one interval of a run.
type Sample struct {
	// At is the end of the interval, from the start of the measurement.
	At        time.Duration
	PerSecond float64
	// Memory is the resident bytes. Disk is the bytes in the scratch folder, and is not sampled for a Direct target.
	Memory, Disk int64
}
