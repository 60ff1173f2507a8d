package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/testbed"
)

const declaredTypesManifest = `
source:
  url: %q
  options: {type_fidelity: {binary_encoding: hex}}
sink: {url: %q}
tables:
  - name: t
    schema_contract:
      columns:
        base64: {binary_encoding: base64}
        seconds: {time_encoding: seconds_since_midnight}
        local: {temporal: {naive_timestamp: {mode: utc_instant, timezone: Europe/Berlin}}}
        clock: {temporal: {naive_timestamp: {mode: text}}}
        zoned: {temporal: {offset_timestamp: {mode: fixed_timezone, timezone: Europe/Berlin}}}
        kept: {temporal: {offset_timestamp: {mode: preserve_offset}}}
        audit: {temporal: {offset_timestamp: {mode: preserve_text}}}
        price: {type: "decimal(9,2)", nullable: false}
        day: {on_unfit: "null"}
    physical_design:
      columns:
        small: {target_type: {clickhouse: UInt8}}
`

func TestDeclaredTypesActOnALoad(t *testing.T) {
	const instant = "'2021-06-01 09:00:00+09:00'"
	columns := []struct{ name, declared, literal, wantType, wantText string }{
		{"hex", "BLOB", "x'00ff'", "Nullable(String)", "00ff"},
		{"base64", "BLOB", "x'00ff'", "Nullable(String)", "AP8="},
		{"seconds", "TIME(0)", "'01:00:05'", "Nullable(UInt32)", "3605"},
		{"local", "DATETIME(0)", "'2021-06-01 09:00:00'", "Nullable(DateTime64(0, 'UTC'))", "2021-06-01 07:00:00"},
		{"clock", "DATETIME(0)", "'2024-03-10 02:30:00'", "Nullable(String)", "2024-03-10 02:30:00"},
		{"zoned", "DATETIMEOFFSET(0)", instant, "Nullable(DateTime64(0, 'Europe/Berlin'))", "2021-06-01 02:00:00"},
		{"kept", "DATETIMEOFFSET(0)", instant, "Nullable(DateTime64(0, 'UTC'))", "2021-06-01 00:00:00"},
		{"__intact__tz_offset_minutes__kept", "", "", "Nullable(Int16)", "540"},
		{"audit", "DATETIMEOFFSET(0)", instant, "Nullable(String)", "2021-06-01 09:00:00+09:00"},
		{"price", "TEXT", "'19.99'", "Decimal(9, 2)", "19.99"},
		{"day", "DATE", "'9999-12-31'", "Nullable(Date32)", "<null>"},
		{"small", "INTEGER", "255", "UInt8", "255"},
	}
	var declarations, literals, selects, want []string
	for _, c := range columns {
		if c.declared != "" {
			declarations, literals = append(declarations, c.name+" "+c.declared), append(literals, c.literal)
		}
		selects = append(selects, fmt.Sprintf("toTypeName(`%s`), toString(`%[1]s`)", c.name))
		want = append(want, c.wantType, c.wantText)
	}
	source, sink := testbed.SQLite(t), testbed.ClickHouse(t)
	source.Exec(t, fmt.Sprintf("CREATE TABLE t (%s); INSERT INTO t VALUES (%s);", strings.Join(declarations, ", "), strings.Join(literals, ", ")))
	path := filepath.Join(t.TempDir(), "load.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, declaredTypesManifest, source.URL, sink.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(wantCode int, wantOutput string) {
		t.Helper()
		var out bytes.Buffer
		code := cli.Main(t.Context(), builtin.Drivers(), []string{"run", path, "--format", "json"}, &out, &out)
		if code != wantCode || !strings.Contains(out.String(), wantOutput) {
			t.Fatalf("exit code %d, want %d and %q\n%s", code, wantCode, wantOutput, &out)
		}
		if got := sink.Query(t, "SELECT "+strings.Join(selects, ", ")+" FROM t"); !reflect.DeepEqual(got, [][]string{want}) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	}
	run(0, `"values_altered": 1`)
	run(0, `"values_altered": 1`)
	source.Exec(t, "UPDATE t SET small = 256;")
	run(1, "0 to 255")
}
