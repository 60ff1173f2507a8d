package state

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
)

// stored is a sink that has the records of a file, each as kind|key|body.
type stored struct {
	connector.Sink
	lines string
}

func (s stored) Records(_ context.Context, _ connector.TableName, kind connector.RecordKind) (records []connector.Record, _ error) {
	for line := range strings.Lines(s.lines) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 3); fields[0] == string(kind) {
			records = append(records, connector.Record{Kind: kind, Key: fields[1], Body: fields[2]})
		}
	}
	return records, nil
}

// Users have records like these, so the file never changes. Another format gets a file of its own.
func TestFormat1OpensWhole(t *testing.T) {
	lines, err := os.ReadFile("testdata/format1.txt")
	must := func() {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	must()
	sink, table := stored{lines: string(lines)}, connector.TableName{}
	target, err := Load(t.Context(), sink, table)
	must()
	runs, err := History(t.Context(), sink, table)
	must()
	rows, err := LoadQuarantine(t.Context(), sink, table, target.Published)
	must()

	_, ops := PutQuarantine(table, target.Published.At, rows)
	var again strings.Builder
	for _, op := range append(ops, runs[0].Put(table), target.Put(table)) {
		r := op.(connector.Put).Record
		again.WriteString(string(r.Kind) + "|" + r.Key + "|" + r.Body + "\n")
	}
	if again.String() != sink.lines {
		t.Errorf("stored again, they are\n%swhere they were\n%s", &again, lines)
	}
}
