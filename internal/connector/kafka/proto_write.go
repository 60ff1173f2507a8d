package kafka

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/json"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const protoTimestamp = "google.protobuf.Timestamp"

// protoField returns a type's name, its wire type, and the writer of its values.
func protoField(t types.Type) (string, protowire.Type, vector.Formatter) {
	raw := func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	switch {
	case t.Kind == types.Bool:
		return "bool", protowire.VarintType, raw
	case t.Kind == types.Int && t.Unsigned:
		return t.Native, protowire.VarintType, func(dst []byte, v *vector.Vector, row int) []byte { return binary.AppendUvarint(dst, v.Uint(row)) }
	case t.Kind == types.Int:
		return fmt.Sprint("int", max(t.Bits, 32)), protowire.VarintType, func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.AppendUvarint(dst, uint64(v.Int(row)))
		}
	case t.Native == "float":
		return t.Native, protowire.Fixed32Type, raw
	case t.Native == "double":
		return t.Native, protowire.Fixed64Type, raw
	case t.Kind == types.Bytes:
		return "bytes", protowire.BytesType, counted(binary.AppendUvarint, raw)
	case t.Native == protoTimestamp:
		clock := vector.NewClock(t)
		return t.Native, protowire.BytesType, counted(binary.AppendUvarint, func(dst []byte, v *vector.Vector, row int) []byte {
			moment := clock.Moment(v.Int(row))
			if text, marked := v.MarkAt(row); marked { // beyond 64 bits of nanoseconds
				at, _ := time.Parse("2006-01-02 15:04:05.999999999-07:00", text) // the guard has checked its range
				moment = types.Moment{Sec: at.Unix(), Nano: int32(at.Nanosecond())}
			}
			dst = binary.AppendUvarint(protowire.AppendTag(dst, 1, protowire.VarintType), uint64(moment.Sec))
			return binary.AppendUvarint(protowire.AppendTag(dst, 2, protowire.VarintType), uint64(moment.Nano))
		})
	}
	return "string", protowire.BytesType, counted(binary.AppendUvarint, json.ISO(t))
}

// protoSchemaOf numbers fields as the earlier schemas of their subject do, and a new field after all of theirs.
func protoSchemaOf(topic string, fields connector.Columns, earlier []protoreflect.MessageDescriptor) (text string, numbers []protowire.Number) {
	taken, highest := map[string]protowire.Number{}, protowire.Number(0)
	for _, message := range earlier {
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			taken[string(field.Name())], highest = field.Number(), max(highest, field.Number())
		}
	}
	var lines strings.Builder
	for _, field := range fields {
		if taken[field.Name] == 0 {
			highest++
			taken[field.Name] = highest
		}
		kind, _, _ := protoField(field.Type)
		if field.Type.Nullable && kind != protoTimestamp {
			kind = "optional " + kind
		}
		numbers = append(numbers, taken[field.Name])
		fmt.Fprintf(&lines, "  %s %s = %d;\n", kind, field.Name, taken[field.Name])
	}
	text = "syntax = \"proto3\";\npackage intact;\n\n"
	if strings.Contains(lines.String(), protoTimestamp) {
		text += "import \"google/protobuf/timestamp.proto\";\n\n"
	}
	return text + "message " + typeName(topic) + " {\n" + lines.String() + "}\n", numbers
}

func protoSpeller(columns connector.Columns, fields []string, numbers []protowire.Number) speller {
	places, tags, values := make([]int, len(fields)), make([]uint64, len(fields)), make([]vector.Formatter, len(fields))
	for i, name := range fields {
		var wire protowire.Type
		places[i] = columns.Index(name)
		_, wire, values[i] = protoField(columns[places[i]].Type)
		tags[i] = protowire.EncodeTag(numbers[i], wire)
	}
	return func(dst []byte, batch *vector.Batch, row int) []byte {
		dst = append(dst, 0) // the schema's first message
		for i, at := range places {
			if v := batch.Columns[at]; !v.IsNull(row) {
				dst = values[i](binary.AppendUvarint(dst, tags[i]), v, row)
			}
		}
		return dst
	}
}
