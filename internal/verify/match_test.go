package verify

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/intact-el/intact/internal/report"
)

func TestSorterSpillsMergesAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, random := sorter{limit: 400}, rand.New(rand.NewPCG(3, 4))
	defer s.close()
	const entries = 12_000
	for range entries {
		at := rank{random.Uint64N(50), random.Uint64()}
		if err := s.add(at, binary.LittleEndian.AppendUint64(nil, at.row)); err != nil {
			t.Fatal(err)
		}
	}
	var last rank
	seen := 0
	err := s.each(func(at rank, body []byte) error {
		if at.compare(last) < 0 || binary.LittleEndian.Uint64(body) != at.row {
			t.Fatalf("%v with the body %x follows %v", at, body, last)
		}
		last, seen = at, seen+1
		return nil
	})
	files, _ := os.ReadDir(dir)
	if err != nil || seen != entries || len(s.runs) != 3 || len(files) > 0 {
		t.Errorf("%d entries from %d levels, %d files left, error %v", seen, len(s.runs), len(files), err)
	}
}

func TestMatcherCountsAsMultisetsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		const keys, values = 5, 4
		s := sorter{limit: 1 << 20}
		var surplus [keys][values]int64
		for range random.IntN(40) {
			key, value, from := random.IntN(keys), random.IntN(values), random.IntN(2)
			surplus[key][value] += int64(1 - 2*from)
			_ = s.add(rank{uint64(key), uint64(value)}, binary.LittleEndian.AppendUint64([]byte{byte(from), 0}, uint64(value)))
		}
		var want [3]int64
		for _, ofKey := range surplus {
			var missing, extra int64
			for _, n := range ofKey {
				missing, extra = missing+max(n, 0), extra+max(-n, 0)
			}
			changed := min(missing, extra)
			want = [3]int64{want[0] + missing - changed, want[1] + extra - changed, want[2] + changed}
		}
		result := report.Comparison{ChangedByColumn: map[string]int64{}}
		m := matcher{comparison: &comparison{verifier: new(verifier), cursor: -1, columns: []column{{name: "v"}}, result: &result}}
		_ = s.each(func(at rank, body []byte) error { m.take(at, body); return nil })
		m.finish()
		if got := [3]int64{result.Missing, result.Extra, result.Changed}; got != want || result.ChangedByColumn["v"] != want[2] {
			t.Fatalf("surplus %v: got %v and %v, want %v", surplus, got, result.ChangedByColumn, want)
		}
	}
}
