package sink

import (
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	maxPartitions = 100_000
	maxNameBytes  = 255
	// unsafeInFolder is what Hive escapes, and what Windows forbids.
	unsafeInFolder = "\"#%'*/:=?\\[]^{}<>| "
)

// shape is how a load's columns are shared between its files and the names of their folders.
type shape struct {
	all connector.Columns
	// layout has the columns that the files hold.
	layout      format.Layout
	partitionBy []string
	// partitionAt and cursor are places in all. Cursor is -1 where there is none.
	partitionAt []int
	cursor      int
}

func partitionColumns(design connector.Design) (names []string) {
	for name := range strings.SplitSeq(design.PartitionBy, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// shape refuses a load that the format or the folders cannot hold.
func (t *table) shape(load connector.Load, partitionBy []string) (*shape, error) {
	s := &shape{all: load.Columns, partitionBy: partitionBy, cursor: load.Columns.Index(load.Cursor)}
	for _, name := range partitionBy {
		at := s.all.Index(name)
		switch {
		case t.Output.WholeRows:
			return nil, fault.Refuse("the format %s cannot be partitioned", t.Output.Names[0]).Fix("Remove partition_by.")
		case at < 0:
			return nil, fault.Refuse("partition_by names %q, which is not among the columns that are copied%s", name, suggest.Hint(name, s.all.Names())).
				Fix("List columns, with commas between them. To partition by an expression, select it in a query.")
		case slices.Contains(s.partitionAt, at):
			return nil, fault.Refuse("partition_by names %q twice", name)
		case slices.Contains([]types.Kind{types.Bytes, types.JSON, types.Float, types.Opaque}, s.all[at].Type.Kind):
			return nil, fault.Refuse("values of %s, as in %q, cannot name folders", s.all[at].Type, name).Fix("Partition by text, an exact number or a date.")
		}
		s.partitionAt = append(s.partitionAt, at)
	}
	stored := slices.DeleteFunc(slices.Clone(s.all), func(c connector.Column) bool { return slices.Contains(partitionBy, c.Name) })
	if len(stored) == 0 {
		return nil, fault.Refuse("partition_by names every column, which leaves none for the files").Fix("Leave one out of it.")
	}
	if s.layout = (format.Layout{Table: t.name.Name, Columns: stored, Key: load.Key, Options: t.Options}); t.Output.Check != nil {
		return s, t.Output.Check(s.layout)
	}
	return s, nil
}

// escape percent-encodes control characters, those that are unsafe anywhere, and those that are unsafe at the start.
func escape(text, unsafe, unsafeFirst string) string {
	var escaped strings.Builder
	for i, c := range []byte(text) {
		if c < ' ' || c == 0x7F || strings.IndexByte(unsafe, c) >= 0 || i == 0 && strings.IndexByte(unsafeFirst, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// folders names the folders of one lane's rows.
type folders struct {
	*shape
	formats []vector.Formatter
	// known maps each column's values, as text, to their folders.
	known []map[string]string
	value []byte
}

func (s *shape) newFolders() *folders {
	f := &folders{shape: s}
	for _, at := range s.partitionAt {
		f.formats, f.known = append(f.formats, vector.NewFormatter(s.all[at].Type)), append(f.known, map[string]string{})
	}
	return f
}

// appendPath appends a row's folders, each with a slash after it.
func (f *folders) appendPath(dst []byte, batch *vector.Batch, row int) (_ []byte, err error) {
	for i, at := range f.partitionAt {
		if f.value = f.value[:0]; !batch.Columns[at].IsNull(row) {
			f.value = f.formats[i](append(f.value, '='), batch.Columns[at], row)
		}
		folder, ok := f.known[i][string(f.value)]
		if !ok {
			if folder, err = folderName(f.partitionBy[i], string(f.value)); err != nil {
				return dst, fmt.Errorf("column %q, row %s: %w", f.partitionBy[i], format.Layout{Columns: f.all, Key: f.layout.Key}.Identify(batch, row), err)
			}
			f.known[i][string(f.value)] = folder
		}
		dst = append(append(dst, folder...), '/')
	}
	return dst, nil
}

// folderName takes an equals sign and a value, or nothing for NULL.
func folderName(column, assignment string) (string, error) {
	value, present := strings.CutPrefix(assignment, "=")
	switch {
	case !present:
		value = hive.Null
	case value == "":
		return "", fault.Fail("the empty text cannot name a folder: readers take it for NULL, or fail").Fix("Partition by another column, or give such rows a value in a query.")
	case value == hive.Null || strings.EqualFold(value, "null"): // which readers take for NULL as it is
		value = escape(value, "", value[:1])
	default:
		value = escape(value, unsafeInFolder, "")
	}
	name := escape(column, unsafeInFolder, "._") + "=" + value
	if len(name) > maxNameBytes {
		return "", fault.Fail("the name of its folder would have %d bytes, and the most is %d", len(name), maxNameBytes).Fix("Partition by another column.")
	}
	return name, nil
}

// partitionValues returns the values in the folders of a part's name. NULL is nil.
func partitionValues(name string, partitionBy []string) map[string]*string {
	values, folders := map[string]*string{}, strings.Split(name, "/")
	for i, folder := range folders[max(len(folders)-1-len(partitionBy), 0) : len(folders)-1] {
		_, escaped, _ := strings.Cut(folder, "=")
		if value, err := url.PathUnescape(escaped); err == nil && escaped != hive.Null {
			values[partitionBy[i]] = &value
		}
	}
	return values
}

// checkFolders refuses folders that a disk which ignores letter case would make one.
func checkFolders(paths []string, location string) error {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" || !strings.HasPrefix(location, "file:") {
		return nil
	}
	seen := map[string]string{}
	for _, path := range paths {
		for end, c := range path {
			if c != '/' {
				continue
			}
			folded := strings.ToLower(path[:end])
			if other, ok := seen[folded]; ok && other != path[:end] {
				return fault.Fail("the folders %s and %s differ only in letter case, which this disk may ignore", other, path[:end]).Fix("Partition by another column.")
			}
			seen[folded] = path[:end]
		}
	}
	return nil
}

// sorter is a lane into a spool: by folder, or under the empty key if it has no folders.
type sorter struct {
	spool     *spool
	folders   *folders
	path, row []byte
}

func (s *sorter) write(batch *vector.Batch) (err error) {
	s.spool.mu.Lock()
	defer s.spool.mu.Unlock()
	for row := 0; row < batch.Rows && err == nil; row++ {
		if s.folders != nil {
			if s.path, err = s.folders.appendPath(s.path[:0], batch, row); err != nil {
				return err
			}
		}
		s.row = appendRow(s.row[:0], batch, row)
		if err = s.spool.add(s.path, s.row); len(s.spool.keys) > maxPartitions {
			return fault.Fail("partition_by gives more than the limit of %d folders", maxPartitions).Fix("Partition by fewer or coarser columns, such as a day in place of a time.")
		}
	}
	return err
}

func (*sorter) flush() error { return nil }
