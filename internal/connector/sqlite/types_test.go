package sqlite

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ declared, native, read, written string }{
		{"tinyint(1)", "TINYINT(1)", "bigint", "bigint"},
		{"NVarChar ( 40 )", "NVARCHAR(40)", "string", "string"},
		{"float", "FLOAT", "double", "double"},
		{"numeric(10, 2)", "NUMERIC(10,2)", "decimal(10,2)", "decimal(10,2)"},
		{"numeric(18)", "NUMERIC(18)", "decimal(18,0)", "decimal(18,0)"},
		{"numeric(20,0)", "NUMERIC(20,0)", "decimal(20,0)", "bigint"},
		{"decimal(16,2)", "DECIMAL(16,2)", "decimal(16,2)", "double"},
		{"numeric", "NUMERIC", "decimal", "double"},
		{"decimal_text(65,30)", "DECIMAL_TEXT(65,30)", "decimal(65,30)", "decimal(65,30)"},
		{"datetime", "DATETIME", "timestamp(6)", "timestamp(6)"},
		{"timestamp(3) with time zone", "TIMESTAMP WITH TIME ZONE(3)", "timestamptz(3)", "timestamptz(3)"},
	} {
		read, written := must(dialect{}.Parse(c.declared)), must(sinkDialect{}.Parse(c.declared))
		equal(t, []string{read.Native, written.Native, read.String(), written.String()}, []string{c.native, c.native, c.read, c.written})
	}
	_, err := dialect{}.Parse("intger")
	if _, unknown := errors.AsType[*types.UnknownError](err); !unknown {
		t.Errorf("got %v, want an unknown type", err)
	}
	_, err = dialect{}.Parse("text('); DROP TABLE t; --')")
	wantError(t, err, "at most two numbers")
}

func TestLand(t *testing.T) {
	for logical, native := range map[string]string{
		"boolean": "BOOLEAN", "uint32": "INTEGER", "uint64": "DECIMAL_TEXT(20,0)", "int256": "DECIMAL_TEXT(77,0)",
		"decimal(10,2)": "DECIMAL_TEXT(10,2)", "decimal": "DECIMAL_TEXT", "float": "REAL", "char(3)": "TEXT", "xml": "TEXT",
		"binary(4)": "BLOB", "date": "DATE", "time(0)": "TIME(0)", "timestamp(9)": "DATETIME(9)", "timestamptz": "TIMESTAMPTZ(6)",
		"timestamp_offset(7)": "DATETIMEOFFSET(7)", "uuid": "UUID", "json": "JSON_TEXT",
	} {
		from := must(types.ParseLogical(logical))
		landed := must(sinkDialect{}.Land(from, true))
		equal(t, landed, must(sinkDialect{}.Parse(native)))
		want := types.Guard{}
		if from.Kind == types.Float {
			want.Special = types.NaN
		}
		equal(t, types.Compare(from, landed).Guard, want)
	}
}

func TestDeclarationsKeepTheirAffinity(t *testing.T) {
	declared := []string{"", "ANY", "POINT", "STRING", "FLOATING POINT", "BLOBBY", "VARCHAR(-1)", `"PRIMARY KEY"`, `"a); DROP TABLE t; --"`, "NUMERIC(2,5)"}
	var definitions []string
	for i, declaration := range declared {
		definitions = append(definitions, fmt.Sprint("c", i, " ", declaration))
	}
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE TABLE t ("+strings.Join(definitions, ", ")+")")
	ok(t, copyStored(t, newSource(t, db.Name), newSink(t, db.Name), "t", "u"))
	for _, table := range []string{"t", "u"} {
		db.Exec(t, "INSERT INTO "+table+" VALUES ('01'"+strings.Repeat(", '01'", len(declared)-1)+"), (1"+strings.Repeat(", 1", len(declared)-1)+")")
	}
	equal(t, rows(t, db, "SELECT * FROM u"), rows(t, db, "SELECT * FROM t"))
}

func FuzzColumnType(f *testing.F) {
	for _, specimen := range (dialect{}).Inventory() {
		f.Add(specimen.Native)
	}
	f.Add("i(1)nt")
	f.Add("numeric(+5, 2)")
	f.Fuzz(func(t *testing.T, declared string) {
		first, _ := columnType(declared, false)
		if declared != "" && !strings.EqualFold(declared, untyped) && affinityOf(first.Native) != affinityOf(declared) {
			t.Errorf("%q is spelled %q, which has another affinity", declared, first.Native)
		}
		if parsed, err := (dialect{}).Parse(declared); err == nil {
			equal(t, must(dialect{}.Parse(parsed.Native)), parsed)
		}
	})
}
