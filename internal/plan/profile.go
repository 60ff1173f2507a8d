package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// GeneralProfile is the profile of a pair of systems that has no name of its own.
const GeneralProfile = "general"

// profiles holds what follows "SOURCE_to_SINK_" in the name of a pair.
var profiles = map[[2]string]string{
	{"mssql", "clickhouse"}:    "lossless_v1",
	{"mssql", "postgres"}:      "native_v1",
	{"mssql", "bigquery"}:      "analytics_v1",
	{"mssql", "mssql"}:         "identity_v1",
	{"postgres", "mssql"}:      "native_v2",
	{"postgres", "bigquery"}:   "analytics_v1",
	{"postgres", "postgres"}:   "identity_v1",
	{"postgres", "clickhouse"}: "analytics_v1",
	{"mysql", "mssql"}:         "native_v1",
	{"mysql", "postgres"}:      "native_v1",
	{"mysql", "clickhouse"}:    "analytics_v1",
	{"mysql", "bigquery"}:      "analytics_v1",
	{"clickhouse", "mssql"}:    "landing_v1",
}

// Profile returns the name of the pair's default mappings.
func (p Pair) Profile() string {
	if edition, ok := profiles[[2]string{p.Source, p.Sink}]; ok {
		return p.Source + "_to_" + p.Sink + "_" + edition
	}
	return GeneralProfile
}

// departure is a row where a pair of systems leaves the general rule.
type departure struct {
	Matches func(types.Type) bool
	// Native, if set, returns the sink's type in place of its dialect's default.
	Native func(types.Type) string
	// Listed is the connector.Column.Listed of that type.
	Listed bool
	// Vendor, if set, makes the type need a policy. Ordinary lets a vendor type land without one.
	Vendor   *types.Vendor
	Ordinary bool
	// NoDefault withholds the landing of a vendor type until a policy is stated.
	NoDefault bool
}

// The most digits of a decimal, and after the second, that SQL Server keeps.
const mssqlPrecision, mssqlScale = 38, 7

// departures lists each pair's rows. The first that matches a type applies.
var departures = map[[2]string][]departure{
	{"clickhouse", "mssql"}: {
		{Matches: isKind(types.Timestamp), Native: func(t types.Type) string { return fmt.Sprintf("datetime2(%d)", min(t.Scale, mssqlScale)) }},
		{Matches: isTooWideForMSSQL(types.Int), NoDefault: true, Vendor: &types.Vendor{
			Class: "an integer beyond decimal(38,0)", Form: "its digits", Workaround: "CAST(col AS Decimal(38,0)) or toString(col)",
		}},
		{Matches: isTooWideForMSSQL(types.Decimal), NoDefault: true, Vendor: &types.Vendor{
			Class: "a decimal of more than 38 digits", Form: "its digits", Workaround: "CAST(col AS Decimal(38,S)) or toString(col)",
		}},
		{Matches: isKind(types.Time), Native: spelt("varchar(20)"), NoDefault: true, Vendor: &types.Vendor{
			Class: "a signed time of up to 999 hours", Form: "text such as -30:15:00", Workaround: "toString(col)",
		}},
		{Matches: func(t types.Type) bool { return t.Vendor != nil }, NoDefault: true},
	},
	{"postgres", "mssql"}: {
		{Matches: isKind(types.Text), Native: spelt("nvarchar(max)")},
		{Matches: isTooWideForMSSQL(types.Decimal), Vendor: &types.Vendor{
			Class: "a numeric of more than 38 digits", Form: "its digits", Workaround: "col::numeric(38,S) or col::text",
		}},
	},
	{"mssql", "postgres"}: {
		{Matches: isNamed("text"), Ordinary: true},
		{Matches: isNamed("xml"), Vendor: &types.Vendor{
			Class: "XML in SQL Server's own encoding", Form: "the text that the server makes of it", Workaround: "CAST(col AS nvarchar(max))",
		}},
	},
	{"mysql", "bigquery"}: {
		{Matches: isNamed("bigint unsigned"), Vendor: &types.Vendor{
			Class: "an integer beyond INT64", Form: "an exact NUMERIC", Workaround: "CAST(col AS DECIMAL(20,0))",
		}},
	},
	{"mssql", "sesam"}: {
		{Matches: isNamed("bigint"), Native: spelt("Decimal")},
		{Matches: isNamed("datetime2"), Native: spelt("String")},
	},
	{"oracle", "sesam"}: {
		{Matches: isNamed("INTEGER"), Native: spelt("Integer")},
	},
	{"mysql", "sesam"}: {
		{Matches: isNamed("double", "double unsigned"), Native: spelt("Decimal")},
		{Matches: isNamed("bit", "tinyint"), Native: spelt("Integer")},
		{Matches: isNamed("enum"), Native: spelt("Varying")},
		{Matches: isNamed("set"), Native: spelt("Varying"), Listed: true},
	},
	{"postgres", "sesam"}: {
		{Matches: isKind(types.Date, types.UUID), Native: spelt("String")},
		{Matches: func(t types.Type) bool { return t.Vendor != nil && t.Vendor.Class == "enum" }, Native: spelt("Varying")},
	},
}

func (p Pair) departure(t types.Type) departure {
	for _, row := range departures[[2]string{p.Source, p.Sink}] {
		if row.Matches(t) {
			return row
		}
	}
	return departure{}
}

func isKind(kinds ...types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return slices.Contains(kinds, t.Kind) }
}

// isNamed matches a native type whatever its arguments, collation and ZEROFILL.
func isNamed(names ...string) func(types.Type) bool {
	return func(t types.Type) bool {
		declaration, _ := types.ParseDeclaration(t.Native) // a dialect wrote it
		name, _, _ := strings.Cut(strings.TrimSuffix(declaration.Name, " zerofill"), " collate ")
		return slices.ContainsFunc(names, func(wanted string) bool { return strings.EqualFold(name, wanted) })
	}
}

func isTooWideForMSSQL(kind types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return t.Kind == kind && !t.Unbounded() && t.Digits() > mssqlPrecision }
}

func spelt(native string) func(types.Type) string {
	return func(types.Type) string { return native }
}
