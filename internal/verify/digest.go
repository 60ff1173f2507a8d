package verify

import (
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/vector"
)

// side is the source or the target.
type side uint8

const (
	source side = iota
	target
)

// digester turns the batches of one reader into digests, a column at a time. It is not safe for concurrent use.
type digester struct {
	columns []columnDigester
	// key is every column where the table has none.
	key               []int
	keys, rows, cells []uint64
}

type columnDigester struct {
	end
	input  int
	hasher digest.Hasher
	casts  []*vector.Cast

	// These are of the last batch. IsUnfit is empty unless some row is.
	values  *vector.Vector
	unfit   []vector.Unfit
	isUnfit []bool
	// lost counts declared losses.
	lost int64
}

func newDigester(columns []column, key []int, s side, read connector.Columns) *digester {
	d := &digester{key: key}
	for i, c := range columns {
		e := c.ends[s]
		casts := make([]*vector.Cast, len(e.steps))
		for i, step := range e.steps {
			casts[i] = step.NewCast()
		}
		d.columns = append(d.columns, columnDigester{end: e, input: read.Index(e.read.Name), hasher: c.meaning(e.compared()), casts: casts})
		if len(key) == 0 {
			d.key = append(d.key, i)
		}
	}
	return d
}

// digestKeys returns the digest of each row's key.
func (d *digester) digestKeys(batch *vector.Batch) []uint64 {
	d.keys = digest.Seeded(d.keys, batch.Rows)
	d.cells = digest.Resized(d.cells, batch.Rows)
	for _, i := range d.key {
		d.columns[i].digest(d.cells, batch)
		digest.FoldAll(d.keys, d.cells)
	}
	return d.keys
}

// digestRows returns the digest of each row's key, and that of the whole row.
func (d *digester) digestRows(batch *vector.Batch) (keys, rows []uint64) {
	d.rows = append(d.rows[:0], d.digestKeys(batch)...)
	for i := range d.columns {
		if !slices.Contains(d.key, i) {
			d.columns[i].digest(d.cells, batch)
			digest.FoldAll(d.rows, d.cells)
		}
	}
	return d.keys, d.rows
}

func (c *columnDigester) digest(cells []uint64, batch *vector.Batch) {
	values := batch.Columns[c.input]
	c.values, c.unfit = values, c.unfit[:0]
	for i, cast := range c.casts {
		if values, c.unfit = cast.Apply(values, c.unfit); i < c.encoded {
			c.values = values
		}
	}
	c.hasher.Column(cells, c.values)
	if c.isUnfit = c.isUnfit[:0]; len(c.unfit) == 0 {
		return
	}
	c.isUnfit = append(c.isUnfit, make([]bool, len(cells))...)
	expected := digest.Unfit
	if c.nullsUnfit {
		expected = digest.Null
	}
	for _, unfit := range c.unfit {
		if !c.isUnfit[unfit.Row] && (c.setsAside || !unfit.Why.IsNull()) {
			c.isUnfit[unfit.Row], cells[unfit.Row] = true, expected
			c.lost++
		}
	}
}

// show returns a value of the batch that was digested last, as it is expected in the target.
func (c *columnDigester) show(batch *vector.Batch, row int) string {
	if len(c.isUnfit) == 0 || !c.isUnfit[row] {
		return vector.Show(c.compared(), c.values, row)
	}
	read := vector.Show(c.read.Type, batch.Columns[c.input], row)
	if c.nullsUnfit {
		return "NULL, the declared loss of " + read
	}
	return read + ", which does not fit"
}
