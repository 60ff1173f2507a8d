package mssql

import (
	"database/sql/driver"
	"encoding/binary"
	"testing"
	"unicode/utf16"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlconn"
	"github.com/intact-el/intact/internal/testbed/offline"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// echoed returns what the driver reads of a value that it was given to write.
func echoed(t types.Type, written any) driver.Value {
	switch bytes, _ := written.([]byte); {
	case t.Kind == types.Decimal:
		return []byte(written.(string))
	case t.Kind != types.Text && t.Kind != types.JSON:
		return written
	case isNarrow(t) && carrier(t) == "":
		text, _ := vector.CodePage(t).NewDecoder().Bytes(bytes)
		return string(text)
	default:
		units := make([]uint16, len(bytes)/2)
		_, _ = binary.Decode(bytes, binary.LittleEndian, units)
		return string(utf16.Decode(units))
	}
}

func TestBoundaryValuesSurviveTheDriversTypes(t *testing.T) {
	for _, specimen := range append(dialect{}.Inventory(), connector.Printed(quoteText, "varchar(9)", "€ Größe")) {
		kind, err := dialect{}.Parse(specimen.Native)
		offline.Must(t, err)
		in, out := offline.Values(t, kind, specimen.Values), vector.New(kind)
		encode, decode := newEncoder(kind), sqlconn.NewDecoder(kind)
		for row := range in.Len() {
			written := encode(in, row)
			if bytes, ok := written.([]byte); ok && bytes == nil {
				t.Errorf("%s: an empty value would be written as NULL", kind.Native)
			}
			if !decode(out, echoed(kind, written)) {
				t.Errorf("%s: %v is refused", kind.Native, written)
			}
		}
		offline.ExpectTexts(t, kind, out, specimen.Values)
	}
}

func TestMoneyBeyondItsBitsIsRefused(t *testing.T) {
	for native, text := range map[string]string{"money": "922337203685477.5808", "smallmoney": "-214748.3649"} {
		kind, _ := dialect{}.Parse(native)
		batch := &vector.Batch{Rows: 1, Columns: []*vector.Vector{offline.Values(t, kind, []connector.Sample{{Text: text}})}}
		offline.ExpectError(t, newRowEncoder(connector.Columns{{Name: "price", Type: kind}}).check(batch), text+" is beyond "+native)
	}
}

func TestTextThatACodePageLacksIsRefused(t *testing.T) {
	for _, c := range []struct {
		dialect     dialect
		held, alien string
	}{
		{dialect{"SQL_Latin1_General_CP1_CI_AS", 1252}, "Größe €", "漢"},
		{dialect{"French_CI_AS", 1252}, "œuf", "ő"},
		{dialect{"Cyrillic_General_CI_AS", 1251}, "Москва", "é"},
		{dialect{"Japanese_CI_AS", 932}, "漢字", "한"},
	} {
		narrow, err := c.dialect.Parse("varchar(20)")
		offline.Must(t, err)
		from := types.NewText(0)
		_, unfit := vector.NewCast(from, narrow).Apply(offline.Values(t, from, []connector.Sample{{Text: c.held}, {Text: c.alien}}), nil)
		if len(unfit) != 1 || unfit[0].Row != 1 {
			t.Errorf("%s: of %s and %s, these do not fit: %v", c.dialect.collation, c.held, c.alien, unfit)
		}
	}
}

func TestReplacementCharactersAreCounted(t *testing.T) {
	columns, counted := connector.Columns{{Name: "note", Type: types.NewText(0)}}, []int64{0}
	offline.Must(t, newRows(columns, offline.Discard(columns), counted).Append([]driver.Value{"a\uFFFDb\uFFFD"}))
	if counted[0] != 2 {
		t.Errorf("%d were counted", counted[0])
	}
}

// driverRow returns the first row of a batch as the driver would read it.
func driverRow(columns connector.Columns, batch *vector.Batch) (row []driver.Value) {
	for i, written := range newRowEncoder(columns).encode(batch, 0) {
		row = append(row, echoed(columns[i].Type, written))
	}
	return row
}

func TestConversionAllocatesOnlyTheDriversBoxes(t *testing.T) {
	columns, batch := offline.Orders(t, dialect{}, 1)
	rows, row, encoder := newRows(columns, offline.Discard(columns), make([]int64, len(columns))), driverRow(columns, batch), newRowEncoder(columns)
	if n := testing.AllocsPerRun(5000, func() { _ = rows.Append(row) }); n > 0 {
		t.Errorf("reading a row allocates %v times", n)
	}
	if n := testing.AllocsPerRun(100, func() { encoder.encode(batch, 0) }); int(n) > len(columns) {
		t.Errorf("writing a row of %d values allocates %v times", len(columns), n)
	}
}

func BenchmarkReadRow(b *testing.B) {
	columns, batch := offline.Orders(b, dialect{}, 1)
	rows, row := newRows(columns, offline.Discard(columns), make([]int64, len(columns))), driverRow(columns, batch)
	for b.ReportAllocs(); b.Loop(); {
		if err := rows.Append(row); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkWriteRow(b *testing.B) {
	columns, batch := offline.Orders(b, dialect{}, 1)
	encoder := newRowEncoder(columns)
	for b.ReportAllocs(); b.Loop(); {
		encoder.encode(batch, 0)
	}
}
