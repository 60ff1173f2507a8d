package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/engine"
)

func (a *app) planCommand() *cobra.Command {
	var scan bool
	command := a.manifestCommand("plan FILE", "Show what a run would do, and change nothing",
		func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
			return engine.Planned(a.showPlan(scan))(ctx, session, tables)
		})
	command.Flags().BoolVar(&scan, "scan", false, "also read the data, and list every column that would trip a guard")
	return command
}

func (a *app) showPlan(scan bool) engine.Action {
	return func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
		result := session.Describe(ctx, tables, scan)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := a.print(result); err != nil {
			return err
		}
		return result.Err(engine.Refusal(tables) != nil)
	}
}
