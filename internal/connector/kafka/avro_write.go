package kafka

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/json"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var notInNames = regexp.MustCompile(`\W`)

// typeName returns a topic's name as that of a record or message.
func typeName(topic string) string { return "Row_" + notInNames.ReplaceAllString(topic, "_") }

// avroSchemaOf gives a nullable field a default, by which a registry takes it as a compatible addition.
func avroSchemaOf(topic string, fields connector.Columns) string {
	spelt := make([]string, len(fields))
	for i, field := range fields {
		kind, _ := avroField(field.Type)
		if field.Type.Nullable {
			kind = `["null",` + kind + `],"default":null`
		}
		spelt[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, field.Name, kind)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"namespace":"intact","fields":[%s]}`, typeName(topic), strings.Join(spelt, ","))
}

// avroField returns a type's schema, and the writer of its values.
func avroField(t types.Type) (string, vector.Formatter) {
	long := func(dst []byte, v *vector.Vector, row int) []byte { return binary.AppendVarint(dst, v.Int(row)) }
	logical := func(kind string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, kind, t.Native) }
	raw := func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	switch t.Native {
	case "boolean", "double", "float":
		return `"` + t.Native + `"`, raw
	case "int8", "int16", "int32":
		return `"int"`, long
	case "int64", "integer":
		return `"long"`, long
	case "date", "time-millis":
		return logical("int"), long
	case "time-micros", "timestamp-millis", "timestamp-micros", "timestamp-nanos", "local-timestamp-millis", "local-timestamp-micros", "local-timestamp-nanos":
		return logical("long"), long
	case "uuid":
		return logical("string"), counted(binary.AppendVarint, json.ISO(t))
	}
	switch {
	case t.Kind == types.Decimal && !t.Unbounded():
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale), counted(binary.AppendVarint, twosComplement)
	case t.Kind == types.Bytes:
		return `"bytes"`, counted(binary.AppendVarint, raw)
	}
	return `"string"`, counted(binary.AppendVarint, json.ISO(t))
}

// counted puts a value's length before it.
func counted[Count int64 | uint64](appendCount func([]byte, Count) []byte, value vector.Formatter) vector.Formatter {
	var text []byte
	return func(dst []byte, v *vector.Vector, row int) []byte {
		text = value(text[:0], v, row)
		return append(appendCount(dst, Count(len(text))), text...)
	}
}

// twosComplement writes an unscaled decimal in as few bytes as hold it, most significant first.
func twosComplement(dst []byte, v *vector.Vector, row int) []byte {
	start := len(dst)
	if v.Width > 0 {
		dst = append(dst, v.Bytes(row)...)
		slices.Reverse(dst[start:])
	} else { // its text has all the digits of its scale
		n, _ := new(big.Int).SetString(strings.Replace(string(v.Bytes(row)), ".", "", 1), 10)
		size := n.BitLen()/8 + 1
		dst = append(dst, n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))...)
	}
	spare := start
	for spare+1 < len(dst) && dst[spare] == byte(int8(dst[spare+1])>>7) {
		spare++
	}
	return append(dst[:start], dst[spare:]...)
}

func avroSpeller(columns connector.Columns, fields []string) speller {
	places, values := make([]int, len(fields)), make([]vector.Formatter, len(fields))
	for i, name := range fields {
		places[i] = columns.Index(name)
		_, values[i] = avroField(columns[places[i]].Type)
	}
	return func(dst []byte, batch *vector.Batch, row int) []byte {
		for i, at := range places {
			switch v := batch.Columns[at]; {
			case !columns[at].Type.Nullable:
				dst = values[i](dst, v, row)
			case v.IsNull(row):
				dst = binary.AppendVarint(dst, 0)
			default:
				dst = values[i](binary.AppendVarint(dst, 1), v, row)
			}
		}
		return dst
	}
}
