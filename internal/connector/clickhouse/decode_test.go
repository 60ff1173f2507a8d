package clickhouse

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

func nativeBytes(t testing.TB, columns connector.Columns, batch *vector.Batch) []byte {
	w, err := newWire(columns, connector.Config{})
	check(t, err)
	var encoded bytes.Buffer
	check(t, w.write(&encoded, batch))
	return encoded.Bytes()
}

// appending returns a result that appends each block to the batch.
func appending(t testing.TB, columns connector.Columns) (proto.Result, *vector.Batch) {
	batch, decoders := vector.NewBatch(columns.Types()), make([]*decoder, len(columns))
	for i, column := range columns {
		var err error
		decoders[i], err = newDecoder(column)
		check(t, err)
	}
	return blockFunc(func(r *proto.Reader, revision int, block proto.Block) error {
		_, err := decodeBlock(r, revision, block, decoders, batch)
		batch.Rows += block.Rows
		return err
	}), batch
}

func TestDecodingUndoesEncodingWithoutAllocatingByRow(t *testing.T) {
	columns, want := typicalBatch(t, 2000)
	encoded := nativeBytes(t, columns, want)
	result, got := appending(t, columns)
	check(t, readBlocks(iotest.HalfReader(bytes.NewReader(slices.Concat(encoded, encoded))), result))
	for i, column := range columns {
		if !slices.Equal(textsOf(column, got.Columns[i]), slices.Repeat(textsOf(column, want.Columns[i]), 2)) {
			t.Errorf("%s changed", column.Name)
		}
	}
	if n := testing.AllocsPerRun(5, func() {
		got.Reset()
		check(t, readBlocks(bytes.NewReader(encoded), result))
	}); n > float64(10+4*len(columns)) {
		t.Errorf("%v allocations a block", n)
	}
}

func TestOnlyAWholeResponseIsACleanEnd(t *testing.T) {
	const exception = "Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED) (version 23.8.1.1 (official build))\n"
	columns := columnsOf(t, "text", "String")
	block := string(nativeBytes(t, columns, batchOf(t, columns, []string{exception})))
	tagged := "\r\n__exception__\r\ntag\r\n" + exception + "109 tag\r\n__exception__\r\n"
	// A block that was cut where the exception's text makes up the missing bytes.
	swallowing := string(nativeBytes(t, columns, batchOf(t, columns, []string{tagged})))
	for name, c := range map[string]struct {
		body, tag string
		unframed  bool
		want      string
	}{
		"a row that quotes an exception":  {body: block},
		"an older server's exception":     {body: block + exception, want: "ran out of memory"},
		"a tagged exception":              {body: block + tagged, tag: "tag", want: "ran out of memory"},
		"an exception that reads as data": {body: swallowing, tag: "tag", want: "ran out of memory"},
		"a cut block":                     {body: block[:20], tag: "tag", want: "lost the connection"},
		"a cut header":                    {body: block + block[:1], tag: "tag", want: "lost the connection"},
		"no framing":                      {body: block, unframed: true, want: "HTTP/1.1"},
	} {
		t.Run(name, func(t *testing.T) {
			response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Close: c.unframed, ContentLength: -1, Body: io.NopCloser(bytes.NewBufferString(c.body))}
			response.Header.Set("X-ClickHouse-Query-Id", "1")
			response.Header.Set("X-ClickHouse-Exception-Tag", c.tag)
			result, _ := appending(t, columns)
			if err := new(options).explain(readResponse(response, result)); c.want == "" {
				check(t, err)
			} else {
				wantError(t, err, c.want)
			}
		})
	}
}

func FuzzDecodeBlocks(f *testing.F) {
	columns, batch := typicalBatch(f, 2)
	f.Add(nativeBytes(f, columns, batch))
	f.Add(nativeBytes(f, columns[1:2], &vector.Batch{Rows: 2, Columns: batch.Columns[1:2]}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = readBlocks(bytes.NewReader(data), new(textRows)) // must not panic
		result, batch := appending(t, columns)
		if readBlocks(bytes.NewReader(data), result) != nil {
			return
		}
		for i, column := range columns {
			if got := len(textsOf(column, batch.Columns[i])); got != batch.Rows {
				t.Fatalf("%s has %d of %d rows", column.Name, got, batch.Rows)
			}
		}
	})
}
