// Intact moves tables between databases and files. Every value arrives exactly, or the run stops and says why.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/fault"
)

func main() {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(fault.New(fault.Interrupted, "interrupted"))
		<-signals // a second one does not wait for the cleanup
		os.Exit(int(fault.Interrupted))
	}()
	os.Exit(cli.Main(ctx, builtin.Drivers(), os.Args[1:], os.Stdout, os.Stderr))
}
