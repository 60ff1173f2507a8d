package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
)

func driverOf(t *testing.T, system string) connector.Driver {
	t.Helper()
	driver, err := builtin.Drivers().ForSystem(system)
	if err != nil {
		t.Fatal(err)
	}
	return driver
}

// columnsOf reads "name type; name type?", where ? may be NULL, = has a default and ! is generated.
func columnsOf(t *testing.T, dialect connector.Dialect, list string) (columns connector.Columns) {
	t.Helper()
	for item := range strings.SplitSeq(list, "; ") {
		name, marked, _ := strings.Cut(item, " ")
		native := strings.TrimRight(marked, "?=!")
		parsed, err := dialect.Parse(native)
		if err != nil {
			t.Fatal(err)
		}
		has := func(mark string) bool { return strings.Contains(marked[len(native):], mark) }
		columns = append(columns, connector.Column{Name: name, Type: parsed.OrNull(parsed.Nullable || has("?")), HasDefault: has("="), Generated: has("!")})
	}
	return columns
}

// requestFor plans the MySQL table t, whose key is id if it has one, under the keys of a manifest's entry.
func requestFor(t *testing.T, sink, columns, keys string) plan.Request {
	t.Helper()
	m, err := manifest.Parse([]byte("{source: {url: a}, sink: {url: b}, tables: [{name: t, "+keys+"}]}"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	request := plan.Request{Pair: plan.Pair{Source: "mysql", Sink: sink, Dialect: driverOf(t, sink).SinkDialect}, Job: manifest.Job{Table: m.Tables[0]}}
	request.Source.Columns = columnsOf(t, driverOf(t, "mysql").SourceDialect, columns)
	if request.Source.Columns.Index("id") >= 0 {
		request.Source.Key = []string{"id"}
	}
	return request
}

func listOf(columns connector.Columns) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		if items[i] = column.Name + " " + column.Type.Native; column.Type.Nullable {
			items[i] += "?"
		}
	}
	return strings.Join(items, "; ")
}

func wantRefused(t *testing.T, table *plan.Table, parts ...string) {
	t.Helper()
	err := table.Err()
	if err == nil || fault.ClassOf(err) != fault.Refused {
		t.Fatalf("want a refusal with %q, got %v", parts, err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("want %q in:\n%v", part, err)
		}
	}
}

func TestANewTarget(t *testing.T) {
	for keys, want := range map[string]string{
		"":                       "id integer; a smallint?; b date, key [id]",
		"columns: [b, id, b]":    "b date; id integer, key [id]",
		"exclude_columns: id":    "a smallint?; b date, key []",
		"unique_key: [a, b]":     "id integer; a smallint; b date, key [a b]",
		"rename: {id: a, a: id}": "a integer; id smallint?; b date, key [a]",
		"schema_contract: {columns: {a: {type: bigint, nullable: false}, b: {on_unfit: null}}}":                             "id integer; a bigint; b date?, key [id]",
		"schema_contract: {columns: {a: {type: bigint}}}, physical_design: {columns: {a: {target_type: {postgres: int4}}}}": "id integer; a integer?; b date, key [id]",
		"physical_design: {columns: {a: {target_type: {clickhouse: String}}}}":                                              "id integer; a smallint?; b date, key [id]",
	} {
		table := plan.New(requestFor(t, "postgres", "id int; a smallint?; b date", keys))
		if got := fmt.Sprintf("%s, key %v", listOf(table.Load.Columns), table.Load.Key); got != want || table.Err() != nil {
			t.Errorf("%s: got %q, %v; want %q", keys, got, table.Err(), want)
		}
	}
}

func TestRefusedTables(t *testing.T) {
	long := strings.Repeat("é", 32)
	for _, c := range []struct {
		name, sink, columns, keys string
		want                      []string
	}{
		{"a name too long in bytes", "postgres", long + " int", "", []string{"64 bytes", "the most is 63", "--rename '" + long + "=NEW_NAME'"}},
		{"a target's name too long", "postgres", "a int", "into: " + long, []string{"table named", "--into"}},
		{"a schema's name too long", "postgres", "a int", "into: " + long + ".t", []string{"64 bytes"}},
		{"names that differ in case", "sqlite", "Id int; ID int", "", []string{`"Id" and "ID" would be one column`, "--rename ID=NEW_NAME"}},
		{"a rename onto another column", "postgres", "a int; b int", "rename: {a: b}", []string{"would be one column"}},
		{"a reserved name", "postgres", "a int", "into: __intact__x", []string{"intact's own"}},
		{"too many columns", "postgres", strings.Repeat("a int; ", 1600) + "b int", "", []string{"1601 columns", "1600"}},
		{"no columns", "postgres", "a int", "exclude_columns: a", []string{"no column is left"}},
		{"a key that is not copied", "postgres", "a int; b int", "unique_key: a, columns: b", []string{`unique_key names "a"`}},
		{"a key that would become NULL", "postgres", "id int", "schema_contract: {columns: {id: {on_unfit: null}}}", []string{"on_unfit: null needs"}},
		{"another sink's design", "sqlite", "a int", "physical_design: {ttl: x}", []string{"physical_design.ttl means nothing in sqlite"}},
		{"an unknown target type", "postgres", "a int", "physical_design: {columns: {a: {target_type: {postgres: bigin}}}}", []string{`did you mean "bigint"`}},
		{"vendor types, all at once", "clickhouse", "a enum('x'); b int; c point", "", []string{`"a" (`, `"c" (`, "--vendor-types text", "\n      c: {type: "}},
	} {
		t.Run(c.name, func(t *testing.T) { wantRefused(t, plan.New(requestFor(t, c.sink, c.columns, c.keys)), c.want...) })
	}
}

func TestNamesThatASinkKeepsApartAreLeftAlone(t *testing.T) {
	for sink, columns := range map[string]string{"postgres": "Id int; ID int", "mysql": strings.Repeat("é", 64) + " int"} {
		if err := plan.New(requestFor(t, sink, columns, "")).Err(); err != nil {
			t.Errorf("%s: %v", sink, err)
		}
	}
}

func TestATableIsNotCopiedOntoItself(t *testing.T) {
	request := requestFor(t, "mysql", "a int", "")
	request.Source.Location = "server/shop/t"
	request.Existing = &connector.Target{Table: request.Source.Table}
	wantRefused(t, plan.New(request), "the same table")
}

func TestRemedies(t *testing.T) {
	for _, c := range []struct {
		name, keys, existing string
		isNull               bool
		// landsIn is the only type that holds the value.
		landsIn    string
		want, lack string
	}{
		{name: "the closest type comes first", landsIn: "smallint", want: "add --type v=tinyint, or in the manifest:\n  schema_contract:\n    columns:\n      v: {type: tinyint}\n"},
		{name: "then text", landsIn: "text", want: "--type v=string"},
		{name: "no type is offered that would not work", want: "--on-unfit v=null", lack: "--type"},
		{name: "a key is never nulled", keys: "unique_key: v", landsIn: "smallint", want: "--type v=tinyint", lack: "on-unfit"},
		{name: "a NULL in a key", keys: "unique_key: v", isNull: true, want: "--unique-key"},
		{name: "a NULL against a contract", keys: "schema_contract: {columns: {v: {nullable: false}}}", isNull: true, want: "nullable: false"},
		{name: "a NULL against the target", existing: "v boolean", isNull: true, want: "{mode: widening}"},
		{name: "an override stands in the way", keys: "physical_design: {columns: {v: {target_type: {postgres: boolean}}}}", landsIn: "smallint", want: "Remove the column's target_type."},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := requestFor(t, "postgres", "v tinyint(1)?", c.keys)
			if c.existing != "" {
				request.Existing = &connector.Target{Columns: columnsOf(t, request.Pair.Dialect, c.existing)}
			}
			table := plan.New(request)
			remedy := table.Remedy(table.Decisions[0], c.isNull, func(d plan.Decision) bool { return d.Target.Type.Native == c.landsIn })
			if !strings.Contains(remedy, c.want) || c.lack != "" && strings.Contains(remedy, c.lack) {
				t.Errorf("want %q and not %q in:\n%s", c.want, c.lack, remedy)
			}
		})
	}
}
