package sink

import (
	"context"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

func (v *view) readWhole(ctx context.Context, name string, columns connector.Columns, out *vector.Stream) error {
	snapshot, err := v.openFile(ctx, name, columns, 1)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	for part := range snapshot.Parts() {
		if err := snapshot.Read(ctx, part, out); err != nil {
			return err
		}
	}
	return nil
}

// fileSnapshot reads one of a table's files in the types that the table has now.
type fileSnapshot struct {
	connector.Snapshot
	output *format.Output
	// stored are the columns that are read, and at says which of them each of wanted is, or -1.
	stored, wanted connector.Columns
	at             []int
	inFolders      map[string]*string
}

func (v *view) openFile(ctx context.Context, name string, wanted connector.Columns, readers int) (connector.Snapshot, error) {
	table, read, err := v.describeFile(ctx, v.files[name])
	if err != nil {
		return nil, err
	}
	s := &fileSnapshot{output: &v.Output, wanted: wanted, inFolders: partitionValues(name, v.Contents.PartitionBy)}
	for _, column := range wanted {
		at := read.Table.Columns.Index(column.Name)
		if at < 0 { // a header's names lose the spaces around them
			at = read.Table.Columns.Index(v.headerName(column.Name))
		}
		if at < 0 || slices.Contains(v.Contents.PartitionBy, column.Name) {
			s.at = append(s.at, -1)
			continue
		}
		if found := read.Table.Columns[at]; s.stored.Index(found.Name) < 0 {
			s.stored = append(s.stored, found)
		}
		s.at = append(s.at, s.stored.Index(read.Table.Columns[at].Name))
	}
	if s.stored == nil { // by which to count the rows
		s.stored = read.Table.Columns[:1]
	}
	read.Columns, read.Readers = s.stored, readers
	s.Snapshot, err = table.Snapshot(ctx, read)
	return s, err
}

func (v *view) headerName(name string) string {
	var header []string
	for _, c := range v.Contents.Columns {
		if !slices.Contains(v.Contents.PartitionBy, c.Name) {
			header = append(header, c.Name)
		}
	}
	if i := slices.Index(header, name); i >= 0 {
		return format.ColumnNames(header)[i]
	}
	return name
}

// describeFile declares every column of a file that states no types as text, so that nothing is inferred.
func (v *view) describeFile(ctx context.Context, file store.File) (_ format.Table, read connector.Read, _ error) {
	var options connector.FileOptions
	if v.Output.ReadBack != nil {
		options = v.Output.ReadBack(connector.FileOptions{Delimiter: v.Contents.Delimiter})
	}
	options.Format, read.Thorough = v.Reader.Names[0], !v.isOurs()
	tables, err := v.Reader.Open(ctx, []store.File{file}, options)
	if err != nil {
		return nil, read, err
	}
	if read.Table.Columns, _, err = tables[0].Describe(ctx, read.Selection); err != nil || v.Output.ReadBack == nil {
		return tables[0], read, err
	}
	written, err := v.Contents.columns(v.Output.Dialect)
	if err != nil {
		return nil, read, err
	}
	read.Declared = map[string]types.Type{}
	for _, name := range read.Table.Columns.Names() {
		switch i := written.Index(name); {
		case name == connector.WholeJSON: // which would ask for each record whole
			read.Thorough = true
		case i >= 0 && written[i].Type.Kind == types.JSON:
			read.Declared[name] = types.NewJSON().OrNull(true)
		default:
			read.Declared[name] = types.NewText(0).OrNull(true)
		}
	}
	read.Table.Columns, _, err = tables[0].Describe(ctx, read.Selection)
	return tables[0], read, err
}

// filler appends a column's values for some rows.
type filler func(out, in *vector.Vector, rows int) error

func (s *fileSnapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	fillers := make([]filler, len(s.wanted))
	for i, column := range s.wanted {
		switch {
		case s.at[i] < 0:
			fillers[i] = constant(column.Type, s.inFolders[column.Name])
		case s.output.ReadBack != nil:
			fillers[i] = s.parsed(column)
		default:
			fillers[i] = converted(s.stored[s.at[i]], column.Type)
		}
	}
	stream := vector.NewStream(s.stored.Types(), batchLimits, func(batch *vector.Batch) error {
		for i, fill := range fillers {
			if err := fill(out.Columns[i], batch.Columns[max(s.at[i], 0)], batch.Rows); err != nil {
				return err
			}
		}
		return out.EndRows(batch.Rows, batch.Size())
	})
	if err := s.Snapshot.Read(ctx, part, stream); err != nil {
		return err
	}
	return stream.Flush()
}

// textParser returns a function that appends a value from its canonical text, and marks one that is not of the type.
func textParser(t types.Type) func(out *vector.Vector, text []byte) {
	if t.Kind == types.Text || t.Kind == types.JSON || t.Kind == types.Bytes {
		return (*vector.Vector).AppendBytes
	}
	parse := vector.NewParser(t)
	return func(out *vector.Vector, text []byte) {
		if parse(out, text) != vector.Fits {
			out.AppendMark(string(text))
		}
	}
}

func constant(t types.Type, text *string) filler {
	value := vector.New(t)
	if text == nil {
		value.AppendNull()
	} else {
		textParser(t)(value, []byte(*text))
	}
	return func(out, _ *vector.Vector, rows int) error {
		for range rows {
			out.AppendRow(value, 0)
		}
		return nil
	}
}

func (s *fileSnapshot) parsed(column connector.Column) filler {
	var (
		unspell format.Unspeller
		plain   []byte
	)
	if s.output.Unspell != nil {
		unspell = s.output.Unspell(column)
	}
	parse := textParser(column.Type)
	return func(out, in *vector.Vector, rows int) (err error) {
		for row := range rows {
			if in.IsNull(row) {
				out.AppendNull()
			} else if unspell == nil {
				parse(out, in.Bytes(row))
			} else if plain, err = unspell(plain[:0], in.Bytes(row)); err == nil {
				parse(out, plain)
			} else {
				out.AppendMark(string(in.Bytes(row)))
			}
		}
		return nil
	}
}

func converted(from connector.Column, to types.Type) filler {
	from.Type.Origin, to.Origin, to.Nullable = types.Origin{}, types.Origin{}, true
	mismatch := fault.Fail("a file has values in %q that are not of the type %s, which intact wrote", from.Name, to)
	if types.Compare(from.Type, to).Verdict == types.Unsupported {
		return func(_, _ *vector.Vector, _ int) error { return mismatch }
	}
	cast := vector.NewCast(from.Type, to)
	return func(out, in *vector.Vector, rows int) error {
		values, unfit := cast.Apply(in, nil)
		if len(unfit) > 0 {
			return mismatch
		}
		for row := range rows {
			out.AppendRow(values, row)
		}
		return nil
	}
}
