package cli_test

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/report"
)

func TestInferPrintsAContractThatRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	const sales = "Sales\n\nzip;total: ${net};day;due\n10115;1.234;03.04.2024;03/04/2024\n01234;0,5;25.04.2024;\n"
	if err := os.WriteFile("sales.csv", []byte(sales), 0o600); err != nil {
		t.Fatal(err)
	}
	text, _ := schemaCommand(t, 0, "infer", "sales.csv")
	for _, want := range []string{"sales: 2 rows", "a semicolon", "header on line 3", `"01234" on line 5`, "decimal comma", "--date-format", "day: {type: date}"} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q:\n%s", want, text)
		}
	}
	var inference report.Inference
	out, _ := schemaCommand(t, 0, "infer", "sales.csv", "--format", "json")
	if err := json.Unmarshal([]byte(out), &inference); err != nil || inference.Tables[0].Columns[3].Nulls != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	manifest := "source: {url: sales.csv}\nsink: {url: 'sqlite:shop.db'}\ntables:\n  - name: sales\n    " +
		strings.ReplaceAll(inference.Tables[0].Contract, "\n", "\n    ")
	if err := os.WriteFile("sales.yaml", []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	var errs strings.Builder
	if code := cli.Main(t.Context(), builtin.Drivers(), []string{"run", "sales.yaml"}, io.Discard, &errs); code != 0 {
		t.Fatalf("exit code %d for\n%s\n%s", code, manifest, &errs)
	}
	if _, errs := schemaCommand(t, 2, "infer", "sqlite:shop.db"); !strings.Contains(errs, "states its own types") {
		t.Errorf("for a database: %s", errs)
	}
}
