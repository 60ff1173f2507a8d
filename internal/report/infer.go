package report

import (
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/manifest"
)

// Inference is the result of schema infer.
type Inference struct {
	Source string          `json:"source"`
	Tables []InferredTable `json:"tables"`
}

// InferredTable is one table's types.
type InferredTable struct {
	Table   string           `json:"table"`
	Layout  string           `json:"layout"`
	Rows    int64            `json:"rows"`
	Columns []InferredColumn `json:"columns"`
	// Contract is YAML for the table's entry in a manifest.
	Contract string `json:"contract"`
}

// InferredColumn is a type and the evidence for it.
type InferredColumn struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Nulls int64  `json:"nulls"`
	infer.Evidence
}

// InferredTableOf reports what a source has inferred.
func InferredTableOf(name string, inference connector.Inference) InferredTable {
	table := InferredTable{Table: name, Layout: inference.Layout, Rows: inference.Rows}
	var contract strings.Builder
	contract.WriteString("schema_contract:\n  columns:\n")
	for i, c := range inference.Columns {
		column := InferredColumn{Name: c.Name, Type: c.Type.String()}
		if len(inference.Evidence) > 0 {
			column.Evidence, column.Nulls = inference.Evidence[i], inference.Rows-inference.Evidence[i].Values
		}
		table.Columns = append(table.Columns, column)
		fmt.Fprintf(&contract, "    %s: {type: %s}\n", manifest.Quote(c.Name), manifest.Quote(column.Type))
	}
	table.Contract = contract.String()
	return table
}

func (r Inference) Render(page *Page) {
	for _, table := range r.Tables {
		page.Heading("%s: %s", table.Table, Count(table.Rows, "row"))
		page.Line("Read as %s.", table.Layout)
		rows := make([][]string, len(table.Columns))
		for i, c := range table.Columns {
			rows[i] = []string{c.Name, c.Type, fmt.Sprint(c.Nulls), c.evidence(r.Source)}
		}
		page.Table([]string{"Column", "Type", "NULLs", "Evidence"}, rows)
		page.Code(table.Contract)
	}
}

func (c InferredColumn) evidence(source string) string {
	var examples []string
	for _, example := range c.Examples {
		text := fmt.Sprintf("%q on line %d", example.Value, example.Line)
		if example.Line == 0 { // a document has no lines
			text = fmt.Sprintf("%q in %s", example.Value, example.File)
		} else if example.File != source && source != "-" {
			text += " of " + example.File
		}
		examples = append(examples, text)
	}
	if c.Note == "" {
		return strings.Join(examples, ", ")
	}
	return strings.Join(examples, ", ") + ": " + c.Note
}
