package clickhouse

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// appendValue appends one row of a vector in some format.
type appendValue func(dst []byte, v *vector.Vector, row int) ([]byte, error)

// encoder writes a column's values in the binary form that Native and RowBinary share.
type encoder struct {
	// bare is the column's type without wrappers. The server adds LowCardinality itself.
	bare     string
	nullable bool
	value    appendValue
	// filler stands under a NULL in a Native block.
	filler []byte
	// asStored is set where a vector's data is already the column's.
	asStored bool
}

var little = binary.LittleEndian

func newEncoder(column connector.Column) (encoder, error) {
	t := column.Type
	if t.Kind == types.Opaque { // RowBinary, its NULL flag included
		return encoder{bare: t.Native, value: appendStored}, nil
	}
	var e encoder
	e.bare, e.nullable = core(t.Native)
	width := vector.Width(t)
	switch family(e.bare) {
	case "String":
		e.value, width = appendString, 1
	case "FixedString":
		e.value, width = appendStored, int(t.Length)
	case "UUID":
		e.value = appendUUID
	case "Date":
		e.value, width = appendLow(2), 2
	case "DateTime", "Time":
		e.value, width = appendLow(4), 4
	case "BFloat16":
		e.value, width = appendBFloat16, 2
	case "IPv4":
		e.value, width = appendIPv4, 4
	case "IPv6":
		e.value, width = appendIPv6, 16
	case "Enum8", "Enum16":
		return e.forEnum()
	default:
		if width == 0 {
			return e, fault.Refuse("column %q: a column of type %s takes values only from the same type", column.Name, t.Native)
		}
		e.value, e.asStored = appendStored, true
	}
	e.filler = make([]byte, width)
	return e, nil
}

func (e encoder) forEnum() (encoder, error) {
	values, err := enumValues(arguments(e.bare))
	if err != nil {
		return e, err
	}
	width := 2
	if family(e.bare) == "Enum8" {
		width = 1
	}
	numbers := make(map[string][]byte, len(values))
	for _, value := range values {
		numbers[value.label] = little.AppendUint16(nil, uint16(value.number))[:width]
	}
	e.filler = numbers[values[0].label]
	e.value = func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		number, ok := numbers[string(v.Bytes(row))]
		if !ok {
			return dst, fmt.Errorf("%.100q is not a label of the enum", v.Bytes(row))
		}
		return append(dst, number...), nil
	}
	return e, nil
}

// appendColumn appends every row of v, as a Native block holds them after the map of NULLs.
func (e *encoder) appendColumn(dst []byte, v *vector.Vector) (_ []byte, err error) {
	if e.bare == "String" {
		return appendStrings(dst, v), nil
	}
	for row := range v.Len() {
		if v.IsNull(row) {
			dst = append(dst, e.filler...)
		} else if dst, err = e.value(dst, v, row); err != nil {
			break
		}
	}
	return dst, err
}

func appendStrings(dst []byte, v *vector.Vector) []byte {
	data, start := v.Data, v.Offsets[0]
	for _, end := range v.Offsets[1:] {
		dst = append(binary.AppendUvarint(dst, uint64(end-start)), data[start:end]...)
		start = end
	}
	return dst
}

func appendString(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	text := v.Bytes(row)
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...), nil
}

func appendStored(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	return append(dst, v.Bytes(row)...), nil
}

// appendLow narrows a little-endian number that the guards have kept in range.
func appendLow(width int) appendValue {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		return append(dst, v.Bytes(row)[:width]...), nil
	}
}

func appendUUID(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	dst = append(dst, v.Bytes(row)...)
	flipUUID(dst[len(dst)-16:])
	return dst, nil
}

// flipUUID converts between the order of a UUID's text and the server's two little-endian halves.
func flipUUID(id []byte) {
	little.PutUint64(id, binary.BigEndian.Uint64(id))
	little.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:]))
}

func appendBFloat16(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	bits := little.Uint32(v.Bytes(row))
	if uint16(bits) != 0 {
		return dst, fmt.Errorf("BFloat16 would round %v", math.Float32frombits(bits))
	}
	return little.AppendUint16(dst, uint16(bits>>16)), nil
}

func appendIPv4(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	address, err := netip.ParseAddr(vector.String(v.Bytes(row)))
	if err != nil || !address.Is4() {
		return dst, fmt.Errorf("%q is not an IPv4 address", v.Bytes(row))
	}
	octets := address.As4()
	return little.AppendUint32(dst, binary.BigEndian.Uint32(octets[:])), nil
}

func appendIPv6(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	address, err := netip.ParseAddr(vector.String(v.Bytes(row)))
	if err != nil || !address.Is6() || address.Zone() != "" {
		return dst, fmt.Errorf("%q is not an IPv6 address", v.Bytes(row))
	}
	octets := address.As16()
	return append(dst, octets[:]...), nil
}
