package clickhouse

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

const (
	maxBlockRows   = 1 << 30
	maxHeaderBytes = 16 << 20
)

var (
	errMalformed     = errors.New("unexpected data in the result")
	errBlockTooLarge = fault.Fail("a block from ClickHouse has more than 4 GiB of one column").Fix("Add %smax_block_size=64 to the source's address.", settingPrefix)
)

// blockFunc is a function as a proto.Result.
type blockFunc func(r *proto.Reader, revision int, block proto.Block) error

func (f blockFunc) DecodeResult(r *proto.Reader, revision int, block proto.Block) error {
	return f(r, revision, block)
}

// textRows gathers a result whose columns are all of type String.
type textRows [][]string

func (t *textRows) DecodeResult(r *proto.Reader, revision int, block proto.Block) error {
	if block.Columns < 1 || block.Rows < 0 || block.Rows > maxBlockRows {
		return errMalformed
	}
	first := len(*t)
	for range block.Columns {
		native, err := readColumnHeader(r, revision)
		if err != nil {
			return err
		}
		if native != "String" {
			return fmt.Errorf("%w: a column of type %.100q in place of String", errMalformed, native)
		}
		column := vector.New(anyBytes)
		if err := readStrings(r, column, block.Rows); err != nil {
			return err
		}
		*t = append(*t, make([][]string, first+block.Rows-len(*t))...)
		for row := range block.Rows {
			(*t)[first+row] = append((*t)[first+row], string(column.Bytes(row)))
		}
	}
	return nil
}

// readColumnHeader reads what precedes a column's values, and returns its type.
func readColumnHeader(r *proto.Reader, revision int) (string, error) {
	var text []byte
	for range 2 { // the name, then the type
		length, err := r.UVarInt()
		if err != nil {
			return "", err
		}
		if length > maxHeaderBytes {
			return "", errMalformed
		}
		if text, err = readMore(r, text[:0], int(length)); err != nil {
			return "", err
		}
	}
	if proto.FeatureCustomSerialization.In(revision) {
		if custom, err := r.Bool(); err != nil {
			return "", err
		} else if custom {
			return "", fmt.Errorf("%w: a column with a serialization of its own", errMalformed)
		}
	}
	return string(text), nil
}

// readMore appends n bytes. Memory follows the bytes that arrive, not the number that is claimed.
func readMore(r io.Reader, data []byte, n int) ([]byte, error) {
	const firstStep = 16 << 20
	for n > 0 {
		start, step := len(data), min(n, max(firstStep, len(data)))
		data = slices.Grow(data, step)[:start+step]
		if _, err := io.ReadFull(r, data[start:]); errors.Is(err, io.EOF) {
			return data[:start], io.ErrUnexpectedEOF
		} else if err != nil {
			return data[:start], err
		}
		n -= step
	}
	return data, nil
}

// readStrings appends strings that each follow their length. It must not read past the last,
// but each one takes at least a byte, so it can read ahead a byte for every row that is left.
// The bytes land in v, where the lengths are then squeezed out.
func readStrings(r io.Reader, v *vector.Vector, rows int) (err error) {
	data := v.Data
	kept, parsed := len(data), len(data)
	for rows > 0 {
		length, prefix := binary.Uvarint(data[parsed:])
		if prefix < 0 {
			return errMalformed
		}
		if length > math.MaxUint32 || uint64(kept)+length > math.MaxUint32 {
			return errBlockTooLarge
		}
		missing := rows
		if end := parsed + prefix + int(length); prefix > 0 && end <= len(data) {
			kept += copy(data[kept:], data[parsed+prefix:end])
			v.Offsets = append(v.Offsets, uint32(kept))
			parsed = end
			rows--
			continue
		} else if prefix > 0 {
			missing = end - len(data) + rows - 1
		}
		if data, err = readMore(r, data, missing); err != nil {
			return err
		}
	}
	v.Data = data[:kept]
	return nil
}
