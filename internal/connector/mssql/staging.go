package mssql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// carrier returns the type in which bulk copy takes a column's values, or "" if it takes them as they are.
// The driver sends text as the bytes that it is given, and does not tell the server their collation.
func carrier(t types.Type) string {
	_, singleByte := vector.CodePage(t).(*charmap.Charmap)
	switch base := baseName(t); {
	case t.Verbatim || base == "image":
		return "varbinary(max)"
	case isNarrow(t) && (!singleByte || strings.Contains(t.Native, collate)), t.Kind == types.JSON, base == "text", base == "ntext":
		return "nvarchar(max)"
	}
	return ""
}

func (s sink) carrier(t types.Type) string {
	if s.babelfish && t.Kind == types.Decimal && t.Precision < maxPrecision { // it reads 16 bytes of a decimal, however few were sent
		return fmt.Sprintf("decimal(%d,%d)", maxPrecision, t.Scale)
	}
	return carrier(t)
}

func (s sink) isCarried(load connector.Load) bool {
	return slices.ContainsFunc(load.Columns, func(c connector.Column) bool { return s.carrier(c.Type) != "" })
}

// carrierTable takes the rows first, where some column has a carrier.
func carrierTable(load connector.Load) connector.TableName {
	return load.Staging.Sibling(load.Staging.Name + "_raw")
}

func (s sink) dropStaging(load connector.Load) []string {
	return []string{syntax.Drop(s.qualified(load.Staging)), syntax.Drop(s.qualified(carrierTable(load)))}
}

// createStaging makes heaps, which several bulk copies can fill at once with little logging.
func (s sink) createStaging(load connector.Load) []string {
	statements := append(s.dropStaging(load), syntax.CreateTable(s.qualified(load.Staging), load.Columns, nil))
	if !s.isCarried(load) {
		return statements
	}
	carried := slices.Clone(load.Columns)
	for i := range carried {
		carried[i].Type.Native = cmp.Or(s.carrier(carried[i].Type), carried[i].Type.Native)
	}
	return append(statements, syntax.CreateTable(s.qualified(carrierTable(load)), carried, nil))
}

func (s sink) sealStaging(load connector.Load) (statements []string) {
	table := s.table(load.Staging)
	if s.isCarried(load) {
		carried, names := s.table(carrierTable(load)), syntax.Names(load.Columns.Names())
		statements = append(statements, fmt.Sprintf("INSERT INTO %s WITH (TABLOCK) (%s) SELECT %[2]s FROM %s", table, names, carried))
		for _, column := range load.Columns {
			if column.Type.CodePage != 0 && carrier(column.Type) != "" { // the server's tables have the last word on what a code page holds
				text := asText(quoteName(column.Name), column.Type)
				statements = append(statements, failIfAny(fmt.Sprintf(" FROM (SELECT %s AS v FROM %s EXCEPT SELECT %[1]s FROM %[3]s) AS changed", text, carried, table),
					fmt.Sprintf("column %q has text that code page %d cannot hold", column.Name, column.Type.CodePage), "Make it nvarchar."))
			}
		}
		statements = append(statements, "DROP TABLE "+carried)
	}
	if load.Existing != nil || load.Transient {
		return statements
	}
	if len(load.Key) > 0 {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", table, syntax.Names(load.Key)))
	}
	for i, index := range load.Design.Indexes {
		kind := strings.ToUpper(cmp.Or(index.Type, "nonclustered"))
		if index.Unique {
			kind = "UNIQUE " + kind
		}
		statements = append(statements, fmt.Sprintf("CREATE %s INDEX %s ON %s (%s)", kind, quoteName(cmp.Or(index.Name, fmt.Sprint("ix_", i+1))), table, syntax.Names(index.Columns)))
	}
	return statements
}

// checkStaging refuses now what the server would refuse only after the load.
func checkStaging(load connector.Load) error {
	for _, column := range load.Columns {
		if base := baseName(column.Type); base == "sql_variant" || base == "udt" || base == rowversion {
			return fault.Refuse("intact cannot write the %s column %q", base, column.Name).Fix("Give it another type in the target, or leave it out with exclude_columns.")
		}
	}
	if load.Existing != nil || load.Transient {
		return nil
	}
	for _, index := range append([]connector.Index{{Columns: load.Key}}, load.Design.Indexes...) {
		kind := strings.ToLower(index.Type)
		if kind != "" && kind != "nonclustered" && kind != "columnstore" {
			return fault.Refuse("SQL Server has no index type %q", index.Type).Fix("Leave it out, or say columnstore.")
		}
		for _, name := range index.Columns {
			if at := load.Columns.Index(name); at >= 0 && vector.Width(load.Columns[at].Type) == 0 && load.Columns[at].Type.Length == 0 && !load.Columns[at].Type.Verbatim {
				return fault.Refuse("SQL Server cannot index the %s column %q", load.Columns[at].Type.Native, name).Fix("Give it a target_type such as nvarchar(450).")
			}
		}
	}
	return nil
}

type staging struct {
	sink sink
	load connector.Load
}

func (s sink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	if err := checkStaging(load); err != nil {
		return nil, err
	}
	if err := s.create(ctx, s.prerequisites(connector.CreateStaging{Load: load})); err != nil {
		return nil, err
	}
	return staging{s, load}, s.Exec(ctx, strings.Join(s.createStaging(load), ";\n"))
}

func (staging) Writers() int { return 0 }

func (s staging) Seal(ctx context.Context) (int64, error) {
	if err := s.sink.Pool.Exec(ctx, s.sink.sealStaging(s.load)...); err != nil {
		return 0, err
	}
	rows, err := s.sink.Texts(ctx, "SELECT count_big(*) FROM "+s.sink.table(s.load.Staging))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}
