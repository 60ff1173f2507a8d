package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
)

func (a *app) inferCommand() *cobra.Command {
	var (
		m      manifest.Manifest
		tables []string
	)
	command := &cobra.Command{
		Use:     "infer SOURCE",
		Short:   "Show the types that a file's values have, with the evidence, as a contract to paste",
		Example: "  intact schema infer orders.csv\n  intact schema infer 'exports/*.csv.gz' --date-format DD/MM/YYYY",
		Args:    arguments,
		RunE: func(command *cobra.Command, args []string) error {
			m.Source.URL = args[0]
			for _, name := range tables {
				m.Tables = append(m.Tables, manifest.Table{Name: name})
			}
			return a.infer(command.Context(), &m)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&tables, "table", nil, "a table's `NAME` or a glob; repeat it for more (default: every table)")
	addFileFlags(flags, &m.Source.Options.FileOptions)
	return command
}

func (a *app) infer(ctx context.Context, m *manifest.Manifest) error {
	from, err := engine.Resolve(a.drivers, m, m.Source)
	if err != nil {
		return err
	}
	opened, err := from.OpenSource(ctx)
	if err != nil {
		return err
	}
	defer opened.Close()
	source, ok := opened.(connector.Inferrer)
	if !ok {
		return fault.Refuse("%s states its own types, so there is nothing to infer", from.Driver.System).Fix("See them with intact copy --dry-run.")
	}
	listings, err := source.Tables(ctx)
	if err != nil {
		return err
	}
	jobs, err := m.Jobs(listings, nil)
	if err != nil {
		return err
	}
	result := report.Inference{Source: from.Config.Address.String()}
	for _, job := range jobs {
		inference, err := source.Infer(ctx, job.Listing.Name)
		if err != nil {
			return fmt.Errorf("table %q: %w", job.Label(), err)
		}
		result.Tables = append(result.Tables, report.InferredTableOf(job.Label(), inference))
	}
	return a.print(result)
}
