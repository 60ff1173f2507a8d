package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"sort"
	"sync"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/intact-el/intact/internal/connector/file/columnar"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// A row group ends once its encoder holds groupBytes, or its values have groupValueBytes, which readers must then hold.
	groupBytes      = 6 << 20
	groupValueBytes = 128 << 20
	pageBytes       = 128 << 10
	// Text with more distinct bytes than dictionaryBytes in a group is left to the codec.
	dictionaryBytes = 64 << 10
)

// Output returns the writer of Parquet.
func Output() format.Output {
	return format.Output{
		Names: names(), Packed: true, Start: start,
		Dialect: columnar.Dialect{System: "parquet", Wire: "Parquet pages", Spell: spell},
	}
}

// writer joins the row groups of several encoders into one file.
type writer struct {
	root       *schema.GroupNode
	properties *pq.WriterProperties
	types      []types.Type

	mu     sync.Mutex
	out    *bufio.Writer
	offset int64
	footer *metadata.FileMetaData
}

func start(to io.Writer, layout format.Layout) (format.Writer, error) {
	root, err := schemaOf(layout.Columns)
	if err != nil {
		return nil, err
	}
	options := []pq.WriterProperty{
		pq.WithCompression(compress.Codecs.Snappy), pq.WithDataPageSize(pageBytes), pq.WithRootRepetition(pq.Repetitions.Required),
		pq.WithDictionaryDefault(false), pq.WithDictionaryPageSizeLimit(dictionaryBytes),
	}
	for _, column := range layout.Columns {
		options = append(options, pq.WithDictionaryFor(column.Name, column.Type.Kind == types.Text))
	}
	w := &writer{root: root, properties: pq.NewWriterProperties(options...), types: layout.Columns.Types(), out: bufio.NewWriter(to)}
	if w.footer, err = metadata.NewFileMetadataBuilder(schema.NewSchema(root), w.properties, nil).Finish(); err != nil {
		return nil, err
	}
	w.offset = int64(len(magic))
	_, err = w.out.WriteString(magic)
	return w, err
}

func (w *writer) Encoder() format.Encoder { return &encoder{file: w} }

func (w *writer) Finish() error {
	groups := w.footer.RowGroups
	sort.Slice(groups, func(i, j int) bool { return groups[i].GetFileOffset() < groups[j].GetFileOffset() })
	length, err := w.footer.WriteTo(w.out, nil)
	if err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	return cmp.Or(err, w.out.Flush())
}

// encoder lets arrow-go write a file of its own, of which only the row groups reach the real one.
type encoder struct {
	file  *writer
	own   *file.Writer
	relay struct{ io.Writer }
	// shifts has, for each finished group, how far it lies from where arrow-go believes it to be.
	shifts []int64

	group      file.BufferedRowGroupWriter
	columns    []file.ColumnChunkWriter
	valueBytes int
	scratch    scratch
}

func (e *encoder) Write(batch *vector.Batch) error {
	if e.group == nil {
		if err := e.startGroup(); err != nil {
			return err
		}
	}
	var held int64
	for i, column := range e.columns {
		if err := e.scratch.write(column, e.file.types[i], batch.Columns[i]); err != nil {
			return err
		}
		held += heldBy(column)
	}
	if e.valueBytes += batch.Size(); held < groupBytes && e.valueBytes < groupValueBytes {
		return nil
	}
	return e.endGroup()
}

// heldBy estimates the memory of a column's finished pages, its open page and its dictionary.
func heldBy(column file.ColumnChunkWriter) int64 {
	const hashTableFactor = 4
	held := column.TotalBytesWritten() + column.CurrentEncoder().EstimatedDataEncodedSize()
	if dictionary, ok := column.CurrentEncoder().(interface{ DictEncodedSize() int }); ok {
		held += hashTableFactor * int64(dictionary.DictEncodedSize())
	}
	return held
}

func (e *encoder) startGroup() (err error) {
	if e.own == nil {
		e.relay.Writer = io.Discard
		if e.own, err = file.NewParquetWriterWithError(&e.relay, e.file.root, file.WithWriterProps(e.file.properties)); err != nil {
			return err
		}
	}
	if e.group, err = e.own.AppendBufferedRowGroupChecked(); err != nil {
		return err
	}
	e.columns, e.valueBytes = make([]file.ColumnChunkWriter, len(e.file.types)), 0
	for i := range e.columns {
		if e.columns[i], err = e.group.Column(i); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) endGroup() error {
	w := e.file
	w.mu.Lock()
	defer w.mu.Unlock()
	before := e.own.TotalBytesWritten()
	e.relay.Writer, e.shifts = w.out, append(e.shifts, w.offset-before)
	err := e.group.Close()
	w.offset += e.own.TotalBytesWritten() - before
	e.relay.Writer, e.group, e.columns = io.Discard, nil, nil
	return cmp.Or(w.out.Flush(), err)
}

func (e *encoder) Flush() error {
	if e.group != nil {
		if err := e.endGroup(); err != nil {
			return err
		}
	}
	if e.own == nil {
		return nil
	}
	own, err := e.own.FileMetadata()
	if err != nil {
		return err
	}
	for i, group := range own.RowGroups {
		shift := e.shifts[i]
		group.FileOffset, group.Ordinal = new(group.GetFileOffset()+shift), nil
		for _, chunk := range group.Columns {
			chunk.FileOffset += shift
			chunk.MetaData.DataPageOffset += shift
			if dictionary := chunk.MetaData.DictionaryPageOffset; dictionary != nil {
				chunk.MetaData.DictionaryPageOffset = new(*dictionary + shift)
			}
		}
	}
	e.file.mu.Lock()
	defer e.file.mu.Unlock()
	return e.file.footer.AppendRowGroups(own)
}
