package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/intact-el/intact/internal/matrix"
	"github.com/intact-el/intact/internal/plan"
)

func (a *app) typeMatrixCommand() *cobra.Command {
	var (
		source, sink string
		sourceTypes  []string
		rule         plan.Rule
	)
	command := &cobra.Command{
		Use:     "type-matrix",
		Short:   "Show what each type of one system becomes in another, with no connection",
		Example: `  intact schema type-matrix --source mssql --sink clickhouse --source-type "int nullable" --source-type datetime`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			route, err := matrix.NewRoute(a.drivers, source, sink)
			if err != nil {
				return err
			}
			table, err := route.Matrix(sourceTypes, rule)
			if err != nil {
				return err
			}
			return a.print(table)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	requiredString(flags, &source, "source", "the source `SYSTEM`, such as mysql; "+matrix.ContractSource+" for the type names of a contract")
	requiredString(flags, &sink, "sink", "the sink `SYSTEM`, such as clickhouse")
	flags.StringArrayVar(&sourceTypes, "source-type", nil, "a `TYPE` of the source, perhaps followed by nullable; repeat it for more (default: every type)")
	flags.BoolVar(&rule.Key, "key", false, "decide for a column that is part of the key")
	flags.Var(choice(&rule.VendorTypes), "vendor-types", "text decides as if vendor_types: text were stated")
	return command
}

func requiredString(flags *pflag.FlagSet, target *string, name, usage string) {
	flags.StringVar(target, name, "", usage)
	_ = cobra.MarkFlagRequired(flags, name) // fails only for a flag that does not exist
}
