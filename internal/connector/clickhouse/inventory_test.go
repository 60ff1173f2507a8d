package clickhouse

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
)

const specimenRows = 7

// seedSpecimens makes the table specimens, with a column for each type and another for its Nullable
// form. It returns the columns and their texts; values repeat to fill the rows.
func seedSpecimens(t *testing.T, db *testbed.DB) (columns connector.Columns, want map[string][]string) {
	want = map[string][]string{}
	var definitions []string
	selects := make([][]string, specimenRows)
	add := func(native string, values []connector.Sample) {
		column := columnsOf(t, native, native)[0]
		if columns.Index(native) >= 0 {
			return
		}
		columns, definitions = append(columns, column), append(definitions, definition(column))
		if column.Type.Nullable {
			values = append(slices.Clip(values), connector.Sample{Literal: "NULL", Text: testbed.Null})
		}
		for row := range selects {
			value := values[row%len(values)]
			selects[row], want[native] = append(selects[row], value.Literal), append(want[native], value.Text)
		}
	}
	for _, specimen := range (dialect{}).Inventory() {
		if len(specimen.Values) == 0 {
			continue
		}
		add(specimen.Native, specimen.Values)
		if parsed := columnsOf(t, "", specimen.Native)[0].Type; !parsed.Verbatim && family(parsed.Native) != "SimpleAggregateFunction" {
			add(withNullability(specimen.Native, true), specimen.Values)
		}
	}
	rows := make([]string, specimenRows)
	for row, literals := range selects {
		rows[row] = "(" + strings.Join(literals, ", ") + ")"
	}
	db.Exec(t, fmt.Sprintf("CREATE TABLE specimens (%s) ENGINE = MergeTree ORDER BY (); INSERT INTO specimens VALUES %s",
		strings.Join(definitions, ", "), strings.Join(rows, ", ")))
	return columns, want
}

// stored returns the type and the bytes of each value, as the server encodes them.
func stored(t *testing.T, db *testbed.DB, table string, columns connector.Columns) map[string]string {
	var selected []string
	for _, column := range columns {
		selected = append(selected, fmt.Sprintf("toTypeName(%[1]s) || ' ' || hex(formatRow('RowBinary', %[1]s))", syntax.Name(column.Name)))
	}
	values := map[string]string{}
	for _, row := range db.Query(t, "SELECT "+strings.Join(selected, ", ")+" FROM "+table) {
		for i, value := range row {
			values[columns[i].Name] += value + "\n"
		}
	}
	return values
}

func TestEveryTypeIsReadAndWrittenExactly(t *testing.T) {
	db := testbed.ClickHouse(t)
	all, want := seedSpecimens(t, db)
	original := stored(t, db, "specimens", all)
	scalars := slices.DeleteFunc(slices.Clone(all), func(c connector.Column) bool { return c.Type.Verbatim })

	for name, url := range map[string]string{"tcp": db.URL, "http": db.HTTPURL} {
		t.Run(name+" text", func(t *testing.T) {
			columns, batch, err := readAll(t.Context(), sourceAt(t, url), connector.Selection{Table: named("specimens")}, false)
			check(t, err)
			for i, column := range columns {
				if column.Type.Native != column.Name {
					t.Errorf("the server's %s is parsed as %s", column.Name, column.Type.Native)
				}
				if diff := cmp.Diff(want[column.Name], textsOf(column, batch.Columns[i])); diff != "" || len(batch.Columns[i].Marks) > 0 {
					t.Errorf("%s, with the marks %v:\n%s", column.Name, batch.Columns[i].Marks, diff)
				}
			}
		})
		for _, c := range []struct {
			wire, options, format, encoding string
			columns                         connector.Columns
		}{
			{wire: "native", columns: scalars},
			{wire: "compressed", options: "?compress=lz4", columns: scalars},
			{wire: "rowbinary", columns: all},
			{wire: "tsv_epoch", format: formatTSV, encoding: "epoch", columns: scalars},
			{wire: "tsv_text", format: formatTSV, encoding: "text", columns: scalars},
		} {
			table := name + "_" + c.wire
			t.Run(table, func(t *testing.T) {
				query := connector.Selection{Query: "SELECT " + syntax.Names(c.columns.Names()) + " FROM specimens"}
				columns, batch, err := readAll(t.Context(), sourceAt(t, url+c.options), query, true)
				check(t, err)
				config := configFor(t, url+c.options)
				config.ExportFormat, config.TransferEncoding = c.format, c.encoding
				s := sinkWith(t, config)
				refresh(t, s, loadOf(t, s, table, columns), batch)
				copied := stored(t, db, table, columns)
				for _, column := range columns {
					if diff := cmp.Diff(original[column.Name], copied[column.Name]); diff != "" {
						t.Errorf("%s:\n%s", column.Name, diff)
					}
				}
			})
		}
	}
}

func TestEveryNameOfTheServerIsKnown(t *testing.T) {
	db := testbed.ClickHouse(t)
	inventory := fmt.Sprint(dialect{}.Inventory())
	for _, row := range db.Query(t, "SELECT name, alias_to FROM system.data_type_families") {
		name, aliasTo := row[0], row[1]
		if _, known := catalog[strings.ToLower(name)]; !known {
			t.Errorf("%s is unknown", name)
		} else if parsed, err := catalog.Parse(name); err == nil && aliasTo != "" && family(parsed.Native) != aliasTo {
			t.Errorf("%s is parsed as %s, want %s", name, parsed.Native, aliasTo)
		} else if err == nil && !strings.HasPrefix(name, "Interval") && !strings.Contains(inventory, family(parsed.Native)) {
			t.Errorf("%s has no specimen", name)
		}
	}
}
