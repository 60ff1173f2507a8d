package parquet

import (
	"context"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"
)

// header is a PageHeader of parquet.thrift, whose generated type arrow-go does not export.
type header struct {
	kind, size, storedSize int32
	checksum               int32
	hasChecksum            bool

	values, encoding int32
	// The levels of a page of the first version have encodings, and those of the second lengths.
	defEncoding, repEncoding int32
	nulls, rows              int32
	defBytes, repBytes       int32
	uncompressed             bool
}

const (
	dataPage       = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

func readHeader(ctx context.Context, in thrift.TProtocol) (h header, _ error) {
	numbers := func(fields ...*int32) func(int16, thrift.TType) (bool, error) {
		return func(id int16, kind thrift.TType) (known bool, err error) {
			if id < 1 || int(id) > len(fields) || kind != thrift.I32 {
				return false, nil
			}
			*fields[id-1], err = in.ReadI32(ctx)
			return true, err
		}
	}
	err := readStruct(ctx, in, func(id int16, kind thrift.TType) (bool, error) {
		switch {
		case kind != thrift.STRUCT:
			h.hasChecksum = h.hasChecksum || id == 4
			return numbers(&h.kind, &h.size, &h.storedSize, &h.checksum)(id, kind)
		case id == 5:
			return true, readStruct(ctx, in, numbers(&h.values, &h.encoding, &h.defEncoding, &h.repEncoding))
		case id == 7:
			return true, readStruct(ctx, in, numbers(&h.values, &h.encoding))
		case id == 8:
			return true, readStruct(ctx, in, func(id int16, kind thrift.TType) (bool, error) {
				if id == 7 && kind == thrift.BOOL {
					compressed, err := in.ReadBool(ctx)
					h.uncompressed = !compressed
					return true, err
				}
				return numbers(&h.values, &h.nulls, &h.rows, &h.encoding, &h.defBytes, &h.repBytes)(id, kind)
			})
		}
		return false, nil
	})
	levels := int64(h.defBytes) + int64(h.repBytes)
	if err == nil && (min(h.size, h.storedSize, h.values, h.defBytes, h.repBytes) < 0 || levels > int64(min(h.size, h.storedSize))) {
		err = errors.New("a page has impossible sizes")
	}
	return h, err
}

// readStruct offers each field to read, and skips those that it does not know.
func readStruct(ctx context.Context, in thrift.TProtocol, read func(id int16, kind thrift.TType) (known bool, _ error)) error {
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if kind == thrift.STOP {
			return in.ReadStructEnd(ctx)
		}
		known, err := read(id, kind)
		if err == nil && !known {
			err = in.Skip(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
}
