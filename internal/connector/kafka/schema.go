package kafka

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/intact-el/intact/internal/types"
)

// parseSchema reads one field's schema: a quoted name, a union, or an object.
func parseSchema(text string) (types.Type, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return types.Type{}, fmt.Errorf(`the schema is not valid JSON (%w); write one such as ["null","long"]`, err)
	}
	return fromSchema(tree)
}

func fromSchema(tree any) (types.Type, error) {
	switch node := tree.(type) {
	case string:
		return parseName(node)
	case []any:
		return fromUnion(node)
	case map[string]any:
		return fromObject(node)
	}
	return types.Type{}, errors.New(`a schema is a name, a union or an object with a "type", such as {"type":"int","logicalType":"date"}`)
}

// fromUnion gives a nullable type for null and one other, and JSON for several others.
func fromUnion(branches []any) (types.Type, error) {
	var (
		others   []types.Type
		nullable bool
	)
	for _, branch := range branches {
		t, err := fromSchema(branch)
		if err != nil {
			return t, err
		}
		if nullable = nullable || t.Nullable; t.Native != "null" {
			others = append(others, t)
		}
	}
	switch len(others) {
	case 0:
		return parseName("null")
	case 1:
		return others[0].OrNull(nullable), nil
	}
	t, err := parseName("json")
	return t.OrNull(nullable), err
}

func fromObject(node map[string]any) (types.Type, error) {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if branches, ok := node[keyword].([]any); ok {
			return fromUnion(branches)
		}
	}
	base, err := fromSchema(node["type"])
	if err != nil {
		return base, err
	}
	number := func(key string) float64 {
		n, _ := node[key].(float64)
		return n
	}
	logical, _ := node["logicalType"].(string)
	format, _ := node["format"].(string)
	var names []string
	switch {
	case logical == "decimal":
		names = append(names, fmt.Sprintf("decimal(%g,%g)", number("precision"), number("scale")))
	case logical != "":
		names = append(names, logical)
	case format != "" && base.Native == "string":
		names = append(names, "string("+format+")")
	}
	if node["type"] == "fixed" {
		names = append(names, fmt.Sprintf("fixed(%.0f)", number("size")))
	}
	// Avro has a reader ignore a logical type that is unknown or invalid.
	for _, name := range names {
		if t, err := parseName(name); err == nil {
			return t.OrNull(base.Nullable), nil
		}
	}
	return base, nil
}
