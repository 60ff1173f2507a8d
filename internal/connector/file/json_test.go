package file

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/intact-el/intact/internal/types"
)

const (
	firstObject  = `{"id":1,"name":"Größe","price":1234.50,"day":"2024-04-03"}`
	secondObject = `{"id":2,"name":"Bo","price":null,"day":"2024-04-25"}`
	cleanLines   = firstObject + "\n" + secondObject + "\n"
	cleanList    = "[" + firstObject + "," + secondObject + "]"
)

func TestJSONAsPeopleSaveIt(t *testing.T) {
	indented := strings.NewReplacer("{", "{\n  ", ",", ",\n  ", ":", ": ", "}", "\n}").Replace
	for name, c := range map[string]struct {
		text string
		options
	}{
		"lines":              {text: cleanLines},
		"CRLF and blanks":    {text: "\r\n" + strings.ReplaceAll(cleanLines, "\n", " \r\n\r\n")},
		"CR":                 {text: strings.ReplaceAll(cleanLines, "\n", "\r")},
		"joined files":       {text: "\ufeff" + firstObject + "\n\ufeff" + secondObject},
		"a list":             {text: "\ufeff" + cleanList},
		"an indented list":   {text: "[\n" + indented(cleanList[1:])},
		"a list, by line":    {text: "[" + firstObject + ",\n" + secondObject + "]"},
		"indented objects":   {text: indented(cleanLines)},
		"no separators":      {text: firstObject + secondObject},
		"escapes":            {text: strings.NewReplacer("öß", `\u00f6\u00DF`, `"id"`, `"\u0069d"`).Replace(cleanLines)},
		"keys out of order":  {text: firstObject + "\n" + `{"day":"2024-04-25","name":"Bo","id":2,"id":2}`},
		"German dates":       {text: strings.NewReplacer("2024-04-03", "03.04.2024", "2024-04-25", "25.04.2024").Replace(cleanLines)},
		"stated UTF-16":      {text: utf16(cleanLines, unicode.LittleEndian, unicode.UseBOM), options: options{Encoding: "utf-16"}},
		"a path":             {text: `{"meta":{"items":[0]},"data":{"items":` + cleanList + `},"next":null}`, options: options{RecordsPath: "data.items"}},
		"a path in pages":    {text: `{"a.b":[` + firstObject + "]}\n" + `{"a.b":null}{"a.b":` + secondObject + "}", options: options{RecordsPath: "/a.b"}},
		"a path along lists": {text: `{"hits":[{"doc":` + firstObject + `},{"doc":` + secondObject + `}]}`, options: options{RecordsPath: "$.hits[*].doc"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.json", c.text, "f.jsonl", c.text)
			request{path: "f.json", options: c.options}.mustGive(t, cleanRows)
			request{path: "f.jsonl", options: c.options}.mustGive(t, cleanRows)
		})
	}
}

func TestValuesOfJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":9007199254740993} {"a":-1}`:                      "a bigint\n9007199254740993\n-1",
		`{"a":18446744073709551615}`:                           "a decimal(38,0)\n18446744073709551615",
		`{"a":0.1} {"a":12345678901234567890.123456789}`:       "a decimal(38,9)\n0.100000000\n12345678901234567890.123456789",
		`{"a":1e5} {"a":2.5E-300}`:                             "a double\n100000\n2.5e-300",
		`{"a":1e400} {"a":1.0}`:                                "a string\n1e400\n1.0",
		`{"a":"01234"} {"a":"1"} {"a":""} {"a":null} {}`:       "a string\n01234\n1\n\n∅\n∅",
		`{"a":true} {"a":false}`:                               "a boolean\ntrue\nfalse",
		`{"a":5} {"a":"n/a"}`:                                  "a string\n5\nn/a",
		`{"a":"\ud83d\ude00 \"\\\/\n"}`:                        "a string\n😀 \"\\/\n",
		`{"a":{"b":[1.10,"x\" y"]}} {"a":"s"} {"a":7}`:         "a json\n{\"b\":[1.10,\"x\\\" y\"]}\n\"s\"\n7",
		"{\"a\":[\t1,\t{\"k\"\t:\t\"\\\\\"}\t]}":               "a json\n[1,{\"k\":\"\\\\\"}]",
		`{"ab":1,"a?b":2,"Id":3,"id":4}`:                       "ab bigint|a?b bigint|Id bigint|id bigint\n1|2|3|4",
		`{"a":"2024-01-01T10:00:00.5Z"} {"b":"2024-01-01T10"}`: "a timestamptz(3)|b string\n2024-01-01 10:00:00.500+00:00|∅\n∅|2024-01-01T10",
		`1 null 3`:  "value bigint\n1\n∅\n3",
		`[1,2] [3]`: "value json\n[1,2]\n[3]",
		`{"a":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}": "a json\n" + strings.Repeat("[", 500) + strings.Repeat("]", 500),
	} {
		write(t, "f.jsonl", strings.NewReplacer("} {", "}\n{", "] [", "]\n[", " null ", "\nnull\n").Replace(text))
		request{path: "f.jsonl"}.mustGive(t, want)
	}
}

func TestDeclaredTypesInJSON(t *testing.T) {
	write(t, "f.jsonl", `{"n":"0042","d":0.1,"t":1.50,"j":"x"}`+"\n"+`{"n":"","d":"0.001","t":{"a": 1},"j":1}`+"\n"+`{"n":[1],"d":1e2}`)
	declared := map[string]types.Type{"n": types.NewInt(16), "d": types.NewDecimal(5, 2), "t": types.NewText(0), "j": types.NewJSON()}
	request{path: "f.jsonl", declared: declared}.mustGive(t, "n smallint|d decimal(5,2)|t string|j json\n42|0.10|1.50|\"x\"\n∅|!0.001|{\"a\":1}|1\n![1]|100.00|∅|∅")
}

func TestJSONRecordsKeptWhole(t *testing.T) {
	records := []string{`{"b": 1.10, "a": "\ud800", "a": 2}`, `null`, `[ ]`}
	write(t, "f.json", "[ "+strings.Join(records, " ,\n")+" ]", "f.jsonl", " "+strings.Join(records, " \r\n"), "empty.json", "[]")
	whole := map[string]types.Type{"_json": types.NewText(0)}
	for _, path := range []string{"f.json", "f.jsonl"} {
		request{path: path, declared: whole}.mustGive(t, "_json json\n"+strings.Join(records, "\n"))
	}
	request{path: "empty.json", declared: whole}.mustGive(t, "_json json")
	request{path: "f.json", declared: map[string]types.Type{"_json": types.NewJSON(), "b": types.NewInt(32)}}.mustFail(t, `the only column, but "b" is declared too`)
	request{path: "f.json", declared: map[string]types.Type{"_json": types.NewInt(32)}}.mustFail(t, "cannot be int")
}

func TestBadJSONIsExplained(t *testing.T) {
	var keys strings.Builder
	for i := range 17_000 {
		fmt.Fprintf(&keys, `"%d":1,`, i)
	}
	for name, c := range map[string]struct {
		path, text string
		want       []string
		options
	}{
		"late":             {text: strings.Repeat(cleanLines, 5000) + `{"ö":1,"b":tru}`, want: []string{"f.jsonl, line 10001, column 15: bad JSON", "--enforcement quarantine"}},
		"late in a list":   {path: "f.json", text: "[\n" + strings.Repeat(firstObject+",\n", 10_000) + `{"ö":1 "b":2}]`, want: []string{"f.json, line 10002, column 8: bad JSON"}},
		"cut-off line":     {text: cleanLines + `{"id":3,"na`, want: []string{"line 3, column 12: bad JSON: it ends in the middle"}},
		"cut-off list":     {path: "f.json", text: "[\n" + firstObject + ",\n" + secondObject, want: []string{"line 3, column 53: bad JSON: it ends in the middle"}},
		"cut-off archive":  {path: "f.json.gz", text: compress(t, ".gz", cleanList)[:90], want: []string{"f.json.gz, line 1, column ", "cut off or damaged"}},
		"text after":       {text: cleanLines + `{"id":3} x`, want: []string{"line 3, column 10: bad JSON: text follows"}},
		"text after all":   {path: "f.json", text: cleanList + "\n]", want: []string{"line 2, column 1: bad JSON"}},
		"NaN":              {text: `{"a":NaN}`, want: []string{"line 1, column 6", "JSON has no NaN"}},
		"stray comma":      {path: "f.json", text: `[{"a":1},]`, want: []string{"line 1, column ", "stray comma"}},
		"two values":       {text: `{"a":1,"a":2}`, want: []string{`line 1, column 12: the key "a" has two values`}},
		"half a character": {path: "f.json", text: "[{\n" + `"a":"\ud800"}]`, want: []string{"line 2, column 5: the string has half a character"}},
		"not an object":    {text: cleanLines + "7", want: []string{"line 3, column 1: the record is not an object"}},
		"Latin-1":          {text: cleanLines + "{\"a\":\"\xf6\"}", want: []string{"line 3, column 7: the text is not UTF-8", "--encoding"}},
		"Latin-1 list":     {path: "f.json", text: "[\n{\"a\":\"\xf6\"}]", want: []string{"line 2, column 7: the text is not UTF-8"}},
		"UTF-16":           {path: "f.json", text: utf16(cleanList, unicode.LittleEndian, unicode.UseBOM), want: []string{"--encoding"}},
		"UTF-16, no mark":  {text: utf16(`{"a":1}`+"\n", unicode.LittleEndian, unicode.IgnoreBOM), want: []string{"--encoding"}},
		"deep":             {text: `{"a":` + strings.Repeat("[", 1<<20), want: []string{"limit of 10,000 levels"}},
		"deep list":        {path: "f.json", text: strings.Repeat("[", 1<<20), want: []string{"limit of 10,000 levels"}},
		"wide":             {text: "{" + keys.String() + `"a":1}`, want: []string{"more than 16384 columns", "_json"}},
		"empty":            {path: "f.json", text: "[]", want: []string{"f.json is empty"}},
		"wrong path":       {path: "f.json", text: `{"items":[],"n":0}`, want: []string{`no key "itms"`, `did you mean "items"`}, options: options{RecordsPath: "itms"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := cmp.Or(c.path, "f.jsonl")
			write(t, path, c.text)
			request{path: path, options: c.options}.mustFail(t, c.want...)
		})
	}
}

func TestMalformedJSONLinesAreSetAside(t *testing.T) {
	write(t, "f.jsonl", `{"lost":1,"a":}`+"\n"+`{"a":1}`+"\r\n"+`{"a":2,"a":3}`+"\r\n"+`[4]`+"\n"+`{"b":5}`+"\n"+`{"a":"x`)
	r := request{path: "f.jsonl", lenient: true}.mustLoad(t)
	if want := []string{`1: {"lost":1,"a":}`, `3: {"a":2,"a":3}`, `4: [4]`, `6: {"a":"x`}; !slices.Equal(r.rejected, want) || r.String() != "a bigint|b bigint\n1|∅\n∅|5" {
		t.Errorf("set aside %q, and read\n%s", r.rejected, r)
	}
}

func TestARareKeyAndALateMisfitArrive(t *testing.T) {
	usual, odd := `{"a":[1],"t":"`+filler+filler+`"}`, `{"a":7,"rare":true}`
	write(t, "f.jsonl", strings.Repeat(usual+"\n", 20_000)+odd, "f.json", "["+strings.Repeat(usual+",", 20_000)+odd+"]")
	for _, path := range []string{"f.jsonl", "f.json"} {
		r := request{path: path}.mustLoad(t)
		if r.restarts != 1 || len(r.rows) != 20_001 || r.rows[0] != "[1]|"+filler+filler+"|∅" || r.rows[20_000] != "7|∅|true" {
			t.Errorf("%s: after %d restarts, got %.300s", path, r.restarts, r)
		}
	}
}

func TestLanesShareAJSONFile(t *testing.T) {
	var records, want []string
	for i := range 80_000 {
		records = append(records, fmt.Sprintf(`{"id":%d,"k%d":"%s\n"}`, 100_000+i, i%2, filler))
		want = append(want, fmt.Sprintf([]string{"%d|%s\n|∅", "%d|∅|%s\n"}[i%2], 100_000+i, filler))
	}
	write(t, "f.jsonl", strings.Join(records, "\n"), "f.json", "["+strings.Join(records, ",")+"]")
	for _, path := range []string{"f.jsonl", "f.json"} {
		r := request{path: path, readers: 2}.mustLoad(t)
		if slices.Sort(r.rows); r.lanes != 2 || !slices.Equal(r.rows, want) {
			t.Errorf("%s: %d lanes gave %d rows, which differ from the %d written", path, r.lanes, len(r.rows), len(want))
		}
	}
}

// orderLines is the table of orders, as PostgreSQL's row_to_json writes it.
func orderLines(rows int) string {
	var text []byte
	for i := range rows {
		text = fmt.Appendf(text, `{"id":%d,"status":"shipped","price":%d.%02d,"discount":%v,"gift":%t,"day":"2024-03-%02d","created":"2024-03-10T02:30:%02d.%06d",`+
			`"updated":"2024-03-10T02:30:00.%06[8]d+00:00","email":"user%[1]d@example.com","note":"Größe %064[1]x, leave at the door","attrs":{"rank": %[3]d, "channel": "web"}}`+"\n",
			i, i%1000, i%100, float64(i%1000)/3000, i%2 == 0, 1+i%28, i%60, i%1e6)
	}
	return string(text)
}

func TestReadingJSONAllocatesNothingPerCell(t *testing.T) {
	write(t, "short.jsonl", orderLines(10_000), "long.jsonl", orderLines(30_000))
	allocations := func(path string) float64 {
		return testing.AllocsPerRun(1, func() { request{path: path, consume: discard}.mustLoad(t) })
	}
	if short, long := allocations("short.jsonl"), allocations("long.jsonl"); long-short > 2000 {
		t.Errorf("20,000 more rows took %v more allocations", long-short)
	}
}

func BenchmarkJSONLines(b *testing.B) {
	text := orderLines(300_000)
	write(b, "f.jsonl", text)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		request{path: "f.jsonl", consume: discard}.mustLoad(b)
	}
}
