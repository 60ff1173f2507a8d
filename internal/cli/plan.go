package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
)

func (a *app) planCommand() *cobra.Command {
	var scan bool
	command := a.manifestCommand("plan FILE", "Show what a run would do, and change nothing",
		func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
			return planned(a.showPlan(scan))(ctx, session, tables)
		})
	command.Flags().BoolVar(&scan, "scan", false, "also read the data, and list every column that would trip a guard")
	return command
}

func (a *app) showPlan(scan bool) action {
	return func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
		result := session.Describe(ctx, tables, scan)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := a.print(result); err != nil {
			return err
		}
		class := fault.Differs
		var failures []string
		for _, table := range result.Tables {
			if table.Error != "" {
				class, failures = fault.Failed, append(failures, table.Error)
			}
			for _, unfit := range table.Stops() {
				failures = append(failures, fmt.Sprintf("table %q: column %q has values that would stop the run", table.Table, unfit.Column))
			}
		}
		if engine.Refusal(tables) != nil {
			class = fault.Refused
		}
		if len(failures) == 0 {
			return nil
		}
		return joined(class, failures)
	}
}
