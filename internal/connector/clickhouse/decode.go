package clickhouse

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// decoder reads one column of a result. Its expression has the server send the vector's own layout.
type decoder struct {
	expression string
	// sent is the expression's type, and accepted its spelling in the last block.
	sent     types.Type
	accepted string
	// amend, if set, corrects or marks the values from a row on.
	amend func(v *vector.Vector, first int)
	nulls []byte
}

func newDecoder(column connector.Column) (*decoder, error) {
	t, name := column.Type, syntax.Name(column.Name)
	bare, _ := core(t.Native)
	expression, sent := conversion(t, bare, name)
	sent = withNullability(sent, t.Nullable && t.Kind != types.Opaque)
	if strings.Contains(t.Native, "LowCardinality(") || t.Vendor != nil {
		expression = "CAST(" + expression + " AS " + sent + ")"
	}
	d := &decoder{expression: expression, amend: amendment(t)}
	var err error
	d.sent, err = catalog.Parse(sent)
	return d, err
}

// conversion returns the expression that selects a column, and its type without Nullable.
func conversion(t types.Type, bare, column string) (expression, sent string) {
	call := func(function string) string { return function + "(" + column + ")" }
	tagged := func(typeFunction string) string {
		return fmt.Sprintf(`if(isNull(%s), NULL, concat('{"type":', toJSONString(toString(%s)), ',"value":', %s, '}'))`,
			column, call(typeFunction), call("toJSONString"))
	}
	if t.Kind == types.Opaque {
		return "formatRowNoNewline('RowBinary', " + call("tuple") + ")", "String"
	}
	switch family(bare) {
	case "Date":
		return call("toInt32"), "Int32"
	case "DateTime", "Time":
		return call("toInt64"), "Int64"
	case "BFloat16":
		return call("toFloat32"), "Float32"
	case "String", "FixedString":
		return column, bare
	case "Variant", "Geometry":
		return tagged("variantType"), "String"
	case "Dynamic":
		return tagged("dynamicType"), "String"
	case "AggregateFunction":
		return "lower(" + call("hex") + ")", "String"
	case "Nothing":
		return "NULL", "String"
	}
	switch t.Kind {
	case types.JSON:
		return call("toJSONString"), "String"
	case types.Text:
		return call("toString"), "String"
	}
	return column, bare
}

func amendment(t types.Type) func(*vector.Vector, int) {
	switch t.Kind {
	case types.Bool:
		return func(v *vector.Vector, first int) {
			for row := first; row < len(v.Data); row++ {
				v.Data[row] = min(v.Data[row], 1)
			}
		}
	case types.UUID:
		return func(v *vector.Vector, first int) {
			for row := first; row < v.Len(); row++ {
				flipUUID(v.Bytes(row))
			}
		}
	case types.JSON: // toJSONString passes on the bytes of a String as they are
		return func(v *vector.Vector, first int) {
			for row := first; row < v.Len(); row++ {
				if text := v.Bytes(row); !utf8.Valid(text) && !v.IsNull(row) {
					v.Marks = append(v.Marks, vector.Mark{Row: row, Text: string(text)})
				}
			}
		}
	case types.Decimal:
		return markBeyond(t, types.NewInt(8*vector.Width(t)), types.NewDecimal(t.Precision, 0))
	case types.Date, types.Time, types.Timestamp:
		stored := t
		stored.Origin, stored.Min = types.Origin{}, types.Moment{Sec: math.MinInt64}
		return markBeyond(t, stored, t)
	}
	return nil
}

// markBeyond marks the values that a column stores but its type does not admit, since the server
// checks neither a decimal's precision nor a date's range. As marks, they meet the target's guards.
func markBeyond(t, stored, admitted types.Type) func(*vector.Vector, int) {
	cast, format := vector.NewCast(stored, admitted.OrNull(true)), vector.NewFormatter(t)
	var (
		fresh vector.Vector
		unfit []vector.Unfit
	)
	return func(v *vector.Vector, first int) {
		fresh.Width, fresh.Data = v.Width, v.Data[first*v.Width:]
		_, unfit = cast.Apply(&fresh, unfit[:0])
		for _, beyond := range unfit {
			if row := first + beyond.Row; !v.IsNull(row) {
				v.Marks = append(v.Marks, vector.Mark{Row: row, Text: string(format(nil, v, row))})
			}
		}
	}
}

// accept checks that a column has the expected layout, as it will not if the table has just been altered.
func (d *decoder) accept(native string) error {
	if native == d.accepted && native != "" {
		return nil
	}
	got, err := catalog.Parse(native)
	want := d.sent
	gotBare, _ := core(got.Native)
	wantBare, _ := core(want.Native)
	if err != nil || strings.Contains(got.Native, "LowCardinality(") || family(gotBare) != family(wantBare) ||
		got.Nullable != want.Nullable || got.Precision != want.Precision || got.Scale != want.Scale || got.Length != want.Length {
		return fmt.Errorf("%w: %s has the type %.100q in place of %s", errMalformed, d.expression, native, want.Native)
	}
	d.accepted = native
	return nil
}

func (d *decoder) read(r *proto.Reader, v *vector.Vector, rows int) (err error) {
	first := v.Len()
	if d.sent.Nullable {
		if d.nulls, err = readMore(r, d.nulls[:0], rows); err != nil {
			return err
		}
		for row, null := range d.nulls {
			if null != 0 {
				v.SetNull(first + row)
			}
		}
	}
	switch {
	case v.Width > 0:
		v.Data, err = readMore(r, v.Data, rows*v.Width)
	case d.sent.Fixed:
		err = readFixedStrings(r, v, rows, int(d.sent.Length))
	default:
		err = readStrings(r, v, rows)
	}
	if err == nil && d.amend != nil {
		d.amend(v, first)
	}
	return err
}

func readFixedStrings(r *proto.Reader, v *vector.Vector, rows, length int) (err error) {
	end := len(v.Data)
	if uint64(end)+uint64(rows)*uint64(length) > math.MaxUint32 {
		return errBlockTooLarge
	}
	if v.Data, err = readMore(r, v.Data, rows*length); err != nil {
		return err
	}
	for range rows {
		end += length
		v.Offsets = append(v.Offsets, uint32(end))
	}
	return nil
}

// decodeBlock appends a block's columns to a batch's, and returns the bytes that varying values took.
func decodeBlock(r *proto.Reader, revision int, block proto.Block, decoders []*decoder, batch *vector.Batch) (size int, err error) {
	if block.Columns != len(decoders) || block.Rows < 0 || block.Rows > maxBlockRows {
		return 0, fmt.Errorf("%w: %d rows of %d columns, where %d columns were selected", errMalformed, block.Rows, block.Columns, len(decoders))
	}
	for i, d := range decoders {
		native, err := readColumnHeader(r, revision)
		if err != nil {
			return 0, err
		}
		if err := d.accept(native); err != nil {
			return 0, err
		}
		v := batch.Columns[i]
		before := len(v.Data)
		if err := d.read(r, v, block.Rows); err != nil {
			return 0, err
		}
		if v.Width == 0 {
			size += len(v.Data) - before
		}
	}
	return size, nil
}
