// Command greenroom is the operator's tool: it checks content, looks after stores of saves, and measures them.
//
// It exits with 0 on success, 1 on a failure or a finding, and 2 on wrong usage. Results go to standard output, and
// progress and errors to standard error.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C asks the command to stop cleanly. A second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
