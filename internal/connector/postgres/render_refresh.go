package postgres

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// refresh is how each load of a group is published.
type refresh struct {
	swaps []swap
	// refills are emptied and filled where they are, together.
	refills []connector.Load
}

// swap puts a staging table in its target's place.
type swap struct {
	connector.Load
	indexes []index
}

func planRefresh(op connector.Refresh) (r refresh) {
	for _, load := range op.Loads {
		if becomesTarget(load) {
			r.swaps = append(r.swaps, swap{load, indexesOf(load)})
		} else {
			r.refills = append(r.refills, load)
		}
	}
	return r
}

func (r refresh) atomicity() string {
	const crash = " A crash leaves the old rows."
	switch {
	case len(r.lifted()) > 0:
		return "One transaction deletes the old rows, inserts the new, and checks foreign keys by adding them again. Readers wait for it." + crash
	case len(r.refills) > 0:
		return "One transaction deletes the old rows and inserts the new. Readers see the old rows or the new; writers wait." + crash
	case slices.ContainsFunc(r.swaps, func(s swap) bool { return s.Existing != nil }):
		return "One transaction puts the staging table in the target's place, or if a reader is using the target, " +
			"deletes and inserts. Readers see the old rows or the new." + crash
	}
	return "The table appears with all its rows, in one transaction. A crash leaves no target."
}

func (s sink) refresh(r refresh) (statements []string, err error) {
	for _, swap := range r.swaps {
		statements = append(statements, s.swap(swap)...)
	}
	if len(r.refills) == 0 {
		return statements, nil
	}
	return append(statements, s.refill(r)...), r.check()
}

func (s sink) swap(swap swap) (statements []string) {
	if swap.Existing != nil {
		statements = append(statements, "DROP TABLE "+s.table(swap.Target))
	}
	statements = append(statements, "ALTER TABLE "+s.table(swap.Staging)+" RENAME TO "+syntax.Name(swap.Target.Name))
	for _, index := range swap.indexes {
		name := cmp.Or(index.Name, objectName(index.stem, index.suffix))
		statements = append(statements, "ALTER INDEX "+s.table(swap.Target.Sibling(index.staged))+" RENAME TO "+syntax.Name(name))
	}
	if s.Version >= 18_0000 { // where NOT NULL is a constraint, named after the table that it was made on
		statements = append(statements, block(fmt.Sprintf(`DECLARE rename text; BEGIN
  FOR rename IN SELECT format('ALTER TABLE %%s RENAME CONSTRAINT %%I TO %%I', conrelid::regclass, conname, name)
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1], concat(%s, '_', attname, '_not_null') name
    WHERE conrelid = %s::regclass AND contype = 'n' AND octet_length(name) <= %d
  LOOP EXECUTE rename; END LOOP;
END`, syntax.Text(swap.Target.Name), syntax.Text(s.table(swap.Target)), maxNameBytes)))
	}
	return statements
}

// refill deletes from all tables in one statement and inserts in another. Foreign keys are checked
// when a statement ends, so their order does not matter, and they may form cycles.
func (s sink) refill(r refresh) []string {
	var targets []connector.TableName
	var lifts, deletes, changes, inserts, restores, after []string
	for _, key := range r.lifted() {
		lifts = append(lifts, "ALTER TABLE "+s.table(key.Table)+" DROP CONSTRAINT "+syntax.Name(key.Name))
		restores = append(restores, key.Definition)
	}
	for _, load := range r.refills {
		columns := syntax.Names(load.Columns.Names())
		targets = append(targets, load.Target)
		deletes = append(deletes, syntax.DeleteAll(s.qualified(load.Target)))
		changes = slices.Concat(changes, s.changes(load, emptied), s.newPeriods(load))
		inserts = append(inserts, fmt.Sprintf("INSERT INTO %[1]s (%[2]s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %[3]s",
			s.table(load.Target), columns, s.table(load.Staging)))
		after = slices.Concat(after, s.countCheck(load), s.advanceSequences(load, load.Target))
	}
	return slices.Concat([]string{s.lock(targets, "EXCLUSIVE")}, lifts,
		[]string{together(deletes)}, onceChecked(changes), []string{together(inserts)}, onceChecked(restores), after)
}

func (s sink) lock(tables []connector.TableName, mode string) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = s.table(table)
	}
	slices.Sort(names)
	return "LOCK TABLE " + strings.Join(slices.Compact(names), ", ") + " IN " + mode + " MODE"
}

func together(statements []string) string {
	last := len(statements) - 1
	if last == 0 {
		return statements[0]
	}
	steps := make([]string, last)
	for i := range steps {
		steps[i] = fmt.Sprintf("step%d AS (%s)", i+1, statements[i])
	}
	return "WITH " + strings.Join(steps, ",\n  ") + "\n" + statements[last]
}

// onceChecked runs deferred checks first, since a table that awaits any cannot be altered.
func onceChecked(alterations []string) []string {
	if len(alterations) == 0 {
		return nil
	}
	return slices.Insert(alterations, 0, "SET CONSTRAINTS ALL IMMEDIATE")
}

// emptied converts a column with no rows, for which any cast that exists will do.
func emptied(name string, from, to types.Type) string {
	if to.Kind != from.Kind {
		name += "::text"
	}
	return name + "::" + to.Native
}

func (s sink) changes(load connector.Load, convert func(name string, from, to types.Type) string) (statements []string) {
	for _, change := range load.Changes {
		if change.Was == nil {
			statements = append(statements, syntax.AddColumn(s.qualified(load.Target), change.Column))
			continue
		}
		name, to := syntax.Name(change.Column.Name), change.Column.Type
		alter := "ALTER TABLE " + s.table(load.Target) + " ALTER COLUMN " + name
		if to.Native != change.Was.Type.Native {
			statements = append(statements, fmt.Sprintf("%s TYPE %s USING %s", alter, to.Native, convert(name, change.Was.Type, to)))
		}
		if to.Nullable && !change.Was.Type.Nullable {
			statements = append(statements, alter+" DROP NOT NULL")
		}
	}
	return statements
}

func (s sink) countCheck(load connector.Load) []string {
	if len(load.Dependents(connector.Trigger, rule)) == 0 {
		return nil
	}
	return []string{block(fmt.Sprintf(`BEGIN
  IF (SELECT count(*) FROM %s) <> (SELECT count(*) FROM %s) THEN
    %s
  END IF;
END`, s.table(load.Target), s.table(load.Staging), raiseInterference(load)))}
}

// advanceSequences keeps the next insert from taking a value that was loaded. It never moves a sequence back.
func (s sink) advanceSequences(load connector.Load, loaded connector.TableName) (statements []string) {
	for _, counter := range load.Dependents(sequence) {
		if load.Columns.Index(counter.Definition) >= 0 {
			statements = append(statements, fmt.Sprintf("SELECT setval(%s, max(%s)::bigint) FROM %s HAVING max(%[2]s) >= (SELECT last_value FROM %[4]s)",
				syntax.Text(counter.Name), syntax.Name(counter.Definition), s.table(loaded), counter.Name))
		}
	}
	return statements
}

func (r refresh) refilled(table connector.TableName) bool {
	return slices.ContainsFunc(r.refills, func(load connector.Load) bool { return load.Existing.Name == table })
}

// lifted returns the foreign keys that are dropped for the refill and then added again: those from other
// tables, into which a delete must never cascade, and those whose check for each row would take quadratic time.
func (r refresh) lifted() (keys []connector.Dependent) {
	for _, load := range r.refills {
		for _, key := range load.Dependents(connector.ForeignKey) {
			slow := slices.Contains(load.Existing.Dependents, connector.Dependent{Kind: unindexedKey, Name: key.Name, Table: key.Table})
			if key.Definition != "" && (slow || !r.refilled(key.Table)) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (r refresh) check() error {
	for _, load := range r.refills {
		for _, key := range load.Dependents(connector.ForeignKey) {
			if key.Definition == "" && !r.refilled(key.Table) {
				return fault.Refuse("the foreign key %q of %q points to %q, and cannot be set aside and checked again", key.Name, key.Table.String(), load.Target.String()).
					Fix("Copy both tables in one run, or validate the key and load as a user who owns both.")
			}
		}
		if err := checkViews(load); err != nil {
			return err
		}
	}
	return nil
}

func checkViews(load connector.Load) error {
	for _, change := range load.Changes {
		if change.Was == nil || change.Was.Type.Native == change.Column.Type.Native {
			continue
		}
		for _, view := range load.Dependents(connector.View, connector.MaterializedView, rule) {
			var used []string
			if json.Unmarshal([]byte(view.Definition), &used) == nil && slices.Contains(used, change.Column.Name) {
				return fault.Refuse("the column %q must become %s, which PostgreSQL forbids while the %s %s uses it",
					change.Column.Name, change.Column.Type.Native, view.Kind, view.Name).Fix("Drop the %s, run again, and create it anew.", view.Kind)
			}
		}
	}
	return nil
}
