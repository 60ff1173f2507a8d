package types

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseDeclaration(t *testing.T) {
	for text, want := range map[string]Declaration{
		"  INT\tUnsigned ":                      {Name: "int unsigned"},
		"TIMESTAMP(3)WITH TIME ZONE":            {"timestamp with time zone", []string{"3"}},
		"Map(String, Tuple(a Int8, b Int8))":    {"map", []string{"String", "Tuple(a Int8, b Int8)"}},
		`enum('a,b', 'it''s', 'c\')', "(", '')`: {"enum", []string{`'a,b'`, `'it''s'`, `'c\')'`, `"("`, `''`}},
		"Tuple()":                               {Name: "tuple"},
		"decimal(5,)":                           {"decimal", []string{"5", ""}},
	} {
		if got, err := ParseDeclaration(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestImpossibleDeclarations(t *testing.T) {
	for text, words := range map[string]string{
		"decimal(5,9)":             "the nearest valid form is decimal(9,9)",
		"decimal(0)":               "the nearest valid form is decimal(1,0)",
		"decimal(5,-1)":            "the nearest valid form is decimal(5,0)",
		"decimal(a)":               "takes a precision and a scale",
		"decimal(1,1,1)":           "takes a precision and a scale",
		"timestamp(12)":            "such as timestamp(9)",
		"varchar(0)":               "such as varchar(1)",
		"int(11)":                  "takes no arguments",
		"int)":                     "never opened",
		`varchar('\`:               "lacks a closing",
		"":                         "unknown type",
		strings.Repeat("(", 1<<20): "nested more than 64 deep",
	} {
		if _, err := ParseLogical(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.30s: got %v, want %q", text, err, words)
		}
	}
}

func FuzzParseLogical(f *testing.F) {
	for _, name := range LogicalNames() {
		f.Add(name)
		f.Add(name + "(7)")
	}
	f.Add("Decimal ( 38 , 10 )")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseLogical(text)
		if err != nil {
			return
		}
		if again, err := ParseLogical(parsed.String()); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Errorf("%q is named %s, which reads as %+v, %v", text, parsed, again, err)
		}
		if fit := Compare(parsed, parsed); fit.Verdict != Exact {
			t.Errorf("%s into itself is %v", parsed, fit)
		}
	})
}
