// Package hive reads the columns that Hive, Spark and DuckDB keep in folder names such as year=2024.
package hive

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Null is the value of a folder whose rows have none.
const Null = "__HIVE_DEFAULT_PARTITION__"

// Folder is the name of a folder, cut at its equals sign.
type Folder struct{ Key, Value string }

// Folders returns the unbroken run of key=value folders directly above a file, outermost first.
// Of two with one key, the inner counts.
func Folders(path string) (folders []Folder) {
	names := strings.Split(filepath.ToSlash(path), "/")
	for _, name := range slices.Backward(names[:len(names)-1]) {
		key, value, found := strings.Cut(name, "=")
		if !found || key == "" {
			break
		}
		if key = unescape(key); !slices.ContainsFunc(folders, func(f Folder) bool { return f.Key == key }) {
			folders = append(folders, Folder{key, unescape(value)})
		}
	}
	slices.Reverse(folders)
	return folders
}

// unescape leaves a name such as 100% as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return text
}

// Column is a key of some files' folders.
type Column struct {
	connector.Column
	// Values has a row for each file.
	Values *vector.Vector
}

// Columns returns the keys of the files' folders, in the declared types or in those that their values show.
func Columns(files []store.File, declared map[string]types.Type) ([]Column, error) {
	notation, err := infer.NewNotation("", "", nil)
	if err != nil {
		return nil, err
	}
	var keys []string
	folders := make([][]Folder, len(files))
	for i, file := range files {
		folders[i] = Folders(file.Path)
		for _, folder := range folders[i] {
			if !slices.Contains(keys, folder.Key) {
				keys = append(keys, folder.Key)
			}
		}
	}
	columns := make([]Column, len(keys))
	for i, key := range keys {
		block := valuesOf(key, folders)
		seen := observe(block, notation, declared[key])
		inferred := !seen.Declared()
		if kind := seen.Type().Kind; inferred && (kind == types.Decimal || kind == types.Float) {
			seen = observe(block, notation, types.NewText(0)) // version=1.10 is not version=1.1
		}
		columns[i] = Column{connector.Column{Name: key, Type: seen.Type(), Inferred: inferred}, vector.New(seen.Type())}
		if err := seen.Parser(true).Append(columns[i].Values, block, 0); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func valuesOf(key string, folders [][]Folder) *infer.Block {
	block := &infer.Block{File: "the folders of " + key, Names: []string{key}}
	for file, above := range folders {
		cell := infer.Cell{Start: uint32(len(block.Data))}
		if i := slices.IndexFunc(above, func(f Folder) bool { return f.Key == key }); i >= 0 && above[i].Value != Null {
			block.Data, cell.Form = append(block.Data, above[i].Value...), infer.Bare
			if above[i].Value == "" {
				cell.Form = infer.Quoted
			}
		}
		cell.End = uint32(len(block.Data))
		block.Cells, block.Lines = append(block.Cells, cell), append(block.Lines, file+1)
	}
	return block
}

func observe(block *infer.Block, notation infer.Notation, declared types.Type) *infer.Column {
	column := infer.NewColumn(notation, declared)
	column.Observe(block, 0)
	return column
}
