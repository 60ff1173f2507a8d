package connector

import (
	"context"
	"encoding/json/v2"
	"path"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/fault"
)

// CursorSource is a source that can be read by ranges of a column.
type CursorSource interface {
	Source
	// Where returns a condition, which has no Among, as text for Selection.Where. It does no I/O.
	Where(condition Condition) string
	// Nth returns, as canonical text, the value that follows skip others in the source's
	// own order of a column, or "" if there is none. NULL is no value.
	// A row version is spelt as 0x and 16 digits, here and in conditions.
	Nth(ctx context.Context, selection Selection, column Column, skip int64, descending bool) (string, error)
	// Activity reports the transactions that are open at the time of the call, or later.
	Activity(ctx context.Context) (Activity, error)
}

// Activity tells how late a row that has already been stamped can still be committed.
type Activity struct {
	// Now is the source's clock, no earlier than the call.
	Now time.Time
	// Oldest is no later than the start of any open transaction that may yet write. It is zero if there is none.
	Oldest time.Time
	// Hidden says why open transactions cannot be seen, as on a replica or without a grant. Now is still set.
	Hidden string
}

// Positioned is a Snapshot of a source that keeps its own place, such as the files that have been taken.
type Positioned interface {
	// Position follows the last Read. It covers Selection.After too, and is stored with the publish.
	// Summary says the same in a few words, for people.
	Position() (position, summary string)
}

// Repeatable is a Snapshot in which a part can be read again after its connection failed.
type Repeatable interface {
	// Repeats reports whether another Read of the part would give the same rows in the same order.
	Repeats(part int) bool
}

// MarshalPosition returns a position in a format, such as "kafka/1".
func MarshalPosition[T any](format string, position T) string {
	body, err := json.Marshal(position, json.Deterministic(true))
	if err != nil {
		panic(err) // it holds only plain data
	}
	return format + ":" + string(body)
}

// ParsePosition reads what MarshalPosition returned. The empty text is the zero position.
func ParsePosition[T any](format, text string) (position T, err error) {
	const startOver = "To forget what has been loaded, run intact state reset."
	stated, body, _ := strings.Cut(text, ":")
	switch {
	case text == "":
	case path.Dir(stated) != path.Dir(format):
		err = fault.Refuse("the target's state is the place of another kind of source").Fix("Load another table with --into. " + startOver)
	case stated != format:
		err = fault.Fail("the source's place was stored by a newer intact, in format %s", stated).Fix("Upgrade intact.")
	case json.Unmarshal([]byte(body), &position) != nil:
		err = fault.Fail("the source's place in %s is damaged", StateTable).Fix("Restore it from a backup. " + startOver)
	}
	return position, err
}
