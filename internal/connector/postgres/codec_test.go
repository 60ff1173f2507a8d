package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// pgxNumeric returns the binary form that another implementation gives a number.
func pgxNumeric(n *big.Int, scale int) []byte {
	return must(pgtype.NewMap().Encode(numericOID, pgtype.BinaryFormatCode, pgtype.Numeric{Int: n, Exp: int32(-scale), Valid: true}, nil))
}

func FuzzNumericAgreesWithPgx(f *testing.F) {
	for _, digits := range []int{1, 4, 9, 17, 18, 19, 38, 39, 76, 90} {
		nines, _ := new(big.Int).SetString(strings.Repeat("9", digits), 10)
		power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits-1)), nil)
		for scale := range min(digits+1, 7) {
			f.Add(nines.Bytes(), scale%2 == 0, uint8(scale), uint8(0))
			f.Add(power.Bytes(), scale%2 == 1, uint8(digits-scale), uint8(scale))
		}
	}
	f.Fuzz(func(t *testing.T, magnitude []byte, negative bool, scale, spare uint8) {
		n := new(big.Int).SetBytes(magnitude[:min(len(magnitude), 40)])
		decimal := types.NewDecimal(max(len(n.String()), int(scale))+int(spare%8), int(scale))
		if negative {
			n.Neg(n)
		}
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		wire := []byte(want.FloatString(int(scale)))
		if vector.Width(decimal) > 0 {
			wire = pgxNumeric(n, int(scale))
		}
		v := vector.New(decimal)
		if !newDecoder(decimal, numericOID)(v, wire) {
			t.Fatalf("%s refused %s", decimal, want.FloatString(int(scale)))
		}
		equal(t, textOf(decimal, v, 0), want.FloatString(int(scale)))

		var back pgtype.Numeric
		check(t, pgtype.NewMap().Scan(numericOID, pgtype.BinaryFormatCode, newEncoder(decimal, numericOID)(nil, v, 0)[4:], &back))
		if got, _ := new(big.Rat).SetString(must(back.Value()).(string)); got.Cmp(want) != 0 {
			t.Errorf("%s wrote %s as %s", decimal, want, got)
		}
	})
}

func FuzzDecodersTakeAnyBytes(f *testing.F) {
	var all []types.Type
	for _, specimen := range usualDialect.Inventory() {
		if t := must(usualDialect.Parse(specimen.Native)); t.Kind != types.Text && t.Kind != types.JSON {
			f.Add(uint8(len(all)), pgxNumeric(big.NewInt(12345), 2))
			f.Add(uint8(len(all)), []byte("\x7f\xff\xff\xff\xff\xff\xff\xfe"))
			all = append(all, t)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, value []byte) {
		column := all[int(which)%len(all)]
		if v := vector.New(column); newDecoder(column, binaryOID(column))(v, value) && v.Len() != 1 {
			t.Errorf("%s made %d values of %x", column.Native, v.Len(), value)
		}
	})
}

func TestValuesThatNoColumnHolds(t *testing.T) {
	for native, value := range map[string]string{"money": "92233720368547758.08", "numeric": "0." + strings.Repeat("1", maxDisplayScale+1)} {
		columns := connector.Columns{{Name: "v", Type: must(usualDialect.Parse(native))}}
		batch := vector.NewBatch(columns.Types())
		equal(t, vector.NewParser(columns[0].Type)(batch.Columns[0], []byte(value)), vector.Fits)
		batch.Rows = 1
		rows := must(newRowEncoder(columns, []uint32{map[string]uint32{"money": moneyOID, "numeric": numericOID}[native]}, io.Discard))
		if err := rows.write(batch); err == nil || !strings.Contains(err.Error(), "cannot hold") {
			t.Errorf("%s: got %v", native, err)
		}
	}
}

const sampleRows = 1024

// sampleCodecs returns functions that decode and encode a batch of ordinary rows, and a row's bytes.
func sampleCodecs(t testing.TB) (decode, encode func(), size int) {
	var (
		columns  connector.Columns
		oids     []uint32
		decoders rowDecoder
		values   [][]byte
	)
	eight := binary.BigEndian.AppendUint64(nil, 700_000_000_000_000)
	for _, column := range []struct {
		native string
		value  []byte
	}{
		{"bigint", eight}, {"integer", eight[4:]}, {"smallint", eight[6:]}, {"double precision", eight}, {"boolean", eight[:1]},
		{"numeric(12,2)", pgxNumeric(big.NewInt(1234567), 2)}, {"numeric(38,10)", pgxNumeric(new(big.Int).Lsh(big.NewInt(987654321), 70), 10)},
		{"numeric", []byte("-12.345")}, {"date", eight[:4]}, {"timestamptz", eight}, {"uuid", bytes.Repeat(eight, 2)},
		{"text", bytes.Repeat([]byte("word "), 12)}, {"varchar(16)", []byte("shipped")}, {"jsonb", []byte(`{"channel": "web"}`)}, {"text", nil},
	} {
		parsed := must(usualDialect.Parse(column.native))
		columns, oids = append(columns, connector.Column{Type: parsed}), append(oids, binaryOID(parsed))
		decoders, values = append(decoders, newDecoder(parsed, binaryOID(parsed))), append(values, column.value)
		size += len(column.value)
	}
	batch, rows := vector.NewBatch(columns.Types()), must(newRowEncoder(columns, oids, io.Discard))
	decode = func() {
		for batch.Reset(); batch.Rows < sampleRows; batch.Rows++ {
			if _, bad := decoders.append(batch, values); bad >= 0 {
				t.Fatalf("column %d is malformed", bad)
			}
		}
	}
	decode()
	return decode, func() { check(t, rows.write(batch)) }, size
}

func TestCodecsDoNotAllocate(t *testing.T) {
	decode, encode, _ := sampleCodecs(t)
	equal(t, []float64{testing.AllocsPerRun(5, decode), testing.AllocsPerRun(5, encode)}, []float64{0, 0})
}

func BenchmarkCodecs(b *testing.B) {
	decode, encode, size := sampleCodecs(b)
	for name, run := range map[string]func(){"decode": decode, "encode": encode} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size * sampleRows))
			for b.Loop() {
				run()
			}
		})
	}
}
