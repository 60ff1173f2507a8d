package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/intact-el/intact/internal/fault"
)

// maxPageBytes is above the largest pages that DuckDB writes.
const maxPageBytes = 1<<30 + 1<<20

// pages reads a column chunk one page at a time. Unlike arrow-go's own reader it
// verifies checksums, reads Hadoop's LZ4 and keeps its buffers from chunk to chunk.
type pages struct {
	// PageReader is nil. It stands for the methods that only a seek calls.
	file.PageReader

	in       *bufio.Reader
	protocol thrift.TProtocol
	codec    compress.Compression
	// values is how many the chunk still has, and fileSize bounds what a page can store.
	values, fileSize int64
	// stored is shared by the columns of a file.
	stored           *[]byte
	data, dictionary []byte

	page file.Page
	err  error
}

func newPages(bufferBytes int, fileSize int64, stored *[]byte) *pages {
	p := &pages{in: bufio.NewReaderSize(nil, bufferBytes), fileSize: fileSize, stored: stored}
	// The transport adopts a bufio.Reader, so it never reads past a header.
	p.protocol = thrift.NewTCompactProtocolConf(thrift.NewStreamTransportR(p.in), &thrift.TConfiguration{})
	return p
}

func (p *pages) start(chunk io.Reader, codec compress.Compression, values int64) {
	p.in.Reset(chunk)
	p.codec, p.values, p.page, p.err = codec, values, nil, nil
}

func (p *pages) Page() file.Page { return p.page }
func (p *pages) Err() error      { return p.err }
func (p *pages) Close() error    { return nil }

// GetDictionaryPage is called only where no dictionary came before the page that needs it.
func (p *pages) GetDictionaryPage() (*file.DictionaryPage, error) {
	return nil, errors.New("a page lacks its dictionary")
}

func (p *pages) Next() bool {
	for p.page = nil; p.page == nil && p.err == nil && p.values > 0; {
		p.page, p.err = p.read()
	}
	return p.page != nil
}

// read returns nil for a page that holds no rows.
func (p *pages) read() (file.Page, error) {
	h, err := readHeader(context.Background(), p.protocol)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the header of a page: %w", err)
	case int64(h.storedSize) > p.fileSize:
		return nil, errors.New("a page is larger than the file")
	case h.size > maxPageBytes:
		return nil, fault.Fail("a page is larger than the limit of 1 GiB").Fix("Export the file again with smaller pages or row groups.")
	}
	stored := resize(p.stored, int(h.storedSize))
	if _, err := io.ReadFull(p.in, stored); err != nil {
		return nil, fmt.Errorf("a page: %w", err)
	}
	if h.hasChecksum && crc32.ChecksumIEEE(stored) != uint32(h.checksum) {
		return nil, errors.New("a page does not match its checksum")
	}
	into := &p.data
	if h.kind == dictionaryPage {
		into = &p.dictionary
	} else if h.values == 0 || h.kind != dataPage && h.kind != dataPageV2 {
		return nil, nil
	}
	data := resize(into, int(h.size))
	levels, codec := copy(data, stored[:h.defBytes+h.repBytes]), p.codec
	if h.uncompressed || len(stored) == levels {
		codec = compress.Codecs.Uncompressed
	}
	if err := decompress(codec, data[levels:], stored[levels:]); err != nil {
		return nil, err
	}
	buffer, encoding := memory.NewBufferBytes(data), pq.Encoding(h.encoding)
	if h.kind == dictionaryPage {
		return file.NewDictionaryPage(buffer, h.values, encoding), nil
	}
	if p.values -= int64(h.values); h.kind == dataPage {
		return file.NewDataPageV1(buffer, h.values, encoding, pq.Encoding(h.defEncoding), pq.Encoding(h.repEncoding), h.size), nil
	}
	return file.NewDataPageV2(buffer, h.values, h.nulls, h.rows, encoding, h.defBytes, h.repBytes, h.size, false), nil
}

// resize makes a buffer n bytes long, without keeping its content. The result has no spare capacity.
func resize(buffer *[]byte, n int) []byte {
	if cap(*buffer) < n {
		*buffer = make([]byte, n+n/32)
	}
	return (*buffer)[:n:n]
}

// decompress fills all of dst.
func decompress(name compress.Compression, dst, src []byte) error {
	if name == compress.Codecs.Lz4 {
		if name = compress.Codecs.Lz4Raw; decompressHadoop(dst, src) {
			return nil
		}
	}
	codec, err := compress.GetCodec(name)
	if err != nil {
		return fault.Fail("intact does not read the compression %s", name).Fix("Export the file again with snappy, zstd, gzip, lz4 or brotli.")
	}
	plain, err := compress.Decode(codec, dst, src)
	if err != nil {
		return fmt.Errorf("a page's %s: %w", name, err)
	}
	if len(plain) != len(dst) {
		return fmt.Errorf("a page has %d bytes, not %d", len(plain), len(dst))
	}
	if len(dst) > 0 && &plain[0] != &dst[0] {
		copy(dst, plain)
	}
	return nil
}

// decompressHadoop reads LZ4 blocks that each follow their two sizes. Other writers gave the codec's name to one bare block.
func decompressHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		plain, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; plain > len(dst) || stored > len(src) || decompress(compress.Codecs.Lz4Raw, dst[:plain], src[:stored]) != nil {
			return false
		}
		dst, src = dst[plain:], src[stored:]
	}
	return len(dst)+len(src) == 0
}
