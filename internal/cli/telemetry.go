package cli

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/telemetry"
)

// logFormat is how standard error is written.
type logFormat string

const jsonLogs logFormat = "json"

func (logFormat) Choices() []string { return []string{"text", string(jsonLogs)} }

// monitoring is what a command tells machines.
type monitoring struct {
	logFormat   logFormat
	metricsFile string
	metrics     telemetry.Metrics
}

func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
			return slog.String(attr.Key, fault.WithoutPasswords(attr.Value.String()))
		}
		return attr
	}}
	if a.logFormat == jsonLogs {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}

// follow returns the observer of a run, and what to call with its result.
func (a *app) follow() (engine.Observer, func(report.Run)) {
	if a.logFormat != jsonLogs {
		progress := newProgress(a.stderr)
		return telemetry.All{progress, &a.metrics}, func(report.Run) { progress.Close() }
	}
	log := &telemetry.Log{Logger: a.logger(slog.LevelInfo)}
	return telemetry.All{log, &a.metrics}, func(run report.Run) {
		if run.RunID != "" {
			log.ForRun(run.RunID).Info("run finished", "tables", len(run.Tables))
		}
	}
}

// measured gives a command --metrics-file, which is written however the command ends.
func (a *app) measured(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.metricsFile, "metrics-file", "", "write Prometheus metrics to `FILE` at the end")
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if a.metricsFile == "" {
			return run(command, args)
		}
		// A collector must never see half a file, and a bad path is better refused before the run than after.
		draft, err := os.CreateTemp(filepath.Dir(a.metricsFile), ".intact-metrics-*")
		if err != nil {
			return fault.Refuse("--metrics-file: cannot write in %s: %w", filepath.Dir(a.metricsFile), errors.Unwrap(err))
		}
		defer os.Remove(draft.Name())
		failure, code := run(command, args), 0
		if failure != nil {
			code = int(fault.ClassOf(failure))
		}
		a.metrics.Exit(code)
		_, err = draft.Write(a.metrics.Text())
		if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err == nil {
			err = os.Rename(draft.Name(), a.metricsFile)
		}
		if err != nil { // the exit code stays the run's, or a scheduler would load the rows again
			a.complain("--metrics-file: " + err.Error())
		}
		return failure
	}
	return command
}
