package manifest

import (
	"encoding"
	"reflect"
)

// Schema is the part of JSON Schema that a manifest needs.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Closed      *bool              `json:"additionalProperties,omitempty"`
	Values      map[string]*Schema `json:"patternProperties,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// JSONSchema describes a manifest from the same types that Parse checks it against. It is
// in draft 7, which editors know best. Only Parse knows the rules that join several keys.
func JSONSchema() *Schema {
	root := schemaOfStruct(reflect.TypeFor[Manifest]())
	root.Dialect, root.Title, root.Type = "http://json-schema.org/draft-07/schema#", "intact manifest", []string{"object"}
	root.Required = []string{"source", "sink"}
	root.Definitions = map[string]*Schema{
		"endpoint": schemaOfStruct(reflect.TypeFor[Endpoint]()),
		"table":    schemaOfStruct(reflect.TypeFor[Table]()),
		"text":     {Type: []string{"string", "number", "boolean", "null"}},
		"variable": {Type: []string{"string", "null"}, Pattern: `\$\{`},
	}
	return root
}

func defined(name string) *Schema { return &Schema{Ref: "#/definitions/" + name} }

func either(schemas ...*Schema) *Schema { return &Schema{AnyOf: schemas} }

func schemaOfStruct(t reflect.Type) *Schema {
	schema := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, Closed: new(false)}
	for key, field := range fieldsOf(t) {
		schema.Properties[key] = schemaOf(field)
	}
	return schema
}

func schemaOf(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch value := reflect.New(t).Interface().(type) {
	case *Endpoint:
		return defined("endpoint")
	case *Table:
		return either(defined("table"), &Schema{Type: []string{"string"}})
	case *List, *CommaList:
		return either(defined("text"), schemaOf(reflect.TypeFor[[]string]()))
	case encoding.TextUnmarshaler:
		return defined("text")
	case Choice:
		return either(&Schema{Enum: value.Choices()}, defined("variable"))
	}
	switch t.Kind() {
	case reflect.Struct:
		return schemaOfStruct(t)
	case reflect.Map:
		return &Schema{Type: []string{"object", "null"}, Values: map[string]*Schema{".*": schemaOf(t.Elem())}}
	case reflect.Slice:
		return &Schema{Type: []string{"array", "null"}, Items: schemaOf(t.Elem())}
	case reflect.Bool:
		return either(&Schema{Type: []string{"boolean"}}, defined("variable"))
	case reflect.Int, reflect.Int64:
		return either(&Schema{Type: []string{"integer"}, Minimum: new(0)}, defined("variable"))
	case reflect.Float64:
		return either(&Schema{Type: []string{"number"}, Minimum: new(0)}, defined("variable"))
	}
	return defined("text")
}
