package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/postgres"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// planOf plans the columns id, a and b of some logical types into PostgreSQL, under the keys of a manifest's entry.
func planOf(t *testing.T, a, b, keys string) *plan.Table {
	t.Helper()
	m, err := manifest.Parse([]byte("{source: {url: a}, sink: {url: b}, tables: [{name: t, "+keys+"}]}"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	request := plan.Request{Pair: plan.Pair{Source: "test", Sink: "postgres", Dialect: postgres.Driver().SinkDialect}, Job: manifest.Job{Table: m.Tables[0]}}
	for i, name := range []string{"int", a, b} {
		request.Source.Columns = append(request.Source.Columns, connector.Column{Name: []string{"id", "a", "b"}[i], Type: logical(t, name).OrNull(i > 0)})
	}
	table := plan.New(request)
	if err := table.Err(); err != nil {
		t.Fatal(err)
	}
	return table
}

func logical(t *testing.T, name string) types.Type {
	t.Helper()
	parsed, err := types.ParseLogical(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// batchOf reads rows whose cells are set apart by a bar.
func batchOf(t *testing.T, columns connector.Columns, rows ...string) *vector.Batch {
	t.Helper()
	batch := vector.NewBatch(columns.Types())
	for _, row := range rows {
		for i, cell := range strings.Split(row, "|") {
			if cell == "NULL" {
				batch.Columns[i].AppendNull()
			} else if why := vector.NewParser(columns[i].Type)(batch.Columns[i], []byte(cell)); why != vector.Fits {
				t.Fatalf("%q is no %s", cell, columns[i].Type)
			}
		}
		batch.Rows++
	}
	return batch
}

func wantBatch(t *testing.T, columns connector.Columns, batch *vector.Batch, want ...string) {
	t.Helper()
	var got []string
	for row := range batch.Rows {
		var cells []string
		for i, column := range columns {
			cells = append(cells, vector.Show(column.Type, batch.Columns[i], row))
		}
		got = append(got, strings.Join(cells, "|"))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMisfitsComeInRowOrderAndOnlyDeclaredOnesAreNulled(t *testing.T) {
	table := planOf(t, "int", "string", "schema_contract: {columns: {a: {type: tinyint, on_unfit: null}, b: {type: date}}}")
	converter := pipeline.NewConverter(table)
	in := batchOf(t, table.Read, "1|1|never", "2|300|2024-02-29", "3|NULL|NULL", "4|-129|2023-02-29")
	_, misfits := converter.Convert(in)
	type place struct {
		Row, Column int
		Nulled      bool
	}
	var got []place
	for _, misfit := range misfits {
		got = append(got, place{misfit.Row, misfit.Column, misfit.Nulled})
	}
	if diff := cmp.Diff([]place{{0, 2, false}, {1, 1, true}, {3, 1, true}, {3, 2, false}}, got); diff != "" {
		t.Error(diff)
	}

	out, misfits := converter.Convert(batchOf(t, table.Read, "5|999|2024-01-01", "6|7|NULL"))
	wantBatch(t, table.Load.Columns, out, "5|NULL|2024-01-01", "6|7|NULL")
	if len(misfits) != 1 {
		t.Errorf("a second batch has the misfits %v", misfits)
	}
}

func TestNullingLeavesTheSourcesValueToBeQuoted(t *testing.T) {
	table := planOf(t, "string", "int", "schema_contract: {columns: {a: {type: 'varchar(2)', on_unfit: null}}}")
	in := batchOf(t, table.Read, "1|long|0", "2|NULL|0", "3|ok|0")
	out, _ := pipeline.NewConverter(table).Convert(in)
	wantBatch(t, table.Load.Columns, out, "1|NULL|0", "2|NULL|0", `3|"ok"|0`)
	wantBatch(t, table.Read, in, `1|"long"|0`, "2|NULL|0", `3|"ok"|0`)
}

func TestAValueThatFailsTwoStepsCountsOnce(t *testing.T) {
	table := planOf(t, "string", "int", "schema_contract: {columns: {a: {type: int, nullable: false}}}, physical_design: {columns: {a: {target_type: {postgres: smallint}}}}")
	_, misfits := pipeline.NewConverter(table).Convert(batchOf(t, table.Read, "1|x|0", "2|70000|0", "3|NULL|0", "4|7|0"))
	var got [][2]int
	for _, misfit := range misfits {
		got = append(got, [2]int{misfit.Row, misfit.Step})
	}
	if diff := cmp.Diff([][2]int{{0, 0}, {1, 1}, {2, 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOneSourceColumnCanFeedTwoTargets(t *testing.T) {
	table := planOf(t, "timestamp_offset(0)", "int", "exclude_columns: b, schema_contract: {columns: {a: {temporal: {offset_timestamp: {mode: preserve_offset}}}}}")
	out, _ := pipeline.NewConverter(table).Convert(batchOf(t, table.Read, "1|2024-01-01 05:30:00+05:30", "2|NULL"))
	wantBatch(t, table.Load.Columns, out, "1|2024-01-01 00:00:00.000000+00:00|330", "2|NULL|NULL")
}

func TestABatchAllocatesNothing(t *testing.T) {
	table := planOf(t, "decimal(9,2)", "string", "schema_contract: {columns: {a: {type: 'decimal(18,4)'}, b: {type: int}}}")
	converter, in := pipeline.NewConverter(table), batchOf(t, table.Read, slices.Repeat([]string{"1|1.25|7", "2|NULL|NULL"}, 500)...)
	if allocations := testing.AllocsPerRun(10, func() { converter.Convert(in) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestExplainNamesTheRowByItsKeyOrElseItsFirstColumns(t *testing.T) {
	for keys, row := range map[string]string{"unique_key: [b]": `b = "x\ny"`, "": `id = 7, a = 300, b = "x\ny"`} {
		table := planOf(t, "int", "string", "rename: {a: z}, schema_contract: {columns: {a: {type: tinyint}}}, "+keys)
		converter, in := pipeline.NewConverter(table), batchOf(t, table.Read, "6|1|w", "7|300|x\ny")
		_, misfits := converter.Convert(in)
		message := converter.Explain(in, misfits[0]).Err().Error()
		if want := `column "a", row ` + row + ": the value 300 does not fit: tinyint cannot hold"; !strings.HasPrefix(message, want) || !strings.Contains(message, "--type a=int,") {
			t.Errorf("want %q and a remedy, got:\n%s", want, message)
		}
	}
}

func TestShow(t *testing.T) {
	for _, c := range []struct{ logical, value, want string }{
		{"string", "", `""`},
		{"string", "a\x1b[2J", `"a\x1b[2J"`},
		{"bytes", "\x00\xff", "0x00ff"},
		{"string", strings.Repeat("x", 5000), `"` + strings.Repeat("x", 200) + `"... (5000 bytes)`},
		{"string", strings.Repeat("漢", 100), `"` + strings.Repeat("漢", 66) + `"... (300 bytes)`},
	} {
		values := vector.New(logical(t, c.logical))
		values.AppendBytes([]byte(c.value))
		if got := vector.Show(logical(t, c.logical), values, 0); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
