package matrix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/intact-el/intact/internal/fault"
)

// maxListSize holds a hundred times the columns of the widest table.
const maxListSize = 64 << 20

// ListedColumn is one item of a JSON list of columns.
type ListedColumn struct {
	Name string `json:"name"`
	Type string `json:"dtype"`
	// Nullable adds to what the type's spelling says.
	Nullable catalogFlag `json:"nullable"`
	// Key marks a source's key column, for which some sinks choose another type.
	Key catalogFlag `json:"key"`
}

// catalogFlag is a boolean in any of the spellings that catalogs export.
type catalogFlag bool

func (f *catalogFlag) UnmarshalJSON(data []byte) error {
	switch strings.ToLower(strings.Trim(string(data), `"`)) {
	case "true", "yes", "y", "1":
		*f = true
	case "false", "no", "n", "0", "null":
		*f = false
	default:
		return fmt.Errorf("%.40s is neither true nor false", data)
	}
	return nil
}

// ReadColumns reads a JSON list of {name, dtype, nullable}. Path names it in errors.
func ReadColumns(path string, r io.Reader) ([]ListedColumn, error) {
	columns, err := decodeColumns(r)
	if err != nil {
		return nil, fault.Refuse("%s: %w", path, err).
			Fix(`The file is a JSON list such as [{"name": "id", "dtype": "int", "nullable": false}].`)
	}
	return columns, nil
}

func decodeColumns(r io.Reader) ([]ListedColumn, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxListSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxListSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxListSize>>20)
	}
	var columns []ListedColumn
	if err := json.Unmarshal(data, &columns); err != nil {
		return nil, locate(data, err)
	}
	if len(columns) == 0 {
		return nil, errors.New("it lists no columns")
	}
	seen := make(map[string]bool, len(columns))
	for i, column := range columns {
		switch {
		case column.Name == "":
			return nil, fmt.Errorf("column %d has no name", i+1)
		case strings.TrimSpace(column.Type) == "":
			return nil, fmt.Errorf("column %q has no dtype", column.Name)
		case seen[column.Name]:
			return nil, fmt.Errorf("column %q is listed twice", column.Name)
		}
		seen[column.Name] = true
	}
	return columns, nil
}

// locate restates a decoding error with its line, and without the names of Go's types.
func locate(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: a JSON %s cannot stand here", line(wrong.Offset), wrong.Value)
	}
	return err
}
