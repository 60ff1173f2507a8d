package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/intact-el/intact/internal/fault"
)

// prefixedReader reads values of one length in DELTA_BYTE_ARRAY, as Java's writers of version 2 store
// long decimals and UUIDs. arrow-go has that encoding only for values of any length, and so is told that they are.
type prefixedReader struct {
	*file.ByteArrayColumnChunkReader
	length int
	values []pq.ByteArray
}

func newPrefixedReader(column *schema.Column, from *pages) file.ColumnChunkReader {
	varying := schema.NewColumn(schema.NewByteArrayNode(column.Name(), pq.Repetitions.Required, -1), column.MaxDefinitionLevel(), column.MaxRepetitionLevel())
	reader := newColumnReader(varying, &prefixedPages{pages: from, length: column.TypeLength()})
	return &prefixedReader{ByteArrayColumnChunkReader: reader.(*file.ByteArrayColumnChunkReader), length: column.TypeLength()}
}

func (r *prefixedReader) ReadBatchInPage(most int64, into []pq.FixedLenByteArray, def, rep []int16) (entries int64, values int, err error) {
	r.values = slices.Grow(r.values[:0], len(into))[:len(into)]
	entries, values, err = r.ByteArrayColumnChunkReader.ReadBatchInPage(most, r.values, def, rep)
	for i, value := range r.values[:values] {
		if into[i] = pq.FixedLenByteArray(value); len(value) != r.length {
			return 0, 0, errors.New("a value does not have its column's length")
		}
	}
	return entries, values, err
}

// prefixedPages puts its length before each value of the dictionary that such a chunk may start with.
type prefixedPages struct {
	*pages
	length int
}

func (p *prefixedPages) Next() bool {
	if !p.pages.Next() {
		return false
	}
	switch dictionary, encoding := p.page.Type() == file.PageTypeDictionaryPage, pq.Encoding(p.page.Encoding()); {
	case dictionary:
		var data []byte
		for value := range slices.Chunk(p.page.Data(), p.length) {
			data = append(binary.LittleEndian.AppendUint32(data, uint32(p.length)), value...)
		}
		p.page = file.NewDictionaryPage(memory.NewBufferBytes(data), p.page.NumValues(), encoding)
	case encoding == pq.Encodings.Plain || encoding == pq.Encodings.ByteStreamSplit:
		p.page, p.err = nil, fault.Fail("intact does not read a chunk that mixes %s with DELTA_BYTE_ARRAY", encoding).Fix("Export the file again with pages of version 1.")
	}
	return p.page != nil
}
