package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/certify"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

func (a *app) certifyCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:     "certify SOURCE SINK",
		Short:   "Push every type's boundary values through two live systems, and write the evidence",
		Long:    "Push every type's boundary values through two live systems, and write the evidence.\nIt makes scratch tables in both, so both accounts must be allowed to create tables.",
		Example: "  intact schema certify mysql://etl@db.example.com/scratch clickhouse://etl@dw.example.com/scratch --out evidence",
		Args:    arguments,
		RunE: func(command *cobra.Command, args []string) error {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return fault.Refuse("--out: %w", err).Fix("Name a folder that can be written to.")
			}
			evidence, err := certify.Run(command.Context(), a.drivers, manifest.Manifest{Source: manifest.Endpoint{URL: args[0]}, Sink: manifest.Endpoint{URL: args[1]}})
			if err != nil {
				return err
			}
			if err := evidence.Write(dir); err != nil {
				return err
			}
			if err := a.print(evidence); err != nil {
				return err
			}
			return evidence.Err()
		},
	}
	requiredString(command.Flags(), &dir, "out", "the `FOLDER` for the evidence files")
	return command
}
