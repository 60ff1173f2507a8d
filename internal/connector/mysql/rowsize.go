package mysql

import (
	"cmp"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

const (
	// maxPageRowBytes is half an InnoDB page, less what every row carries.
	maxPageRowBytes = 8126 - 32
	// A value that can be longer than maxUnmovableBytes leaves at most movedBytes in its page.
	maxUnmovableBytes = 255
	movedBytes        = 41
	// largePointerBytes is what a text or blob counts towards maxRowBytes.
	largePointerBytes = 12
)

// storage is the most room that a column's value takes.
type storage struct {
	bytes int64
	// large values are stored apart from their row.
	large bool
	// asLarge is the text or blob type that could stand in for a varchar, char or varbinary.
	asLarge string
}

func storageOf(t types.Type) storage {
	switch d := declarationOf(t); d.Name {
	case "char", "varchar":
		return storage{bytes: t.Length * charsets[d.charset].maxBytes, asLarge: "text" + d.encoding()}
	case "varbinary":
		return storage{bytes: t.Length, asLarge: "blob"}
	case "binary":
		return storage{bytes: t.Length}
	case "decimal":
		return storage{bytes: int64(t.Precision/2 + 1)}
	case "uuid", "inet4", "inet6":
		return storage{bytes: 16}
	case "date", "time", "datetime", "timestamp", "enum", "set":
		return storage{bytes: 8}
	}
	if t.Kind == types.Bool || t.Bits > 0 {
		return storage{bytes: int64(max(t.Bits, 1)+7) / 8}
	}
	return storage{large: true}
}

func (s storage) inRow() int64 {
	switch {
	case s.large:
		return largePointerBytes
	case s.asLarge != "":
		return s.bytes + 2
	}
	return s.bytes
}

func (s storage) inPage() int64 {
	if s.large || s.bytes > maxUnmovableBytes {
		return movedBytes
	}
	return s.inRow()
}

// fitRow returns a new table's columns with as few of them made text or blob as its two limits on a row's size need.
// That only widens a column, so values that passed the planned type's guards still fit.
func fitRow(load connector.Load) connector.Columns {
	columns := slices.Clone(load.Columns)
	sizes := make([]storage, len(columns))
	var movable []int
	for i, c := range columns {
		sizes[i] = storageOf(c.Type)
		indexed := slices.ContainsFunc(load.Design.Indexes, func(index connector.Index) bool { return slices.Contains(index.Columns, c.Name) })
		if sizes[i].asLarge != "" && !indexed && !slices.Contains(load.Key, c.Name) {
			movable = append(movable, i)
		}
	}
	fit := func(limit int64, size func(storage) int64) {
		total := int64(len(columns)+7) / 8 // a bit for each NULL
		for _, s := range sizes {
			total += size(s)
		}
		slices.SortStableFunc(movable, func(a, b int) int { return cmp.Compare(size(sizes[b]), size(sizes[a])) })
		for _, i := range movable {
			saved := size(sizes[i]) - size(storage{large: true})
			if total <= limit || saved <= 0 {
				return
			}
			columns[i].Type.Native, sizes[i], total = sizes[i].asLarge, storage{large: true}, total-saved
		}
	}
	fit(maxRowBytes, storage.inRow)
	fit(maxPageRowBytes, storage.inPage)
	return columns
}
