package mysql

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

// wireValue is a column, and one of its values as a binary row has it.
type wireValue struct {
	native    string
	fieldType byte
	value     string
}

func counted(value string) string { return string(protocol.PutLengthEncodedString([]byte(value))) }

// order is a row of the benchmark's table.
var order = []wireValue{
	{"bigint", protocol.MYSQL_TYPE_LONGLONG, "\x01\x02\x03\x00\x00\x00\x00\x00"},
	{"int", protocol.MYSQL_TYPE_LONG, "\x01\x02\x03\x00"},
	{"varchar(16)", protocol.MYSQL_TYPE_VAR_STRING, counted("shipped")},
	{"char(12)", protocol.MYSQL_TYPE_STRING, counted("SKU-00012345")},
	{"smallint", protocol.MYSQL_TYPE_SHORT, "\x07\x00"},
	{"decimal(12,2)", protocol.MYSQL_TYPE_NEWDECIMAL, counted("456.78")},
	{"decimal(18,4)", protocol.MYSQL_TYPE_NEWDECIMAL, counted("3197.4600")},
	{"double", protocol.MYSQL_TYPE_DOUBLE, "\x00\x00\x00\x00\x00\x00\xd0\x3f"},
	{"tinyint(1)", protocol.MYSQL_TYPE_TINY, "\x01"},
	{"date", protocol.MYSQL_TYPE_DATE, counted("\xe8\x07\x02\x1d")},
	{"datetime(6)", protocol.MYSQL_TYPE_DATETIME, counted("\xe4\x07\x01\x0f\x0a\x14\x1e\x40\xe2\x01\x00")},
	{"datetime(6)", protocol.MYSQL_TYPE_DATETIME, counted("\xe8\x07\x01\x08\x17\x3b\x3b\x01\x00\x00\x00")},
	{"varchar(100)", protocol.MYSQL_TYPE_VAR_STRING, counted("user123456@example.com")},
	{"text", protocol.MYSQL_TYPE_BLOB, counted("Größe 6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b, leave at the door")},
	{"json", protocol.MYSQL_TYPE_JSON, counted(`{"rank": 56, "channel": "store"}`)},
}

var rarities = []wireValue{
	{"mediumint", protocol.MYSQL_TYPE_INT24, "\xff\xff\xff\xff"},
	{"bit(1)", protocol.MYSQL_TYPE_LONGLONG, "\x01\x00\x00\x00\x00\x00\x00\x00"},
	{"float", protocol.MYSQL_TYPE_FLOAT, "\x00\x00\x80\x3f"},
	{"decimal(65,30)", protocol.MYSQL_TYPE_NEWDECIMAL, counted("-12345678901234567890123.000000000000000000000000000001")},
	{"time(2)", protocol.MYSQL_TYPE_TIME, counted("\x01\x01\x00\x00\x00\x06\x0f\x00\x20\xa1\x07\x00")},
	{"timestamp(3)", protocol.MYSQL_TYPE_TIMESTAMP, counted("")},
	{"uuid", protocol.MYSQL_TYPE_STRING, counted("01020304-0506-1708-890a-0b0c0d0e0f10")},
	{"char(2) CHARSET ascii", protocol.MYSQL_TYPE_STRING, counted("de")},
	{"blob", protocol.MYSQL_TYPE_BLOB, counted(string(make([]byte, 300)))},
	{"vector(1)", protocol.MYSQL_TYPE_VECTOR, counted("\x00\x00\x80\x3f")},
	{"geometry", protocol.MYSQL_TYPE_GEOMETRY, counted("\x00\x00\x00\x00\x01\x07\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x01" + string(make([]byte, 16)))},
}

// recording replays what a server would send.
type recording struct {
	net.Conn
	replies io.Reader
}

func (r recording) Read(p []byte) (int, error)  { return r.replies.Read(p) }
func (r recording) Write(p []byte) (int, error) { return len(p), nil }

const eof = "\xfe\x00\x00\x00\x00"

// wireTable returns the columns, the start of the reply to a statement that selects them, and one row's payload.
func wireTable(t testing.TB, values []wireValue) (columns connector.Columns, start, row []byte) {
	start, row = packet(0, string(byte(len(values)))), make([]byte, 1+(len(values)+9)/8)
	for _, v := range values {
		columns = append(columns, columnsOf(t, dialect{}, "c "+v.native+"?")...)
		start = append(start, packet(0, string((&protocol.Field{Type: v.fieldType}).Dump()))...)
		row = append(row, v.value...)
	}
	return columns, append(start, packet(0, eof)...), row
}

func replay(c *conn, reply []byte, columns connector.Columns, out *vector.Stream) error {
	c.socket, c.start, c.end = recording{replies: bytes.NewReader(reply)}, 0, 0
	if _, err := c.streamPrepared(prepared{}, columns, out); err != nil {
		return err
	}
	return out.Flush()
}

func newConn() *conn { return &conn{buffer: make([]byte, smallBuffer)} }

func repeatRow(start, row []byte, times int) []byte {
	return slices.Concat(start, bytes.Repeat(packet(0, string(row)), times), packet(0, eof))
}

func TestRareValuesDecode(t *testing.T) {
	columns, start, row := wireTable(t, rarities)
	var rows [][]string
	check(t, replay(newConn(), repeatRow(start, row, 1), columns, vector.NewStream(columns.Types(), testLimits, collect(columns, &rows))))
	equal(t, slices.Delete(rows[0], 8, 9), []string{
		"-1", "true", "1", "-12345678901234567890123.000000000000000000000000000001", "-30:15:00.50", "0000-00-00 00:00:00.000",
		"01020304-0506-1708-890a-0b0c0d0e0f10", "de", "[1]", "SRID=0;GEOMETRYCOLLECTION(POINT(0 0))",
	})
}

func TestAFieldOfAnotherTypeIsNotDecoded(t *testing.T) {
	for _, v := range []wireValue{
		{"int", protocol.MYSQL_TYPE_DOUBLE, ""}, {"float", protocol.MYSQL_TYPE_DOUBLE, ""}, {"text", protocol.MYSQL_TYPE_LONG, ""},
		{"int", protocol.MYSQL_TYPE_LONGLONG, "\x00\x00\x00\x80\x00\x00\x00\x00"}, {"decimal(4,1)", protocol.MYSQL_TYPE_NEWDECIMAL, counted("1.25")},
		{"datetime", protocol.MYSQL_TYPE_DATETIME, order[10].value}, {"date", protocol.MYSQL_TYPE_DATETIME, order[10].value},
	} {
		columns, start, row := wireTable(t, []wireValue{v})
		wantError(t, replay(newConn(), repeatRow(start, row, 1), columns, vector.NewStream(columns.Types(), testLimits, nil)), `column "c"`, v.native)
	}
}

func TestDecodingDoesNotAllocateForEachRow(t *testing.T) {
	columns, start, row := wireTable(t, order)
	c, out := newConn(), vector.NewStream(columns.Types(), testLimits, func(b *vector.Batch) error {
		equal(t, b.Rows <= testLimits.Rows, true)
		return nil
	})
	reply := repeatRow(start, row, 10*testLimits.Rows)
	if allocations := testing.AllocsPerRun(3, func() { check(t, replay(c, reply, columns, out)) }); allocations > 300 {
		t.Errorf("%.0f allocations for ten batches", allocations)
	}
}

// FuzzRows wants any row either refused, or decoded into whole vectors.
func FuzzRows(f *testing.F) {
	columns, start, row := wireTable(f, slices.Concat(rarities, order))
	f.Add(row)
	f.Add(append([]byte{0}, bytes.Repeat([]byte{0xff}, (len(columns)+9)/8)...))
	c := newConn()
	f.Fuzz(func(t *testing.T, row []byte) {
		_ = replay(c, repeatRow(start, row, 2), columns, vector.NewStream(columns.Types(), testLimits, func(b *vector.Batch) error {
			for i, v := range b.Columns {
				if v.Len() != b.Rows {
					t.Fatalf("%s has %d values in %d rows", columns[i].Type.Native, v.Len(), b.Rows)
				}
			}
			return collect(columns, new([][]string))(b)
		}))
	})
}

// FuzzReplies wants no reply to any command to cause a panic.
func FuzzReplies(f *testing.F) {
	columns, start, row := wireTable(f, order[:3])
	f.Add(repeatRow(start, row, 2))
	f.Add(packet(1, "\xff\x15\x04#28000denied"))
	f.Add(slices.Concat(packet(1, "\x00\x01\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00"), start[5:]))
	f.Add(binary.LittleEndian.AppendUint32(nil, largeBuffer+1))
	c := newConn()
	f.Fuzz(func(_ *testing.T, reply []byte) {
		_ = replay(c, reply, columns, vector.NewStream(columns.Types(), testLimits, func(*vector.Batch) error { return nil }))
		c.socket, c.start, c.end = recording{replies: bytes.NewReader(reply)}, 0, 0
		_, _ = c.query("")
		c.socket, c.start, c.end = recording{replies: bytes.NewReader(reply)}, 0, 0
		_, _ = c.prepare("")
	})
}

func BenchmarkDecodeOrders(b *testing.B) {
	const rows = 50_000
	columns, start, row := wireTable(b, order)
	c, reply := newConn(), repeatRow(start, row, rows)
	out := vector.NewStream(columns.Types(), vector.Limits{Rows: 32 << 10, Bytes: 2 << 20}, func(*vector.Batch) error { return nil })
	b.SetBytes(int64(len(reply)))
	b.ReportAllocs()
	for b.Loop() {
		check(b, replay(c, reply, columns, out))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
