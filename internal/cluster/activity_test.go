package cluster

import (
	"slices"
	"testing"

	"github.com/intact-el/intact/internal/engine"
)

func TestBatchesHoldEveryTableOnceAndStayFew(t *testing.T) {
	for _, test := range []struct {
		tables, most int
		bytes        int64
		want         int
	}{{3, mostBatches, 1 << 30, 3}, {10, mostBatches, 0, 1}, {3, 1, 1 << 30, 1}, {mostTables, mostBatches, 1 << 30, mostBatches}} {
		var tables []*engine.Table
		var groups []engine.Group
		var all []int
		for i := range test.tables {
			tables, all = append(tables, &engine.Table{}), append(all, i)
			groups = append(groups, engine.Group{Tables: tables[i : i+1], Bytes: test.bytes})
		}
		got := batches(tables, groups, test.most)
		if len(got) != test.want || !slices.Equal(slices.Sorted(slices.Values(slices.Concat(got...))), all) {
			t.Errorf("%+v: got %d batches", test, len(got))
		}
	}
}
