package strategy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
)

// Ask puts a question to the sink.
type Ask func(connector.Question) ([][]string, error)

// fewRows is as many as are worth comparing with the target beforehand, to spare a sink without transactions a publish.
const fewRows = 1000

// Survey finds out what Publish must know about a staged slice of so many rows, and stops one that cannot be published.
func (c *Course) Survey(s *Staged, rows int64, ask Ask) error {
	if s.Unchanged, s.Partitions = rows == 0, nil; rows == 0 || c.Sends() {
		return nil
	}
	all := connector.Rows{Table: s.Load.Staging}
	if scope := c.scopeOf(s.Slice); scope != nil {
		if row, err := c.anyRow(ask, all.And(connector.Not{Condition: scope})); row != "" || err != nil {
			return orElse(err, fault.Fail("the row %s is outside the scope that is being replaced", row).
				Fix("Widen the scope, or keep such rows out with where."))
		}
	}
	if err := c.surveyMoved(*s, ask); err != nil {
		return err
	}
	if err := c.surveyKeys(s, ask); err != nil {
		return err
	}
	if err := c.surveyUnstamped(s, ask); err != nil {
		return err
	}
	if c.addsAll && c.Table.Pair.Dialect.Capabilities().RepeatsInserts && c.Target.Existing != nil && len(c.Target.Key) > 0 {
		held := connector.Among{Rows: connector.Rows{Table: c.Target.Target}, Key: c.Target.Columns.Only(c.Target.Key)}
		if row, err := c.anyRow(ask, all.And(held)); row != "" || err != nil {
			return orElse(err, fault.Fail("the target already has the key of the row %s", row).Fix("Use incremental_merge to overwrite it."))
		}
		if found, err := ask(connector.Repeated{Rows: all, Key: held.Key}); len(found) > 0 || err != nil {
			return orElse(err, fault.Fail("the load has a key twice: %s", slices.Concat(found...)).Fix("Use incremental_merge, or correct unique_key."))
		}
	}
	if c.undecidable {
		target := connector.Rows{Table: c.Target.Target}
		rivals := all.And(connector.Among{Rows: target, Key: c.key})
		if len(c.Target.Changes) == 0 { // or else their values cannot be compared yet
			rivals = rivals.And(connector.Not{Condition: c.heldBy(target)})
		}
		if row, err := c.anyRow(ask, rivals); row != "" || err != nil {
			return orElse(err, fault.Fail("the target has another version of the row %s, and nothing says which is newer", row).
				Fix("Name an incremental_column, or export the quarantine, load what should be loaded, and clear it."))
		}
	}
	if c.byPartition && s.Load.Existing != nil {
		ids, err := ask(connector.Partitions{Table: s.Load.Staging})
		s.Partitions = slices.Concat(ids...)
		return err
	}
	if target := c.Target; c.Table.Pair.Dialect.Capabilities().NoTransactions && c.key != nil && c.Name != manifest.SCD2 &&
		rows <= fewRows && target.Existing != nil && len(target.Changes) == 0 {
		row, err := c.anyRow(ask, all.And(connector.Not{Condition: c.heldBy(connector.Rows{Table: target.Target})}))
		s.Unchanged = row == ""
		return err
	}
	return nil
}

// surveyMoved stops a replacement that would put a row beside another with its key. That one may
// be its older version, or another row altogether, so it is not deleted.
func (c *Course) surveyMoved(s Staged, ask Ask) error {
	target := c.Target
	if c.replaced == nil || target.Existing == nil || target.Existing.Empty || len(target.Key) == 0 ||
		!slices.Equal(target.Key, target.Existing.Key) || len(target.Changes) > 0 {
		return nil
	}
	staying := connector.Rows{Table: target.Target, Where: connector.Not{Condition: c.replaced(s)}}
	row, err := c.anyRow(ask, connector.Rows{Table: s.Load.Staging, Where: connector.Among{Rows: staying, Key: c.Target.Columns.Only(c.Target.Key)}})
	if row == "" {
		return err
	}
	return fault.Fail("the target already has the row %s, outside what is being replaced", row).
		Fix("If the row has moved, replace its old place too, or use incremental_merge. If it is another row, add what tells them apart to unique_key and to the target's key.")
}

// ErrNeedsAll is the result of a survey that can tell a key's newest version only from all of the source's rows.
var ErrNeedsAll = errors.New("a row with no cursor may be an older version of one that the target holds")

func (c *Course) surveyUnstamped(s *Staged, ask Ask) error {
	if !s.Recent || !c.mayRepeat() || c.Name == manifest.Append || c.Target.Existing == nil || c.adds(c.Cursor.Target) {
		return nil
	}
	cursor := c.Cursor.Target
	if !cursor.Type.Nullable && !cursor.Type.Special.Has(types.ZeroDate) {
		return nil
	}
	unstamped := connector.Unstamped{Column: cursor}
	stamped := connector.Rows{Table: c.Target.Target, Where: connector.Not{Condition: unstamped}}
	row, err := c.anyRow(ask, c.rows(*s).And(unstamped).And(connector.Among{Rows: stamped, Key: c.key}))
	if row != "" {
		return fmt.Errorf("%w (%s)", ErrNeedsAll, row)
	}
	return err
}

// heldBy selects the rows that other rows include, value for value.
func (c *Course) heldBy(rows connector.Rows) connector.Condition {
	return connector.Among{Rows: rows, Key: c.key, Same: c.compared()}
}

func (c *Course) surveyKeys(s *Staged, ask Ask) error {
	if !c.mayRepeat() {
		return nil
	}
	found, err := ask(connector.Repeated{Rows: connector.Rows{Table: s.Load.Staging}, Key: c.key})
	if s.Repeats = len(found) > 0; !s.Repeats {
		return err
	}
	latest := c.latest(s.Load)
	if found, err = ask(connector.Tied{Table: s.Load.Staging, Latest: latest}); len(found) == 0 {
		return err
	}
	if latest.Cursor == nil {
		return fault.Fail("the load has different rows with the key %s, and nothing says which is newer", showRow(c.key, found[0])).
			Fix("Name a column whose highest value wins with incremental_column, or correct unique_key.")
	}
	return fault.Fail("the load has different rows with the key %s and the same %s", showRow(c.key, found[0]), latest.Cursor.Name).
		Fix("Correct unique_key, or choose a finer incremental_column.")
}

// anyRow identifies one of the rows, with more of its columns, or returns "" if there is none.
func (c *Course) anyRow(ask Ask, rows connector.Rows, more ...connector.Column) (string, error) {
	const identifying = 3
	var shown connector.Columns
	for _, d := range c.Table.Decisions {
		if d.Rule.Key || len(c.Table.Load.Key) == 0 && len(shown) < identifying {
			shown = append(shown, d.Target)
		}
	}
	for _, column := range more {
		if shown.Index(column.Name) < 0 {
			shown = append(shown, column)
		}
	}
	found, err := ask(connector.AnyRow{Rows: rows, Columns: shown})
	if len(found) == 0 {
		return "", err
	}
	return showRow(shown, found[0]), nil
}

func showRow(columns connector.Columns, values []string) string {
	const longest = 200
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = fmt.Sprintf("%s = %.*s", column.Name, longest, values[i])
	}
	return strings.Join(parts, ", ")
}

// orElse returns the error of asking, if there was one, and otherwise what the answer means.
func orElse(err error, answer *fault.Error) error {
	if err != nil {
		return err
	}
	return answer
}
