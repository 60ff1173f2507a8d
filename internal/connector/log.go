package connector

// A log is a system, such as a topic, whose rows are only ever added to. A later row of a key stands for its new version.

// The columns in which a log that is read as changes tells of its records. They are staged, and reach no target.
const (
	// Sequence is a bigint that is higher in each later record of a key.
	Sequence = OwnPrefix + "sequence"
	// Deletion is an integer that is 1 where a row means a delete, and otherwise 0.
	Deletion = OwnPrefix + "is_deleted"
)

// Changes says how a log is read.
type Changes struct {
	// Keyed asks for Sequence, and for Deletion where Deletes is MarkDeletes.
	Keyed bool
	// Key names the columns that a record with no value gets from its own key.
	Key     []string
	Deletes DeleteUse
	// Latest asks for only the last record of each key, and for none if that is a delete.
	Latest bool
}

// DeleteUse is what becomes of a record that means a delete.
type DeleteUse uint8

const (
	StopAtDeletes DeleteUse = iota
	SkipDeletes
	MarkDeletes
)

// Create makes Load.Target, with no rows, in a sink that is a log.
type Create struct{ Load Load }

// Send adds to a log those of Load.Staging's rows that it has not been sent before.
type Send struct{ Load Load }

func (Create) isOp() {}
func (Send) isOp()   {}

// Sending is what a log must know of a load while it is staged.
type Sending struct {
	// Keyed is set where a row is a version of Load.Key, and not one more row.
	Keyed bool
	// Repeats is set where a key may be there twice. The row that is highest in Newest then counts, if that is not empty.
	Repeats bool
	Newest  string
	// Fields names the columns that are sent. Any other is Sequence or Deletion.
	Fields []string
	// SkipsDeletes leaves the rows that mean a delete out.
	SkipsDeletes bool
	// Whole is set where the load may hold any row that was ever sent.
	Whole bool
	// Again selects the rows that the next load may hold too. It is nil for none, a Compare by AtLeast that NULL passes too, or And{} for all.
	Again Condition
}
