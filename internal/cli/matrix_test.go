package cli_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
)

func schemaCommand(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if code := cli.Main(t.Context(), builtin.Drivers(), append([]string{"schema"}, args...), &out, &errs); code != wantCode {
		t.Fatalf("%q: exit code %d, want %d\n%s", args, code, wantCode, &errs)
	}
	return out.String(), errs.String()
}

func TestTypeMatrixInEachFormat(t *testing.T) {
	call := []string{"type-matrix", "--source", "mssql", "--sink", "clickhouse", "--source-type", "decimal(9,2) nullable", "--format"}
	for format, want := range map[string]string{
		"text": "decimal(9,2) nullable  Nullable(Decimal(9, 2))  decimal(9,2)",
		"md":   "| decimal(9,2) nullable | Nullable(Decimal(9, 2)) | decimal(9,2) | big_decimal | yes | yes | auto_inferred |",
	} {
		if out, _ := schemaCommand(t, 0, append(call, format)...); !strings.Contains(out, want) || !strings.Contains(out, "mssql_to_clickhouse_lossless_v1") {
			t.Errorf("as %s:\n%s", format, out)
		}
	}
	out, _ := schemaCommand(t, 0, append(call, "json")...)
	var got struct {
		Source, Sink, Profile, Runbook string
		Entries                        []map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil || got.Source != "mssql" || got.Sink != "clickhouse" || len(got.Entries) != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	want := strings.Fields("canonical_type decision_category family guard lossless native_transport nullable reason " +
		"schema_evolution_compatible source_type target_type verdict")
	if keys := slices.Sorted(maps.Keys(got.Entries[0])); !slices.Equal(keys, want) {
		t.Errorf("an entry has the keys %v", keys)
	}
	if _, err := os.Stat(filepath.Join("..", "..", got.Runbook)); err != nil {
		t.Error(err)
	}
}

func TestTypeMatrixRefusesABadCall(t *testing.T) {
	for want, args := range map[string][]string{
		`"sink" not set`:       {"--source", "mysql"},
		`did you mean "mssql"`: {"--source", "mysql", "--sink", "mssq"},
		`did you mean "json"`:  {"--source", "mysql", "--sink", "mssql", "--source-type", "jsn"},
	} {
		if out, errs := schemaCommand(t, 2, append([]string{"type-matrix"}, args...)...); out != "" || !strings.Contains(errs, want) {
			t.Errorf("%q printed %q and %q", args, out, errs)
		}
	}
}

func TestExplainFailsOnlyWhenAskedToCheck(t *testing.T) {
	source, target := filepath.Join(t.TempDir(), "source.json"), filepath.Join(t.TempDir(), "target.json")
	call := []string{"explain", "--source", source, "--target", target, "--source-system", "mssql", "--sink-system", "clickhouse"}
	if _, errs := schemaCommand(t, 2, call...); !strings.Contains(errs, "source.json") {
		t.Errorf("missing files gave %q", errs)
	}
	for path, list := range map[string]string{
		source: `[{"name": "id", "dtype": "int", "nullable": true}, {"name": "n", "dtype": "bigint", "nullable": false}]`,
		target: `[{"name": "id", "dtype": "Nullable(Int32)", "nullable": true}, {"name": "n", "dtype": "Int32", "nullable": false}]`,
	} {
		if err := os.WriteFile(path, []byte(list), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for format, want := range map[string]string{
		"text": "Columns that match: 1 of 2.",
		"md":   "| n | bigint | Int32 | Int64 | no | compatible_widening |",
		"json": `"expected_target_type": "Nullable(Int32)"`,
	} {
		if out, _ := schemaCommand(t, 0, append(call, "--format", format)...); !strings.Contains(out, want) {
			t.Errorf("as %s:\n%s", format, out)
		}
	}
	if _, errs := schemaCommand(t, 3, append(call, "--check")...); !strings.Contains(errs, `["n"]`) {
		t.Errorf("--check printed %q", errs)
	}
}
