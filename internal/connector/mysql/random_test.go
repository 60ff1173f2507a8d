package mysql

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	oracle "github.com/go-sql-driver/mysql"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

type dice struct{ *rand.Rand }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) native() string {
	precision := 1 + d.IntN(maxPrecision)
	return d.oneOf(
		d.oneOf("tinyint", "smallint", "mediumint", "int", "bigint")+d.oneOf("", " unsigned"),
		fmt.Sprintf("decimal(%d,%d)", precision, d.IntN(min(precision, 30)+1)),
		d.oneOf("float", "double"), "date", fmt.Sprintf("bit(%d)", 2+d.IntN(63)),
		fmt.Sprintf("%s(%d)", d.oneOf("time", "datetime", "timestamp"), d.IntN(maxClockScale+1)),
		d.oneOf("varchar(300)", "text", "longtext"), d.oneOf("varbinary(300)", "mediumblob"),
	)
}

// value returns a parameter for a column of type t.
func (d dice) value(t types.Type) any {
	if t.Nullable && d.IntN(4) == 0 {
		return nil
	}
	switch t.Kind {
	case types.Int, types.Decimal:
		least, greatest := t.Bounds()
		n := new(big.Int).SetBytes(d.bytes(d.IntN(30)))
		if n.Cmp(greatest) > 0 {
			n.Mod(n, greatest)
		}
		n = []*big.Int{least, greatest, n, new(big.Int).Add(least, n)}[d.IntN(4)]
		if t.Unsigned {
			return n.Uint64()
		}
		return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)).FloatString(t.Scale)
	case types.Float:
		if t.Bits == 32 {
			return float64(math.Float32frombits(d.Uint32N(0x7f800000)))
		}
		return -math.Float64frombits(d.Uint64N(0x7ff0000000000000))
	case types.Text:
		var text strings.Builder
		for range d.IntN(3) * d.IntN(140) {
			text.WriteString(d.oneOf("a", " ", "\\", "'", "\t", "\n", "\r", "\x00", "\x1a", "N", "é", "漢", "🙂"))
		}
		return text.String()
	case types.Bytes:
		return d.bytes(d.IntN(3) * d.IntN(150))
	}
	first := max(t.Min.Sec, types.StartOfYear(1).Sec)
	second, fraction := first+d.Int64N(t.Max.Sec-first), fmt.Sprintf(".%06d", d.IntN(2)*d.IntN(1e6))[:1+t.Scale]+"0"
	switch t.Kind {
	case types.Time:
		second = d.Int64N(maxDuration)
		return fmt.Sprintf("%s%d:%02d:%02d%s", d.oneOf("", "-"), second/3600, second/60%60, second%60, fraction)
	case types.Date:
		return time.Unix(second, 0).UTC().Format(time.DateOnly)
	}
	return time.Unix(second, 0).UTC().Format(time.DateTime) + fraction
}

func (d dice) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(d.Uint32())
	}
	return data
}

// oracleRows reads a table through go-sql-driver's own decoder of binary rows.
func oracleRows(t *testing.T, db *sql.DB, table string, columns []types.Type) (all [][]string) {
	rows := must(db.Query("SELECT * FROM "+table+" WHERE id >= ? ORDER BY id", 0))(t)
	defer rows.Close()
	for rows.Next() {
		cells, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			cells[i] = new(any)
		}
		check(t, rows.Scan(cells...))
		for i, cell := range cells {
			texts[i] = oracleText(*cell.(*any), columns[i])
		}
		all = append(all, texts)
	}
	check(t, rows.Err())
	return all
}

func oracleText(value any, t types.Type) string {
	switch value := value.(type) {
	case nil:
		return null
	case float32:
		return string(vector.AppendFloatText(nil, float64(value), 32))
	case float64:
		return string(vector.AppendFloatText(nil, value, 64))
	case []byte:
		switch {
		case t.Kind == types.Bytes:
			return hex.EncodeToString(value)
		case strings.HasPrefix(t.Native, "bit"):
			return new(big.Int).SetBytes(value).String()
		case t.Zone == types.Instant:
			return string(value) + "+00:00"
		}
		return string(value)
	}
	return fmt.Sprint(value)
}

func TestRandomTablesAgreeWithAnotherDriver(t *testing.T) {
	onEachWire(t, func(t *testing.T, db database) {
		config := oracle.NewConfig()
		config.Net, config.Addr, config.User, config.Passwd, config.DBName = "tcp", db.Addr, db.User, db.Password, db.Name
		config.Params = map[string]string{"time_zone": "'+00:00'"}
		other := sql.OpenDB(must(oracle.NewConnector(config))(t))
		defer other.Close()
		from, to := newSource(t, db.URL), newSink(t, db.URL)
		for seed := range uint64(6) {
			d, table := dice{rand.New(rand.NewPCG(seed, 0))}, fmt.Sprint("seed", seed)
			definitions := []string{"id int PRIMARY KEY"}
			for i := range 1 + d.IntN(30) {
				definitions = append(definitions, fmt.Sprintf("c%d %s %s", i, d.native(), d.oneOf("NULL", "NOT NULL")))
			}
			must(other.Exec("CREATE TABLE " + table + " (" + strings.Join(definitions, ", ") + ") CHARSET utf8mb4"))(t)
			columns := describe(t, from, whole(table), 1).Columns.Types()
			const rows = 200
			var values []any
			for id := range rows {
				values = append(values, id)
				for _, column := range columns[1:] {
					values = append(values, d.value(column))
				}
			}
			row := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
			must(other.Exec("INSERT INTO "+table+" VALUES "+row+strings.Repeat(", "+row, rows-1), values...))(t)

			want := oracleRows(t, other, table, columns)
			equal(t, len(want), rows)
			equal(t, readRows(t, from, whole(table)), want)
			copyTable(t, from, to, table, table+"_copied")
			equal(t, oracleRows(t, other, table+"_copied", columns), want)
		}
	})
}
