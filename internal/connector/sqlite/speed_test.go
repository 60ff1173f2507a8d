package sqlite

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

// orders returns a sink, and a batch of mixed types to write to it.
func orders(t testing.TB) (path string, s connector.Sink, load connector.Load, batch *vector.Batch) {
	path = filepath.Join(t.TempDir(), "a.db")
	s = newSink(t, path)
	load = loadOf(t, s, "t", columns("id INTEGER", "paid BOOLEAN", "total DECIMAL_TEXT(12,2)", "price NUMERIC(10,2)", "weight REAL",
		"email TEXT", "note TEXT", "day DATE", "at DATETIME(6)", "token UUID")...)
	row := []string{"1234567", "true", "1234.56", "1.98", "0.125", "someone@example.com", "leave the parcel with the neighbours",
		"2024-02-29", "2024-02-29 12:34:56.789012", "01020304-0506-0708-090a-0b0c0d0e0f10"}
	return path, s, load, batchOf(load.Columns, slices.Repeat([][]string{row}, 2000)...)
}

func TestAllocationsDoNotGrowWithRows(t *testing.T) {
	path, s, load, batch := orders(t)
	ok(t, stage(t, s, load, func(write func(*vector.Batch) error) error {
		if allocations := testing.AllocsPerRun(4, func() { ok(t, write(batch)) }); allocations > 20 {
			t.Errorf("writing a batch took %v allocations", allocations)
		}
		return nil
	}))
	ok(t, publish(t, s, load))
	from := newSource(t, path)
	read := readOf(t, from, connector.Selection{Table: load.Target})
	discard := func(*vector.Batch) error { return nil }
	if allocations := testing.AllocsPerRun(1, func() { ok(t, readParts(t, from, read, discard)) }); allocations > 1000 {
		t.Errorf("reading %d rows took %v allocations", read.Table.Rows, allocations)
	}
}

func BenchmarkWrite(b *testing.B) {
	_, s, load, batch := orders(b)
	ok(b, stage(b, s, load, func(write func(*vector.Batch) error) error {
		for b.Loop() {
			ok(b, write(batch))
		}
		return nil
	}))
	b.ReportMetric(float64(b.N*batch.Rows)/b.Elapsed().Seconds(), "rows/s")
}

func BenchmarkRead(b *testing.B) {
	path, s, load, batch := orders(b)
	ok(b, stage(b, s, load, func(write func(*vector.Batch) error) error { return write(batch) }))
	ok(b, s.Close())
	from := newSource(b, path)
	read := readOf(b, from, connector.Selection{Table: load.Staging})
	for b.Loop() {
		ok(b, readParts(b, from, read, func(*vector.Batch) error { return nil }))
	}
	b.ReportMetric(float64(b.N*batch.Rows)/b.Elapsed().Seconds(), "rows/s")
}
