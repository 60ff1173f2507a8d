package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/doctor"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/manifest"
)

func (a *app) doctorCommand() *cobra.Command {
	var only []string
	command := &cobra.Command{
		Use:   "doctor FILE | URL...",
		Short: "Check reach, TLS, versions and the privileges that a run needs",
		Example: `  intact doctor shop.yaml
  intact doctor mysql://etl@db.example.com/shop clickhouse://etl@dw.example.com/shop`,
		Args: func(_ *cobra.Command, args []string) error {
			switch hasManifest := slices.ContainsFunc(args, isManifest); {
			case len(args) == 0 || hasManifest && len(args) > 1:
				return errors.New("doctor takes one manifest, or one or more addresses")
			case len(only) > 0 && !hasManifest:
				return errors.New("--table picks among the tables of a manifest")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			result, err := a.diagnose(ctx, args, only)
			if err != nil {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return errors.Join(a.print(result), result.Err())
		},
	}
	command.Flags().StringArrayVar(&only, "table", nil, "pick a table by `NAME` or glob; repeat it for more")
	return command
}

func (a *app) diagnose(ctx context.Context, args, only []string) (doctor.Report, error) {
	if !isManifest(args[0]) {
		return doctor.Addresses(ctx, a.drivers, args), nil
	}
	m, err := manifest.Load(args[0])
	if err != nil {
		return doctor.Report{}, err
	}
	ctx, cancel := engine.WithTimeout(ctx, m.Timeout)
	defer cancel()
	return doctor.Manifest(ctx, a.drivers, m, only), nil
}

// isManifest tells a manifest from a file address, which has the extension of its format or is a folder.
func isManifest(argument string) bool {
	switch strings.ToLower(filepath.Ext(argument)) {
	case ".yaml", ".yml":
		return !strings.Contains(argument, "://")
	case "":
		info, err := os.Stat(argument)
		return err == nil && !info.IsDir()
	}
	return false
}
