package conformance

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func TestDialectsReadTheirOwnSpellings(t *testing.T) {
	for _, driver := range builtin.Drivers() {
		dialect := driver.SourceDialect
		if dialect == nil {
			dialect = driver.SinkDialect
		}
		if _, err := dialect.Parse("nosuchtype"); !errors.As(err, new(*types.UnknownError)) {
			t.Errorf("%s: an unknown name gives %v", driver.System, err)
		}
		for _, specimen := range dialect.Inventory() {
			parsed, err := dialect.Parse(specimen.Native)
			again, _ := dialect.Parse(parsed.Native)
			if diff := cmp.Diff(parsed, again.OrNull(parsed.Nullable)); err != nil || parsed.System != driver.System || diff != "" {
				t.Errorf("%s %s: error %v, system %q, and from its own spelling:\n%s", driver.System, specimen.Native, err, parsed.System, diff)
			}
		}
	}
}

func TestEveryKindLandsAsATypeThatParseKnows(t *testing.T) {
	for _, driver := range builtin.Drivers() {
		if driver.SinkDialect == nil {
			continue
		}
		for _, name := range []string{
			"boolean", "tinyint", "uint64", "int256", "float", "double", "decimal(18,4)", "decimal(76,30)", "decimal", "string", "char(2)",
			"bytes", "date", "time(6)", "timestamp(9)", "timestamptz(6)", "timestamp_offset(6)", "uuid", "json", "xml",
		} {
			logical, err := types.ParseLogical(name)
			must(t, err)
			expectLanding(t, driver, logical)
			expectLanding(t, driver, logical.OrNull(true))
		}
	}
}

func expectLanding(t *testing.T, driver connector.Driver, logical types.Type) {
	landed, err := driver.SinkDialect.Land(logical, false)
	if err != nil || landed.Nullable != logical.Nullable || types.Compare(logical, landed).Verdict == types.Unsupported {
		t.Errorf("%s lands %s as %s (nullable: %v), with error %v", driver.System, logical, landed.Native, landed.Nullable, err)
		return
	}
	parsed, err := driver.SinkDialect.Parse(landed.Native)
	if diff := cmp.Diff(landed, parsed.OrNull(landed.Nullable)); err != nil || diff != "" {
		t.Errorf("%s would see drift in %s: error %v\n%s", driver.System, landed.Native, err, diff)
	}
}
