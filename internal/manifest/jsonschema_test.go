package manifest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/manifest"
)

func TestTheJSONSchemaAgreesWithTheParser(t *testing.T) {
	var schema jsonschema.Schema
	text, _ := json.Marshal(manifest.JSONSchema())
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	validator, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	const ends = "source: {url: a.csv}\nsink: {url: b.csv}\n"
	cases := map[string]bool{
		ends + "workers: ${N}\nmemory: 1GiB\ndefaults:":                                           true,
		ends + "tables: ['*', {name: t, unique_key: id, columns: [id, 7], rename: {a: b}}]":       true,
		ends + "defaults: {schema_contract: {columns: {a: {on_unfit: null, nullable: false}}}}":   true,
		ends + "tables: [{name: t, quality: [{min_rows: 1}], physical_design: {order_by: [id]}}]": true,
		ends + "wokers: 2":                                            false,
		ends + "workers: many":                                        false,
		ends + "workers: -1":                                          false,
		ends + "tables: [{name: t, strategy: upsert}]":                false,
		ends + "defaults: {schema_contract: {columns: {a: {typ: }}}}": false,
		"source: {url: a.csv}":                                        false,
	}
	examples, _ := filepath.Glob("../../examples/*.yaml")
	for _, path := range append(examples, "../../examples/airflow/shop.yaml") {
		text, _ := os.ReadFile(path)
		cases[string(text)] = true
	}
	for text, valid := range cases {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, parsed := manifest.Parse([]byte(text), "job.yaml", func(string) (string, bool) { return "2", true })
		if validated := validator.Validate(document); (validated == nil) != valid || (parsed == nil) != valid {
			t.Errorf("%s\nthe schema says: %v\nthe parser says: %v", text, validated, parsed)
		}
	}
}
