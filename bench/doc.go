// Package bench measures how fast a runtime saves, loads and runs worlds. It is the library behind "greenroom bench",
// and takes your own store, types and game.
//
//	report, err := bench.Run(ctx, bench.Config{Workload: bench.Save, Clients: 256})
//	...
//	err = report.WriteTable(os.Stdout)
//
// A run goes through the public API, in a scratch folder or an empty store. It warms up, measures, stops the runtime,
// starts another, and checks all that it reads back against what was acknowledged.
//
// Without a [Config.Rate] the loop is closed: each client starts an operation when its last has ended. With one, the
// operations follow a schedule and latency counts from the intended start, so a stall shows in all that it delayed.
// [Search] finds the highest rate that holds, and a [Requirement] turns a result into a pass or a failure.
//
// Memory and CPU figures are those of the whole process, so run one benchmark at a time.
package bench
