package connector

import (
	"context"
	"slices"
)

// RowSink is a sink that can change some of a table's rows, which every strategy but full_refresh needs.
//
// Its row operations change Load.Target, which exists and has had its Changes made, and write
// Load.Columns. They fail rather than cascade into other tables or alter a value. Where the sink has
// no transactions, each statement that Render gives for them must also work through Exec, must be
// complete when it returns, and must never overlap with the same statement of a run that was killed.
type RowSink interface {
	SQLSink
	// Ask returns rows of text for people to read, unless the question says otherwise. It changes nothing.
	Ask(ctx context.Context, question Question) ([][]string, error)
}

// Alter makes Load.Changes in a target that has rows, and keeps every value. Beside widenings,
// a boolean may become an integer, a date a timestamp, and an integer or a date its canonical text.
type Alter struct{ Load Load }

// FixedChanges returns the changes that Alter cannot make.
func (l Load) FixedChanges() []Change {
	return slices.DeleteFunc(slices.Clone(l.Changes), func(c Change) bool { return c.Was == nil || !slices.Contains(l.Existing.Fixed, c.Was.Name) })
}

// Clone makes Load.Staging a copy of the target, rows and all, with Changes made, ready for a Refresh.
// Only a sink without transactions needs it.
type Clone struct{ Load Load }

// Insert adds rows.
type Insert struct {
	Load Load
	Rows Rows
}

// TopUp adds the rows that the target lacks: of n identical rows, n less as many as it has.
type TopUp struct {
	Load Load
	Rows Rows
	// Same are the columns that make rows identical, as in Among.
	Same Columns
	// Near, if set, is one of them by which the target's rows are best looked up.
	Near *Column
}

// Upsert adds the rows whose keys the target lacks, and overwrites those that differ. A row that is
// the same in Compared is not written. Rows has each key once. Columns that are not loaded keep their values.
type Upsert struct {
	Load          Load
	Rows          Rows
	Key, Compared Columns
	// OnlyNewer, if set, overwrites a row only with one that is higher in this column.
	OnlyNewer *Column
	// OrTied lets a row that is as high in OnlyNewer overwrite too.
	OrTied bool
}

// Delete removes rows.
type Delete struct {
	Load  Load
	Where Condition
}

// Update gives rows constant values.
type Update struct {
	Load  Load
	Where Condition
	Set   []Assignment
}

// Assignment is a column's new value, as canonical text.
type Assignment struct {
	Column Column
	Value  string
}

// ReplacePartitions puts partitions of Load.Staging, which is laid out as for a Refresh, in place of the target's.
type ReplacePartitions struct {
	Load Load
	// IDs are the answer to Partitions.
	IDs []string
}

func (Alter) isOp()             {}
func (Clone) isOp()             {}
func (Insert) isOp()            {}
func (TopUp) isOp()             {}
func (Upsert) isOp()            {}
func (Delete) isOp()            {}
func (Update) isOp()            {}
func (ReplacePartitions) isOp() {}

// Question is one of the closed set of things that a run asks of a sink's tables.
type Question interface{ isQuestion() }

// AnyRow asks for some columns of one of the rows, if there is one.
type AnyRow struct {
	Rows    Rows
	Columns Columns
}

// Repeated asks for one key that several rows have. Keys with a NULL are equal too.
type Repeated struct {
	Rows Rows
	Key  Columns
	// Exactly is set where values that a collation takes to be equal are still different.
	Exactly bool
}

// Tied asks for one key for which Latest would have to choose between rows that differ.
type Tied struct {
	Table  TableName
	Latest Latest
}

// Greatest asks for a column's highest value, as text that a vector.Parser of its type reads. With no value there is no row.
type Greatest struct {
	Table  TableName
	Column Column
}

// Partitions asks for the ids of the partitions that have rows, one a row. It is asked only where Target.Partitioned is set.
type Partitions struct{ Table TableName }

// Custom asks for the first two rows of a user's query, in which {staging} stands for a table. It runs read-only.
type Custom struct {
	SQL     string
	Staging TableName
}

func (AnyRow) isQuestion()     {}
func (Repeated) isQuestion()   {}
func (Tied) isQuestion()       {}
func (Greatest) isQuestion()   {}
func (Partitions) isQuestion() {}
func (Custom) isQuestion()     {}

// RowsChangedBy returns the load of an Insert, TopUp, Upsert, Delete or Update.
func RowsChangedBy(op Op) (Load, bool) {
	switch op := op.(type) {
	case Insert:
		return op.Load, true
	case TopUp:
		return op.Load, true
	case Upsert:
		return op.Load, true
	case Delete:
		return op.Load, true
	case Update:
		return op.Load, true
	}
	return Load{}, false
}
