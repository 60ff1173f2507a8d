package state

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	quarantineKind connector.RecordKind = "quarantine"
	// pieceSize keeps a record within every sink's limit on a statement, however large a row is.
	pieceSize = 96 << 10
)

// Quarantined is a source row that was set aside whole.
type Quarantined struct {
	RunID  string    `json:"run_id"`
	At     time.Time `json:"at"`
	Column string    `json:"column"`
	Row    string    `json:"row"`
	Reason string    `json:"reason"`
	Values []Value   `json:"values"`
	// Record is set in place of Column and Values for a row that could not be cut into fields.
	Record *Record `json:"record,omitempty"`
	// Transforms is the digest of those that made Values.
	Transforms string `json:"transforms,omitempty"`
	// Selection is a digest of what was read, where a load replaces all of that.
	Selection string `json:"selection,omitempty"`
	// Superseded is set once the same has been read without the row, which may therefore have been changed or deleted.
	Superseded bool `json:"superseded,omitempty"`
}

// Record is a malformed record, as its file has it.
type Record struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Value is one column of a row: its canonical text, or its bytes where they are not text, or neither for NULL.
type Value struct {
	Column string  `json:"column"`
	Text   *string `json:"text,omitempty"`
	Bytes  []byte  `json:"base64,omitempty"`
	// Native is set where Bytes are in the source system's own encoding.
	Native bool `json:"native,omitempty"`
	// Failed is set where a transform gave no value.
	Failed bool `json:"failed,omitempty"`
}

// Data returns the value's text or bytes, and false for NULL.
func (v Value) Data() ([]byte, bool) {
	if v.Text != nil {
		return []byte(*v.Text), true
	}
	return v.Bytes, v.Bytes != nil
}

// Size returns about how many bytes the row takes.
func (q Quarantined) Size() (size int) {
	const perValue = 24
	if q.Record != nil {
		return len(q.Record.File) + len(q.Record.Text) + len(q.Reason)
	}
	for _, value := range q.Values {
		data, _ := value.Data()
		size += len(value.Column) + len(data) + perValue
	}
	return size
}

// Digest is the same for rows with the same values.
func (q Quarantined) Digest() string {
	if q.Record != nil {
		return Digest(q.Record.Text)
	}
	texts := make([]string, len(q.Values))
	for i, value := range q.Values {
		data, set := value.Data()
		texts[i] = fmt.Sprintf("%q %t %q", value.Column, set, data)
	}
	return Digest(texts...)
}

// PutQuarantine returns a name for a new set of rows, and the operations that store it.
// The set is in force once a Publish names it, so it is never seen in part. At must be later than that of the set before.
func PutQuarantine(table connector.TableName, at time.Time, rows []Quarantined) (name string, ops []connector.Op) {
	name = timeKey(at)
	text, err := json.Marshal(rows)
	if err != nil {
		panic(err) // the rows hold only plain data
	}
	for piece := range slices.Chunk(text, pieceSize) {
		ops = append(ops, put(table, quarantineKind, fmt.Sprintf("%s-%06d", name, len(ops)), piece))
	}
	return name, ops
}

// TrimQuarantine returns the operation that removes the sets before the named one, or all of them if name is empty.
func TrimQuarantine(table connector.TableName, name string) connector.Op {
	return connector.Remove{Table: table, Kind: quarantineKind, Before: name}
}

// LoadQuarantine returns the rows that stand aside after a publish, which may be nil.
func LoadQuarantine(ctx context.Context, sink connector.Sink, table connector.TableName, last *Publish) ([]Quarantined, error) {
	if last == nil || last.Quarantine == "" {
		return nil, nil
	}
	records, err := sink.Records(ctx, table, quarantineKind)
	if err != nil {
		return nil, fmt.Errorf("read the quarantine: %w", err)
	}
	records = slices.DeleteFunc(records, func(r connector.Record) bool { return !strings.HasPrefix(r.Key, last.Quarantine+"-") })
	pieces, err := decode[[]byte](table, records)
	if err != nil {
		return nil, err
	}
	var rows []Quarantined
	if json.Unmarshal(bytes.Join(pieces, nil), &rows) != nil {
		return nil, fault.Fail("the quarantine of %s in %s is damaged", table, connector.StateTable).
			Fix("Restore it from a backup, or give it up with intact quarantine clear.")
	}
	return rows, nil
}
