package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/report"
)

// mostWaiting bounds the unmatched rows that are kept for a key that is far from unique.
const mostWaiting = 256

// matcher takes suspects in order. Equal rows of the two sides cancel out. Of what is left
// with one key, a row of each side is a changed row, and the rest is missing or extra.
type matcher struct {
	*comparison
	// at is the rank of the current rows; surplus is how many more of them the source has.
	at      rank
	surplus int64
	sample  [2]suspect
	// waiting holds the current key's unmatched rows, which are all of one side.
	waiting []unmatched
	// hasKey says which sides have the current key at all.
	hasKey [2]bool
	// shown counts the rows that have become examples.
	shown map[report.DifferenceKind]int
}

type unmatched struct {
	row    suspect
	copies int64
}

func (m *matcher) take(at rank, row suspect) {
	if at != m.at {
		m.endRow()
	}
	if at.key != m.at.key {
		m.endKey()
	}
	m.at, m.sample[row.side()] = at, append(m.sample[row.side()][:0], row...)
	m.hasKey[row.side()] = true
	if row.side() == source {
		m.surplus++
	} else {
		m.surplus--
	}
}

func (m *matcher) finish() {
	m.endRow()
	m.endKey()
	slices.SortStableFunc(m.result.Examples, func(a, b report.Difference) int {
		// Among numbers, the shorter is the smaller.
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key))
	})
}

func (m *matcher) endRow() {
	next := unmatched{m.sample[source], m.surplus}
	if m.surplus < 0 {
		next = unmatched{m.sample[target], -m.surplus}
	}
	m.surplus = 0
	for next.copies > 0 && len(m.waiting) > 0 {
		other := &m.waiting[len(m.waiting)-1]
		if other.row.side() == next.row.side() {
			break
		}
		var pair [2]suspect
		pair[next.row.side()], pair[other.row.side()] = next.row, other.row
		copies := min(next.copies, other.copies)
		m.changed(pair, copies)
		if next.copies, other.copies = next.copies-copies, other.copies-copies; other.copies == 0 {
			m.waiting = m.waiting[:len(m.waiting)-1]
		}
	}
	switch n := len(m.waiting); {
	case next.copies == 0:
	case n == mostWaiting:
		m.alone(next)
	default:
		m.waiting = slices.Grow(m.waiting, 1)[:n+1]
		m.waiting[n] = unmatched{append(m.waiting[n].row[:0], next.row...), next.copies}
	}
}

func (m *matcher) endKey() {
	for _, left := range m.waiting {
		m.alone(left)
	}
	m.waiting, m.hasKey = m.waiting[:0], [2]bool{}
}

func (m *matcher) alone(left unmatched) {
	count := func(total *int64, kind report.DifferenceKind) {
		*total += left.copies
		if values := m.example(kind, left.row); values != nil {
			m.result.Examples = append(m.result.Examples, report.Difference{Kind: kind, Key: m.showKey(values)})
		}
	}
	switch row := left.row; {
	case row.side() == target && m.claim.Retains && !m.hasKey[source]:
		m.result.Retained += left.copies
	case row.side() == target:
		count(&m.result.Extra, report.ExtraRow)
	case row.standing() == leaving:
	case m.standsAside(row):
		m.result.Quarantined += left.copies
	case m.claim.Supersedes && m.hasKey[target]:
		m.result.Superseded += left.copies
	case row.standing() == pending:
		m.result.Pending += left.copies
	default:
		count(&m.result.Missing, report.MissingRow)
	}
}

func (m *matcher) standsAside(row suspect) bool {
	for i := 0; m.quarantines && i < len(m.columns); i++ {
		if row.cell(i) == digest.Unfit {
			return true
		}
	}
	return false
}

func (m *matcher) changed(pair [2]suspect, copies int64) {
	// A target's row with the source's own cursor is no older version, so no watermark excuses it.
	isOlder := m.cursor < 0 || pair[source].cell(m.cursor) != pair[target].cell(m.cursor)
	switch {
	case m.keepsRows && m.standsAside(pair[source]):
		m.result.Quarantined += copies
		return
	case pair[source].standing() != settled && isOlder:
		m.result.Pending += copies
		return
	}
	m.result.Changed += copies
	var from, to []string
	if from = m.example(report.ChangedRow, pair[source]); from != nil {
		to = pair[target].values(len(m.columns))
	}
	for i, c := range m.columns {
		if pair[source].cell(i) == pair[target].cell(i) {
			continue
		}
		m.result.ChangedByColumn[c.name] += copies
		if from == nil {
			continue
		}
		if from[i] == to[i] {
			to[i] += ", which differs past what is shown"
		}
		m.result.Examples = append(m.result.Examples, report.Difference{Kind: report.ChangedRow, Key: m.showKey(from), Column: c.name, Source: from[i], Target: to[i]})
	}
}

// example returns a row's values if it is to be an example.
func (m *matcher) example(kind report.DifferenceKind, row suspect) []string {
	if m.shown[kind] >= m.Examples {
		return nil
	}
	values := row.values(len(m.columns))
	if values != nil {
		m.shown[kind]++
	}
	return values
}

func (m *matcher) showKey(values []string) string {
	var parts []string
	for i, c := range m.columns {
		if m.key == nil || slices.Contains(m.key, i) {
			parts = append(parts, c.name+" = "+values[i])
		}
	}
	return strings.Join(parts, ", ")
}
