package vector

import (
	"testing"

	"github.com/intact-el/intact/internal/types"
)

const unreadable = "!text that does not read exactly as "

var parseCases = [][3]string{
	{"boolean", "TRUE", "true"},
	{"boolean", "2", unreadable + "boolean"},
	{"tinyint", "-128", "-128"},
	{"tinyint", "1.20e1", "12"},
	{"tinyint", "128", "!values outside -128 to 127"},
	{"tinyint", "", unreadable + "tinyint"},
	{"tinyint", " 1", unreadable + "tinyint"},
	{"uint64", "-0", "0"},
	{"uint64", "0.5", "!fractions"},
	{"decimal(4,2)", "-.5", "-0.50"},
	{"decimal(4,2)", "1,5", unreadable + "decimal(4,2)"},
	{"decimal(4,2)", "100", "!more than 2 digits before the point"},
	{"decimal(4,2)", "nan", "!NaN"},
	{"decimal", "+001.500", "1.500"},
	{"decimal", "-12e-4", "-0.0012"},
	{"decimal", "1e999999999", unreadable + "decimal"},
	{"double", "-0", "-0"},
	{"double", "-inf", "-Infinity"},
	{"double", "0.10000000000000001", "0.1"},
	{"double", "0x1p3", unreadable + "double"},
	{"double", "1e-400", "!numbers that a 64-bit float would round"},
	{"float", "16777217", "!numbers that a 32-bit float would round"},
	{"float", "1e39", "!numbers of this size"},
	{"date", "2024-02-29 00:00", "2024-02-29"},
	{"date", "2024-02-29 00:01", "!a time of day"},
	{"date", "2023-02-29", "!zero or impossible dates"},
	{"date", "10000-01-01", "!values outside 0001-01-01 to 9999-12-31"},
	{"date", "03/04/2024", unreadable + "date"},
	{"time(1)", "23:59:59.90", "23:59:59.9"},
	{"time(9)", "00:00:00.0000000001", "!more than 9 digits after the second"},
	{"time(0)", "24:00:00", "!values outside 00:00:00 to 23:59:59"},
	{"time(0)", "12:60", unreadable + "time(0)"},
	{"timestamp(0)", "1955-02-28T02:30", "1955-02-28 02:30:00"},
	{"timestamp(0)", "1955-02-28T02:30Z", unreadable + "timestamp(0)"},
	{"timestamp(9)", "9999-12-31 23:59:59.999999999", "9999-12-31 23:59:59.999999999"},
	{"timestamptz(0)", "2024-01-01 00:00:00 +0530", "2023-12-31 18:30:00+00:00"},
	{"timestamptz(0)", "2024-01-01 00:00:00", unreadable + "timestamptz(0)"},
	{"timestamp_offset(0)", "2024-01-01 00:00:00-00:30", "2024-01-01 00:00:00-00:30"},
	{"uuid", "0102030A-0506-0708-090a-0b0c0d0e0f10", "0102030a-0506-0708-090a-0b0c0d0e0f10"},
	{"uuid", "0102030a+0506-0708-090a-0b0c0d0e0f10", unreadable + "uuid"},
	{"varchar(2)", "😀😀", "😀😀"},
	{"string", "\xff", "!invalid UTF-8"},
	{"json", "{'a':1}", unreadable + "json"},
	{"xml", "<a/><b>c</b>", "<a/><b>c</b>"},
	{"xml", "<a>", unreadable + "xml"},
}

func parsed(of types.Type, text string) (result string, v *Vector) {
	v = New(of)
	if why := NewParser(of)(v, []byte(text)); why != Fits {
		return "!" + why.Describe(of), v
	}
	return textAt(of, v, 0), v
}

func TestParse(t *testing.T) {
	for _, c := range parseCases {
		if got, _ := parsed(logical(c[0]), c[1]); got != c[2] {
			t.Errorf("%q as %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

// Every parser appends one value, whose text it reads back unchanged, or appends nothing.
func FuzzParse(f *testing.F) {
	var all []types.Type
	for i, c := range parseCases {
		if i == 0 || c[0] != parseCases[i-1][0] {
			all = append(all, logical(c[0]).With(types.NaN|types.Infinity|types.ZeroDate))
		}
		f.Add(c[1], uint8(len(all)-1))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		of := all[int(choice)%len(all)]
		result, v := parsed(of, text)
		if v.Len() == 0 {
			if len(v.Data)+len(v.Marks)+len(v.Minutes) > 0 || result[0] != '!' {
				t.Fatalf("%q is no %s, yet left %+v", text, of, v)
			}
		} else if again, _ := parsed(of, result); v.Len() != 1 || again != result {
			t.Fatalf("%q reads as the %s %q, which reads as %q", text, of, result, again)
		}
	})
}
