package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// Listings reads rows of a schema, a name, and 1 for OnlyByName, and leaves intact's own tables out.
// Short drops the connection's own schema from a name.
func Listings(rows [][]string, short func(TableName) TableName) (all []Listing) {
	for _, row := range rows {
		if !strings.HasPrefix(row[1], OwnPrefix) {
			all = append(all, Listing{Name: short(TableName{Schema: row[0], Name: row[1]}), Schema: row[0], OnlyByName: row[2] == "1"})
		}
	}
	return all
}

// NoSuchTable returns the refusal of a table that a source lacks, with the nearest name that it has.
func NoSuchTable(ctx context.Context, source Source, name TableName) error {
	all, err := source.Tables(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(all))
	for i, listing := range all {
		names[i] = listing.Name.String()
	}
	return fault.Refuse("the source has no table %q%s", name.String(), suggest.Hint(name.String(), names))
}

// Subject names a selection in a message.
func (s Selection) Subject() string {
	if s.Query != "" {
		return "the query"
	}
	return fmt.Sprintf("%q", s.Table.String())
}

// CheckUnchanged fails if a source no longer has the columns that were planned.
func CheckUnchanged(now, planned Columns) error {
	for _, column := range planned {
		if at := now.Index(column.Name); at < 0 || !now[at].Type.SameNative(column.Type) {
			return ErrChanged(column)
		}
	}
	return nil
}

// ErrChanged is the failure of a read whose column is not as it was planned.
func ErrChanged(column Column) error {
	return fault.Fail("the source's column %q has changed since the run was planned", column.Name).Fix("Run again.")
}

// CheckUnaltered fails if a load's existing target, as it is now, is not the one that was planned for.
func (l Load) CheckUnaltered(now *Target) error {
	same := func(a, b Column) bool {
		return a.Name == b.Name && a.Type.SameNative(b.Type) && a.Type.Nullable == b.Type.Nullable
	}
	if was := l.Existing; now == nil || now.Identity != was.Identity || !slices.Equal(now.Key, was.Key) || !slices.EqualFunc(now.Columns, was.Columns, same) {
		return fault.Fail("the target %q was altered during the load", l.Target.String()).Fix("Run again.")
	}
	return nil
}

// Dependents returns those of an existing target's dependents that are of some kinds.
func (l Load) Dependents(kinds ...DependentKind) []Dependent {
	return slices.DeleteFunc(slices.Clone(l.Existing.Dependents), func(d Dependent) bool { return !slices.Contains(kinds, d.Kind) })
}
