package intact

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/fault"
)

// Main runs the command line in os.Args, and exits. A program that registers
// functions and then calls Main is intact with those functions added.
func Main() {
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
