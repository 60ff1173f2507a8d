package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/matrix"
	"github.com/intact-el/intact/internal/plan"
)

// explainFlags are the flags of schema explain.
type explainFlags struct {
	sourceFile, targetFile   string
	sourceSystem, sinkSystem string
	rule                     plan.Rule
	check                    bool
}

func (a *app) explainCommand() *cobra.Command {
	var f explainFlags
	command := &cobra.Command{
		Use:     "explain",
		Short:   "Say whether a target's columns are what a source's would become, and why",
		Example: "  intact schema explain --source source.json --target target.json --source-system mssql --sink-system clickhouse",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.explain(f) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	requiredString(flags, &f.sourceFile, "source", "a `FILE` with the source's columns, as a JSON list of {name, dtype, nullable}")
	requiredString(flags, &f.targetFile, "target", "a `FILE` with the target's columns, in the same form")
	requiredString(flags, &f.sourceSystem, "source-system", "the source's `SYSTEM`, such as mysql")
	requiredString(flags, &f.sinkSystem, "sink-system", "the target's `SYSTEM`, such as clickhouse")
	flags.Var(choice(&f.rule.VendorTypes), "vendor-types", "text decides as if vendor_types: text were stated")
	flags.BoolVar(&f.check, "check", false, "exit with code 3 if a column does not match")
	return command
}

func (a *app) explain(f explainFlags) error {
	route, err := matrix.NewRoute(a.drivers, f.sourceSystem, f.sinkSystem)
	if err != nil {
		return err
	}
	source, sourceErr := readColumnList(f.sourceFile)
	target, targetErr := readColumnList(f.targetFile)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	explanation, err := route.Explain(source, target, f.rule)
	if err != nil {
		return err
	}
	if err := a.print(explanation); err != nil || !f.check || explanation.Matches {
		return err
	}
	return fault.New(fault.Differs, "these columns do not match: %q", explanation.Mismatches())
}

func readColumnList(path string) ([]matrix.ListedColumn, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Refuse("%w", err).Fix("--source and --target name files; the systems go in --source-system and --sink-system.")
	}
	defer file.Close()
	return matrix.ReadColumns(path, file)
}
