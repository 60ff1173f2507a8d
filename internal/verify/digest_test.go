package verify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const null = "<null>"

func logical(t testing.TB, name string) types.Type {
	t.Helper()
	parsed, err := types.ParseLogical(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.OrNull(true)
}

// vectorOf marks what the type does not hold, as a source would.
func vectorOf(t types.Type, texts ...string) *vector.Vector {
	v, parse := vector.New(t), vector.NewParser(t)
	for _, text := range texts {
		if text == null {
			v.AppendNull()
		} else if parse(v, []byte(text)) != vector.Fits {
			v.AppendMark(text)
		}
	}
	return v
}

// The step claims that the source has four digits after the point, so its cast divides every value by 100.
func TestAWrongCastDoesNotCancelOut(t *testing.T) {
	from, to := logical(t, "decimal(18,2)"), logical(t, "decimal(38,4)")
	d := plan.Decide(plan.Pair{Dialect: fixedDialect{to: to}}, connector.Column{Name: "total", Type: from}, plan.Rule{})
	d.Steps[0].From.Scale = 4
	read := vectorOf(from, "19.99")
	loaded, _ := d.Steps[0].NewCast().Apply(read, nil)

	columns, _ := pairColumns(&plan.Table{Decisions: []plan.Decision{d}}, connector.Columns{d.Target})
	digestOf := func(s side, v *vector.Vector) uint64 {
		_, rows := newDigester(columns, nil, s, connector.Columns{columns[0].ends[s].read}).digestRows(&vector.Batch{Rows: 1, Columns: []*vector.Vector{v}})
		return rows[0]
	}
	if expected := digestOf(source, read); expected == digestOf(target, loaded) || expected != digestOf(target, vectorOf(to, "19.99")) {
		t.Errorf("19.99 was loaded as %s, and that went unseen", vector.NewFormatter(to)(nil, loaded, 0))
	}
}

type fixedDialect struct {
	connector.SinkDialect
	to types.Type
}

func (d fixedDialect) Land(types.Type, bool) (types.Type, error) { return d.to, nil }

// mixedLane returns the first look's lane, and a batch of many kinds of column.
func mixedLane(t testing.TB, rows int) (tallyLane, *vector.Batch) {
	var columns []column
	var read connector.Columns
	batch := &vector.Batch{Rows: rows}
	for _, c := range [][3]string{
		{"bigint", "bigint", "1234567"}, {"decimal(12,2)", "decimal(18,4)", "19.90"}, {"decimal(38,10)", "decimal", "123456789012345.5"},
		{"decimal", "string", "1.50"}, {"double", "double", "0.1"}, {"decimal(9,2)", "double", "0.10"}, {"boolean", "tinyint", "true"},
		{"date", "date", "1955-05-05"}, {"timestamp(6)", "timestamp(6)", "2024-03-10 02:30:00"}, {"string", "time(6)", "10:00:00"},
		{"string", "uuid", "01020304-0506-0708-090a-0b0c0d0e0f10"}, {"string", "string", "some ordinary text"}, {"string", "string", null},
		{"json", "json", `{"b": [1, 2.5], "a": "\u00e9"}`},
	} {
		from := connector.Column{Name: fmt.Sprint(len(read)), Type: logical(t, c[0])}
		read = append(read, from)
		columns = append(columns, column{meaning: digest.MeaningOf([]types.Type{from.Type, logical(t, c[1])}), ends: [2]end{{read: from}}})
		batch.Columns = append(batch.Columns, vectorOf(from.Type, strings.Split(strings.Repeat("|"+c[2], rows), "|")[1:]...))
	}
	return tallyLane{newDigester(columns, []int{0}, source, read), settled, new(tally), nil}, batch
}

func TestDigestsAllocateNothing(t *testing.T) {
	lane, batch := mixedLane(t, 500)
	if allocations := testing.AllocsPerRun(3, func() { _ = lane.Consume(batch) }); allocations > 0 {
		t.Errorf("a batch takes %v allocations", allocations)
	}
}

func BenchmarkDigest(b *testing.B) {
	lane, batch := mixedLane(b, 8192)
	for b.Loop() {
		_ = lane.Consume(batch)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Rows*len(batch.Columns)), "ns/value")
}
