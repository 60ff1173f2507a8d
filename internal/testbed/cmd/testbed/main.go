// Command testbed provides real database servers for tests and benchmarks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/intact-el/intact/internal/testbed/server"
	"github.com/intact-el/intact/internal/testbed/tool"
)

const usage = `usage:
  testbed run [--durable] -- COMMAND...   run a command with the servers up
  testbed up [--durable]                  print the servers' variables and wait for Ctrl-C
  testbed lint [ARGUMENT...]              run golangci-lint, installing it if need be`

func main() {
	log.SetFlags(0)
	log.SetPrefix("testbed: ")
	err := dispatch(os.Args[1:])
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// An exitCode is the failure of the user's command, which has itself said what is wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func dispatch(args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	verb, args := args[0], args[1:]
	if verb == server.ClickHouseCommand {
		return server.RunClickHouse(args)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if verb == "lint" {
		if err := tool.Linter.Install(ctx); err != nil {
			return err
		}
		return run(ctx, tool.Linter.Bin("golangci-lint"), args)
	}

	flags := flag.NewFlagSet(verb, flag.ExitOnError)
	durable := flags.Bool("durable", false, "keep the servers' default durability, as benchmarks need")
	_ = flags.Parse(args) // exits on an error
	command := flags.Args()
	if valid := verb == "run" && len(command) > 0 || verb == "up" && len(command) == 0; !valid {
		return errors.New(usage)
	}

	servers, err := server.Start(ctx, *durable)
	if err != nil {
		return err
	}
	defer func() {
		if err := servers.Stop(); err != nil {
			log.Print(err)
		}
	}()
	if verb == "run" {
		return run(ctx, command[0], command[1:])
	}
	for _, variable := range servers.Env() {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Printf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	log.Print("the servers are up; Ctrl-C stops them")
	<-ctx.Done()
	return nil
}

func run(ctx context.Context, program string, args []string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	if code := cmd.ProcessState.ExitCode(); code > 0 {
		return exitCode(code)
	}
	return err
}
