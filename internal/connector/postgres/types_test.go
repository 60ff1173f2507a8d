package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
)

func TestParseSpellings(t *testing.T) {
	for spelling, want := range map[string]string{
		"INT4": "integer", "bigserial": "bigint", "float(24)": "real", "Float": "double precision", "decimal(5)": "numeric(5,0)",
		"character varying(20)": "varchar(20)", "character": "char(1)", "bpchar": "bpchar", "pg_catalog.bool": "boolean",
		"TIMESTAMP(3) WITH TIME ZONE": "timestamptz(3)", "time without time zone": "time", "numeric(2,-3)": "numeric(2,-3)",
		"interval day to second(3)": "interval day to second(3)", "bit varying(5)": "varbit(5)", "geometry(Point, 4326)": "geometry(Point,4326)",
		"int[3][]": "integer[]", "text ARRAY": "text[]", "_int8": "bigint[]", "character varying(2)[]": "varchar(2)[]",
	} {
		equal(t, must(usualDialect.Parse(spelling)).Native, want)
	}
	for _, spelling := range []string{"", "numeric(0)", "numeric(1001,0)", "varchar(0)", "timestamp(7)", "integer(4)", "vector(1); DROP TABLE t; --)", "vector('a')"} {
		if parsed, err := usualDialect.Parse(spelling); err == nil {
			t.Errorf("%q was read as %s", spelling, parsed.Native)
		}
	}
	if _, err := usualDialect.Parse("intger[]"); !errors.As(err, new(*types.UnknownError)) {
		t.Errorf("got %v", err)
	}
}

func TestLand(t *testing.T) {
	for logical, want := range map[string]string{
		"boolean": "boolean", "tinyint": "smallint", "uint16": "integer", "uint32": "bigint", "uint64": "numeric(20,0)", "int256": "numeric(77,0)",
		"float": "real", "double": "double precision", "decimal(18,6)": "numeric(18,6)", "decimal": "numeric",
		"string": "text", "varchar(9)": "varchar(9)", "char(2)": "char(2)", "varchar(20000000)": "text", "binary(4)": "bytea",
		"date": "date", "time(0)": "time", "timestamp(9)": "timestamp", "timestamp_offset": "timestamptz", "uuid": "uuid", "json": "jsonb", "xml": "xml",
	} {
		equal(t, must(usualDialect.Land(must(types.ParseLogical(logical)), false)).Native, want)
	}
	equal(t, must(usualDialect.Land(types.NewJSON(), true)).Native, "text")
}

func FuzzParse(f *testing.F) {
	for _, specimen := range usualDialect.Inventory() {
		f.Add(specimen.Native)
	}
	f.Fuzz(func(t *testing.T, spelling string) {
		if parsed, err := usualDialect.Parse(spelling); err == nil {
			equal(t, must(usualDialect.Parse(parsed.Native)), parsed)
		}
	})
}

// sameTable compares the columns' types and the values of the table t, as each server's client prints them.
func sameTable(t *testing.T, from, to *testbed.DB) {
	const dump = `SELECT array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)::text FROM pg_attribute WHERE attrelid = 't'::regclass
		UNION ALL (SELECT t::text FROM t ORDER BY id)`
	equal(t, to.Query(t, dump), from.Query(t, dump))
}

func TestInventoryIsReadAndWrittenExactly(t *testing.T) {
	t.Parallel()
	from, to := testbed.Postgres(t), testbed.Postgres(t)
	specimens := slices.DeleteFunc(usualDialect.Inventory(), func(s connector.Specimen) bool { return s.Values == nil })
	setup, columns, depth := "", "id integer PRIMARY KEY", 0
	for i, specimen := range specimens {
		setup, columns, depth = setup+specimen.Setup+";", fmt.Sprintf("%s, c%d %s", columns, i, specimen.Native), max(depth, len(specimen.Values))
	}
	setup += "CREATE TABLE t (" + columns + ");"
	var want [][]string
	for row := range depth + 1 {
		literals, texts := []string{fmt.Sprint(row)}, []string{fmt.Sprint(row)}
		for _, specimen := range specimens {
			sample := connector.Sample{Literal: "NULL", Text: testbed.Null}
			if row < len(specimen.Values) {
				sample = specimen.Values[row]
			}
			literals, texts = append(literals, sample.Literal), append(texts, sample.Text)
		}
		setup, want = setup+"INSERT INTO t VALUES ("+strings.Join(literals, ", ")+");", append(want, texts)
	}
	// None of these may show in a value.
	for _, setting := range []string{"timezone = 'Asia/Kolkata'", "datestyle = 'German'", "intervalstyle = 'sql_standard'", "extra_float_digits = -3"} {
		for _, db := range []*testbed.DB{from, to} {
			setup += "ALTER DATABASE " + db.Name + " SET " + setting + ";"
		}
	}
	from.Exec(t, setup)

	c := copier{t: t, source: sourceAt(t, from.URL), sink: sinkAt(t, to.URL)}
	equal(t, readText(t, c.source, whole("t")), want)
	described := must(c.source.Describe(t.Context(), whole("t"))).Columns
	for i, specimen := range specimens {
		if specimen.Setup == "" {
			equal(t, described[i+1].Type, must(usualDialect.Parse(specimen.Native)).OrNull(true))
		}
	}
	for _, after := range []string{"", "CREATE VIEW v AS SELECT id FROM t", ""} { // created, swapped, refilled
		check(t, c.publish(must(c.stage("t", "t"))))
		sameTable(t, from, to)
		equal(t, readText(t, sourceAt(t, to.URL), whole("t")), want)
		to.Exec(t, after)
	}
	equal(t, must(c.sink.Inspect(t.Context(), named("t"))).Columns, described)
}

func TestUserTypes(t *testing.T) {
	t.Parallel()
	from, to := testbed.Postgres(t), testbed.Postgres(t)
	from.Exec(t, `
		CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE SCHEMA ext; CREATE EXTENSION seg SCHEMA ext; CREATE SCHEMA "My $$ types";
		CREATE TYPE "My $$ types".mood AS ENUM ('sad', 'it''s \ok');
		CREATE DOMAIN price AS numeric(6,2) CHECK (VALUE >= 0); CREATE DOMAIN document AS jsonb; CREATE DOMAIN cash AS money;
		CREATE DOMAIN pair AS integer[]; CREATE TYPE span AS RANGE (subtype = float8);
		CREATE TYPE item AS (mood "My $$ types".mood, price price); CREATE TYPE crate AS (items item[], note json, owner regclass);
		CREATE TABLE t (id integer PRIMARY KEY, moods "My $$ types".mood[], price price, document document, cash cash, pairs pair[], span span,
			spans span_multirange, item item, items item[], crate crate, tables regclass[], tags hstore, all_tags hstore[], email citext, seg ext.seg,
			thousands numeric(2,-3), tiny numeric(2,5));
		INSERT INTO t VALUES (1, '{sad,NULL}', 1.5, '{"a":1}', 2.5, '{"{1,2}"}', '[1.5,2)', '{[1,2)}', '(sad,3)', '{"(sad,3)"}',
			ROW('{"(sad,3)"}', 'null', 'crate'), '{crate}', 'a=>NULL', '{a=>1}', 'A@b', '1 .. 2', 12000, 0.00012);
		INSERT INTO t VALUES (2)`)
	c := copier{t: t, source: sourceAt(t, from.URL), sink: sinkAt(t, to.URL)}
	equal(t, readText(t, c.source, whole("t"))[0], []string{
		"1", `["sad",null]`, "1.50", `{"a": 1}`, "2.50", `["{1,2}"]`, "[1.5,2)", "{[1,2)}", `{"mood":"sad","price":3.00}`, `[{"mood":"sad","price":3.00}]`,
		`("{""(sad,3.00)""}",null,crate)`, "{crate}", `"a"=>NULL`, `["\"a\"=>\"1\""]`, "A@b", "1 .. 2", "12000", "0.00012",
	})
	check(t, c.publish(must(c.stage("t", "t"))))
	sameTable(t, from, to)
	if err := to.Try("UPDATE t SET price = -1"); err == nil {
		t.Error("the domain lost its constraint")
	}

	from.Exec(t, `ALTER TYPE "My $$ types".mood ADD VALUE 'new'; UPDATE t SET moods = '{new}';
		CREATE TYPE place AS (x integer, y integer); CREATE TABLE u (p place)`)
	_, err := c.stage("t", "t")
	fails(t, err, fault.Failed, "lacks a label", `"new"`, "moods")

	to.Exec(t, "CREATE TYPE place AS (y integer, x integer)")
	_, err = c.stage("u", "u")
	fails(t, err, fault.Refused, "public.place", "in the sink")
}
