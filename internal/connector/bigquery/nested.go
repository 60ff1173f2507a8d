package bigquery

import (
	"errors"
	"regexp"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// nestedTypes makes the types that hold others. Nothing lands in them.
type nestedTypes struct{ elements types.Catalog }

func container(name string, elements ...string) types.Type {
	return types.NewJSON().AsClosed().Named(system, name+"<"+strings.Join(elements, ", ")+">")
}

func (n nestedTypes) array(d types.Declaration) (types.Type, error) {
	if len(d.Args) != 1 {
		return types.Type{}, errors.New("an array takes the type of its elements, such as ARRAY<INT64>")
	}
	element, err := n.elements.Parse(d.Args[0])
	if strings.HasPrefix(element.Native, "ARRAY") {
		err = errors.New("an array cannot hold arrays; put a struct between them, as in ARRAY<STRUCT<items ARRAY<INT64>>>")
	}
	return container("ARRAY", element.Native), err
}

var structField = regexp.MustCompile("(?s)^(\\w+|`[^`]+`)\\s+(.+)$")

func (n nestedTypes) record(d types.Declaration) (types.Type, error) {
	fields := make([]string, len(d.Args))
	for i, arg := range d.Args {
		match := structField.FindStringSubmatch(arg)
		if match == nil {
			return types.Type{}, errors.New("a struct takes a name and a type for each field, such as STRUCT<id INT64>")
		}
		field, err := n.elements.Parse(match[2])
		if err != nil {
			return field, err
		}
		fields[i] = match[1] + " " + field.Native
	}
	return container("STRUCT", fields...), nil
}

func (nestedTypes) period(d types.Declaration) (types.Type, error) {
	switch element := strings.ToUpper(strings.Join(d.Args, ",")); element {
	case "DATE", "DATETIME", "TIMESTAMP":
		return container("RANGE", element), nil
	}
	return types.Type{}, errors.New("a range is one of RANGE<DATE>, RANGE<DATETIME> and RANGE<TIMESTAMP>")
}
