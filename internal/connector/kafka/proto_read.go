package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/intact-el/intact/internal/connector"
)

// builtIn are the files that a registry has without being given them, as far as they describe values.
var builtIn = map[string]string{
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto":  `syntax = "proto3"; package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/decimal.proto":    `syntax = "proto3"; package google.type; message Decimal { string value = 1; }`,
	"google/type/money.proto":      `syntax = "proto3"; package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; } extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; } extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

func compileProto(text string, imports map[string]string) (protoreflect.MessageDescriptors, error) {
	const own = "intact/value.proto"
	files := maps.Clone(builtIn)
	maps.Copy(files, imports)
	files[own] = text
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(files)})}
	compiled, err := compiler.Compile(context.Background(), own)
	if err != nil {
		return nil, err
	}
	if compiled[0].Messages().Len() == 0 {
		return nil, errors.New("it has no message")
	}
	return compiled[0].Messages(), nil
}

// parseProto gives the fields of the first message. Those of any other are met as they come.
func parseProto(text string, imports map[string]string) (*schema, error) {
	messages, err := compileProto(text, imports)
	if err != nil {
		return nil, err
	}
	s := &schema{toJSON: func(dst, payload []byte, embedded func(string) bool) ([]byte, error) {
		descriptor, payload, err := chosenMessage(messages, payload)
		if err != nil {
			return dst, err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(payload, message); err != nil {
			return dst, err
		}
		return appendFields(dst, message, embedded)
	}}
	for fields, i := messages.Get(0).Fields(), 0; i < fields.Len(); i++ {
		field := fields.Get(i)
		t := named(field.Kind().String())
		if field.Message() != nil {
			t = named(string(field.Message().FullName()))
		}
		if t.Kind == 0 || field.Cardinality() == protoreflect.Repeated {
			t = named("json")
		}
		s.fields = append(s.fields, connector.Column{Name: string(field.Name()), Type: t.OrNull(field.HasPresence())})
	}
	return s, nil
}

// chosenMessage reads the path to a message's type, which comes before it. An empty one is the first type.
func chosenMessage(messages protoreflect.MessageDescriptors, payload []byte) (protoreflect.MessageDescriptor, []byte, error) {
	chosen := messages.Get(0)
	steps, size := binary.Varint(payload)
	for ; size > 0 && steps > 0; steps-- {
		var index int64
		payload = payload[size:]
		if index, size = binary.Varint(payload); index < 0 || index >= int64(messages.Len()) {
			return nil, nil, errors.New("it names a type that its schema lacks")
		}
		chosen = messages.Get(int(index))
		messages = chosen.Messages()
	}
	if size <= 0 {
		return nil, nil, errors.New("it ends before its type is named")
	}
	return chosen, payload[size:], nil
}

func appendFields(dst []byte, message protoreflect.Message, embedded func(string) bool) (_ []byte, err error) {
	if len(message.GetUnknown()) > 0 {
		return dst, errors.New("it has a field that its schema lacks")
	}
	dst = append(dst, '{')
	for fields, i := message.Descriptor().Fields(), 0; i < fields.Len() && err == nil; i++ {
		field := fields.Get(i)
		if field.HasPresence() && !message.Has(field) {
			continue
		}
		name, value := string(field.Name()), message.Get(field)
		if dst = appendName(dst, name); field.Kind() == protoreflect.StringKind && !field.IsList() && embedded != nil && embedded(name) {
			dst, err = appendEmbedded(dst, []byte(value.String()))
		} else {
			dst, err = appendField(dst, field, value)
		}
		dst = append(dst, ',')
	}
	return closed(dst, '}'), err
}

func appendField(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value) (_ []byte, err error) {
	switch {
	case field.IsList():
		dst = append(dst, '[')
		for list, i := value.List(), 0; i < list.Len() && err == nil; i++ {
			dst, err = appendProtoValue(dst, field, list.Get(i))
			dst = append(dst, ',')
		}
		return closed(dst, ']'), err
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		dst = append(dst, '{')
		for i := 0; i < len(keys) && err == nil; i++ {
			dst, err = appendProtoValue(appendName(dst, keys[i].String()), field.MapValue(), value.Map().Get(keys[i]))
			dst = append(dst, ',')
		}
		return closed(dst, '}'), err
	}
	return appendProtoValue(dst, field, value)
}

func appendProtoValue(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value) ([]byte, error) {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, value.Bool()), nil
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, value.Uint(), 10), nil
	case protoreflect.FloatKind:
		return appendFloat(dst, value.Float(), 32), nil
	case protoreflect.DoubleKind:
		return appendFloat(dst, value.Float(), 64), nil
	case protoreflect.StringKind:
		return appendString(dst, value.String())
	case protoreflect.BytesKind:
		return appendBase64(dst, value.Bytes()), nil
	case protoreflect.EnumKind:
		if symbol := field.Enum().Values().ByNumber(value.Enum()); symbol != nil {
			return appendString(dst, symbol.Name())
		}
		return fmt.Appendf(dst, `"%d"`, value.Enum()), nil
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return appendMessage(dst, value.Message())
	}
	return strconv.AppendInt(dst, value.Int(), 10), nil
}

// appendMessage writes a well-known type as the value that it stands for.
func appendMessage(dst []byte, message protoreflect.Message) ([]byte, error) {
	fields := message.Descriptor().Fields()
	part := func(i int) int64 { return message.Get(fields.Get(i)).Int() }
	switch name := message.Descriptor().FullName(); {
	case name == "google.protobuf.Timestamp":
		return append(time.Unix(part(0), part(1)).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
	case name == "google.protobuf.Duration":
		sign := map[bool]string{true: "-"}[part(0) < 0 || part(1) < 0]
		return fmt.Appendf(dst, `"%sPT%d.%09dS"`, sign, max(part(0), -part(0)), max(part(1), -part(1))), nil
	case name == "google.type.Date":
		return fmt.Appendf(dst, `"%04d-%02d-%02d"`, part(0), part(1), part(2)), nil
	case name == "google.type.TimeOfDay":
		return fmt.Appendf(dst, `"%02d:%02d:%02d.%09d"`, part(0), part(1), part(2), part(3)), nil
	case name == "confluent.type.Decimal":
		return appendDecimal(dst, message.Get(fields.Get(0)).Bytes(), part(2))
	case name == "google.protobuf.Value":
		if set := message.WhichOneof(message.Descriptor().Oneofs().Get(0)); set != nil && set.Kind() != protoreflect.EnumKind {
			return appendField(dst, set, message.Get(set))
		}
		return append(dst, "null"...), nil
	case fields.Len() == 1 && (name.Parent() == "google.protobuf" || name == "google.type.Decimal"): // the wrappers, Struct and ListValue
		return appendField(dst, fields.Get(0), message.Get(fields.Get(0)))
	}
	return appendFields(dst, message, nil)
}
