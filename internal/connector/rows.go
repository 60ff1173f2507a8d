package connector

// Rows is some rows of a table in a sink.
type Rows struct {
	Table TableName
	// Latest, if set, first keeps one row of each key.
	Latest *Latest
	// Where is nil for every row.
	Where Condition
}

// Latest keeps, of the rows that share a key, one with the highest cursor. NULL is the lowest.
type Latest struct {
	Key Columns
	// Cursor is nil where any row of a key will do.
	Cursor *Column
	// Columns are all of the table's.
	Columns Columns
}

// Condition is one of the closed set of tests on a row. It is true or false: never NULL.
type Condition interface{ isCondition() }

// And holds if all its conditions do. Nil ones are skipped.
type And []Condition

// Or holds if any of its conditions does.
type Or []Condition

// Not holds where its condition does not, as for a comparison with NULL.
type Not struct{ Condition Condition }

// SQL is a condition that a user wrote, in the system's own SQL, with column names unqualified.
type SQL string

// IsNull holds where a column is NULL.
type IsNull struct{ Column Column }

// Unstamped holds where a cursor has no value that says when its row was written: NULL, or a zero date.
type Unstamped struct{ Column Column }

// Compare sets a column against a value, given as the canonical text of the column's type.
type Compare struct {
	Column   Column
	Operator Operator
	Value    string
}

// Operator is a comparison, as SQL spells it.
type Operator string

const (
	// Equal holds for the very same text, whatever the collation.
	Equal   Operator = "="
	Less    Operator = "<"
	Greater Operator = ">"
	AtMost  Operator = "<="
	AtLeast Operator = ">="
)

// Among holds for a row that has a partner in another table, whose columns have the same names.
type Among struct {
	Rows Rows
	// Key columns are equal as an index has it. NULL equals NULL where the type is nullable.
	Key Columns
	// Same columns hold exactly the same values, whatever their collation: NULL equals NULL, and NaN equals NaN.
	Same Columns
}

func (And) isCondition()       {}
func (Or) isCondition()        {}
func (Not) isCondition()       {}
func (SQL) isCondition()       {}
func (IsNull) isCondition()    {}
func (Unstamped) isCondition() {}
func (Compare) isCondition()   {}
func (Among) isCondition()     {}

// And returns the rows that also meet a condition.
func (r Rows) And(condition Condition) Rows {
	if r.Where != nil {
		condition = And{r.Where, condition}
	}
	r.Where = condition
	return r
}
