package clickhouse

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
)

// keepsEveryRow reports whether a table of an engine holds as many rows as were inserted.
func keepsEveryRow(engine string) bool {
	prefix, isMergeTree := strings.CutSuffix(engine, "MergeTree")
	return !isMergeTree || prefix == "" || prefix == "Replicated" || prefix == "Shared"
}

func definition(column connector.Column) string {
	return syntax.Name(column.Name) + " " + withNullability(column.Type.Native, column.Type.Nullable)
}

// createTable returns the DDL of a table with a design, ordered by key unless the design says otherwise.
func (p place) createTable(name string, columns connector.Columns, key []string, design connector.Design) (string, error) {
	engine := p.engineFor(cmp.Or(strings.TrimSpace(design.Engine), "MergeTree"))
	if err := p.checkEngine("the physical design", engineName(engine), keeperPathOf(engine)); err != nil {
		return "", err
	}
	var lines []string
	for _, column := range columns {
		lines = append(lines, definition(column))
	}
	for _, index := range design.Indexes {
		if index.Unique {
			return "", fault.Refuse("ClickHouse has no unique indexes").Fix("Remove unique from the index on %s.", strings.Join(index.Columns, ", "))
		}
		lines = append(lines, fmt.Sprintf("INDEX %s (%s) TYPE %s", syntax.Name(cmp.Or(index.Name, strings.Join(index.Columns, "_")+"_index")),
			expressions(columns, index.Columns...), cmp.Or(index.Type, "minmax")))
	}
	clauses := []string{"CREATE TABLE " + p.table(name) + p.onCluster() + " " + sqlgen.Block(lines), "ENGINE = " + engine}
	if len(design.OrderBy) > 0 {
		key = design.OrderBy
	}
	if len(key) == 0 && !keepsEveryRow(engineName(engine)) {
		return "", fault.Refuse("%s merges rows with equal sorting keys, and with no key it would leave one row", engineName(engine)).
			Fix("Add order_by to physical_design.")
	}
	tableSettings := design.Settings
	if strings.HasSuffix(engineName(engine), "MergeTree") || len(design.OrderBy) > 0 {
		order := cmp.Or(expressions(columns, key...), "tuple()")
		if len(key) > 1 {
			order = "(" + order + ")"
		}
		clauses = append(clauses, "ORDER BY "+order)
		if mentionsNullable(columns, append(slices.Clip(key), design.PartitionBy)) {
			tableSettings = withSetting(tableSettings, connector.Setting{Name: "allow_nullable_key", Value: "1"})
		}
	}
	if design.PartitionBy != "" {
		clauses = append(clauses, "PARTITION BY "+expressions(columns, design.PartitionBy))
	}
	if design.TTL != "" {
		clauses = append(clauses, "TTL "+design.TTL)
	}
	if len(tableSettings) > 0 {
		clauses = append(clauses, settingsClause(tableSettings))
	}
	return strings.Join(clauses, "\n"), nil
}

// expressions quotes the items that are names of columns, and leaves the others as the user wrote them.
func expressions(columns connector.Columns, items ...string) string {
	items = slices.Clone(items)
	for i, item := range items {
		if columns.Index(item) >= 0 {
			items[i] = syntax.Name(item)
		}
	}
	return strings.Join(items, ", ")
}

func mentionsNullable(columns connector.Columns, items []string) bool {
	return slices.ContainsFunc(columns, func(column connector.Column) bool {
		return column.Type.Nullable && slices.ContainsFunc(items, func(item string) bool {
			return item == column.Name || columns.Index(item) < 0 && strings.Contains(item, column.Name)
		})
	})
}

func withSetting(all []connector.Setting, setting connector.Setting) []connector.Setting {
	if slices.ContainsFunc(all, func(s connector.Setting) bool { return s.Name == setting.Name }) {
		return all
	}
	return append(slices.Clip(all), setting)
}

var (
	plainName    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	plainLiteral = regexp.MustCompile(`^(-?\d+(\.\d+)?|true|false|'[^'\\]*')$`)
)

func settingsClause(all []connector.Setting) string {
	pairs := make([]string, len(all))
	for i, setting := range all {
		if !plainName.MatchString(setting.Name) {
			setting.Name = syntax.Name(setting.Name)
		}
		if !plainLiteral.MatchString(setting.Value) {
			setting.Value = syntax.Text(setting.Value)
		}
		pairs[i] = setting.Name + " = " + setting.Value
	}
	return "SETTINGS " + strings.Join(pairs, ", ")
}
