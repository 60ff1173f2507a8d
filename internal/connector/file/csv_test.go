package file

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

type options = connector.FileOptions

const (
	clean     = "id,name,price,day\n1,Größe,1234.50,2024-04-03\n2,Bo,,2024-04-25\n"
	cleanRows = "id bigint|name string|price decimal(18,2)|day date\n1|Größe|1234.50|2024-04-03\n2|Bo|∅|2024-04-25"
)

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, c := range map[string]struct {
		text string
		options
	}{
		"clean":                  {text: clean},
		"no last line break":     {text: strings.TrimSuffix(clean, "\n")},
		"byte-order mark":        {text: "\ufeff" + swap("id", `"id"`)},
		"CRLF":                   {text: swap("\n", "\r\n")},
		"CR CR LF":               {text: swap("\n", "\r\r\n")},
		"CR":                     {text: swap("\n", "\r")},
		"tabs":                   {text: swap(",", "\t")},
		"pipes":                  {text: swap(",", "|")},
		"German":                 {text: swap(",", ";", "1234.50", "1.234,50", "2024-04-03", "03.04.2024", "2024-04-25", "25.04.2024")},
		"American":               {text: swap("1234.50", `"1,234.50"`, "2024-04-03", "4/3/2024", "2024-04-25", "4/25/2024")},
		"all quoted":             {text: `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\r\n\""), `"`)},
		"blank rows":             {text: "\n" + swap("\n", "\n\n,,,\n  \n")},
		"title":                  {text: "Sales\n" + clean},
		"title with a comma":     {text: "Sales, April\n" + swap(",", ";")},
		"padded title":           {text: "Sales,,,\n,,,\n" + clean},
		"report heading":         {text: "Sales\nExported:,2024-05-01\n\n" + clean},
		"sep line":               {text: "sep=^\r\n" + swap(",", "^")},
		"trailing delimiters":    {text: swap("\n", ",,\n")},
		"spaced delimiters":      {text: swap(",", ", ", "1234.50", `"1,234.50"`)},
		"padded names":           {text: swap("id,name", " id , name")},
		"stated header":          {text: "a,\"b\nc,d,e,f\n" + clean, options: options{HeaderRow: new(3)}},
		"stated delimiter":       {text: swap(",", " "), options: options{Delimiter: "space"}},
		"stated quote":           {text: swap("Bo", "'Bo'"), options: options{Quote: "'"}},
		"stated nulls":           {text: swap(",,", `,\N,`), options: options{NullValues: []string{`\N`}}},
		"stated Windows-1252":    {text: swap("öß", "\xf6\xdf"), options: options{Encoding: "latin1"}},
		"stated UTF-16":          {text: utf16(clean, unicode.LittleEndian, unicode.UseBOM), options: options{Encoding: "utf-16"}},
		"stated UTF-16, big end": {text: utf16(clean, unicode.BigEndian, unicode.UseBOM), options: options{Encoding: "UTF-16"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.csv", c.text)
			request{path: "f.csv", options: c.options}.mustGive(t, cleanRows)
		})
	}
}

func TestShapesOfTables(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		options
	}{
		"four kinds of nothing":    {text: "n,t\n1,\"\"\n2,\n3,NULL\n4,\\N\n", want: "n bigint|t string\n1|\n2|∅\n3|NULL\n4|\\N"},
		"spaces stay":              {text: "a,b\n x ,1\n", want: "a string|b bigint\n x |1"},
		"quotes":                   {text: "a,b\n5\" disk,\"say \"\"hi\"\",\r\nbye\"\n", want: "a string|b string\n5\" disk|say \"hi\",\r\nbye"},
		"no quoting":               {text: "a\tb\n\"Hi\" she said\t\"\n", want: "a string|b string\n\"Hi\" she said|\"", options: options{Quote: "none"}},
		"repeated and empty names": {text: "a,a,,a_2,a\n1,2,3,4,5\n", want: "a bigint|a_3 bigint|column_3 bigint|a_2 bigint|a_4 bigint\n1|2|3|4|5"},
		"an unnamed last column":   {text: "a,,\n1,,\n2,3,\n", want: "a bigint|column_2 bigint\n1|∅\n2|3"},
		"an index column":          {text: ",v\n0,x\n1,y\n", want: "column_1 bigint|v string\n0|x\n1|y"},
		"years as names":           {text: "land,2023,2024\nNO,1,2\n", want: "land string|2023 bigint|2024 bigint\nNO|1|2"},
		"no header":                {text: "1,x\n2,y\n", want: "column_1 bigint|column_2 string\n1|x\n2|y", options: options{HeaderRow: new(0)}},
		"only a header":            {text: "a,b", want: "a string|b string"},
		"one column":               {text: "n\n1\n\n3\n", want: "n bigint\n1\n∅\n3"},
		"one column of lists":      {text: "tags\na;b\nc\nd\n", want: "tags string\na;b\nc\nd"},
		"lists in a column":        {text: "id,tags\n1,a;b;c\n2,d;e;f\n", want: "id bigint|tags string\n1|a;b;c\n2|d;e;f"},
		"kept blank rows":          {text: "a,b\n,\n\n1,2\n", want: "a bigint|b bigint\n∅|∅\n1|2", options: options{KeepBlankRows: true}},
		"ambiguous values":         {text: "d;n\n03/04/2024;1,234\n05/06/2024;1.234\n", want: "d string|n string\n03/04/2024|1,234\n05/06/2024|1.234"},
		"a long field":             {text: "a,b\n\"" + strings.Repeat("x\n", 1<<20) + "\",1\n", want: "a string|b bigint\n" + strings.Repeat("x\n", 1<<20) + "|1"},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.csv", c.text)
			request{path: "f.csv", options: c.options}.mustGive(t, c.want)
		})
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	many := "a,b\n" + strings.Repeat("\"x\ny\",1\n", 400_000)
	for name, c := range map[string]struct {
		text string
		want []string
		options
	}{
		"ragged":              {text: "a,b\n x ,1\ny,2,3\nz\n", want: []string{"f.csv, line 3, column 3: the row has 3 fields, not 2", "f.csv, line 4, column 2 (b): the row has 1 field"}},
		"every row too long":  {text: "a,b\nx,y,z\nu,v,w\n", want: []string{"line 2, column 3"}},
		"ragged late":         {text: many + "z\n", want: []string{"line 800002, column 2"}},
		"open quote":          {text: "a,b\n1,2\n3,\"x\n4,5\n", want: []string{"f.csv, line 3, column 2 (b): a quote opens", "--quote none"}},
		"text after a quote":  {text: "a,b\n\"x\"y,1\n", want: []string{"line 2, column 1 (a): text follows"}},
		"quote in the header": {text: "a,\"b\n1,2\n", want: []string{"line 1, column 2: a quote opens"}},
		"Latin-1":             {text: many + "1,\xf6\n", want: []string{"line 800002, column 2 (b): the text is not UTF-8", "--encoding"}},
		"UTF-16":              {text: utf16(clean, unicode.LittleEndian, unicode.UseBOM), want: []string{"line 1", "--encoding"}},
		"UTF-16 with no mark": {text: utf16("a,b\r\n1,2\r\n", unicode.LittleEndian, unicode.IgnoreBOM), want: []string{"line 1", "--encoding"}},
		"wrong encoding":      {text: "a,b\n1,\x81\x20\n", want: []string{"line 2, column 2 (b): the text is not shift_jis"}, options: options{Encoding: "shift_jis"}},
		"empty":               {text: "\n", want: []string{"f.csv is empty"}},
		"no header":           {text: "Ann,30\nBo,25\n", want: []string{"line 1 looks like a row of values", "--header-row 0"}},
		"title or header":     {text: "People\nname,city\nAnn,Oslo\n", want: []string{"line 1 may be a title", "--header-row 2"}},
		"header of two rows":  {text: "Who,,What,\n" + clean, want: []string{"line 1 may be a title", "--header-row 2"}},
		"two delimiters":      {text: "a;b,c\nx;y,z\n", want: []string{"a comma or by a semicolon", "--delimiter"}},
		"too many columns":    {text: strings.Repeat("a,", 200_000), want: []string{"limit of 16384 columns"}},
		"header past the end": {text: clean, want: []string{"no row that starts on line 9"}, options: options{HeaderRow: new(9)}},
		"JSON":                {text: "{\"a\":1}\n{\"a\":2}\n", want: []string{"looks like json", "--file-format json"}},
		"unknown encoding":    {text: clean, want: []string{`unknown encoding "klingon"`}, options: options{Encoding: "klingon"}},
		"unknown format":      {text: clean, want: []string{`unknown file format "cvs"`}, options: options{Format: "cvs"}},
		"long delimiter":      {text: clean, want: []string{`delimiter cannot be "||"`}, options: options{Delimiter: "||"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.csv", c.text)
			request{path: "f.csv", options: c.options}.mustFail(t, c.want...)
		})
	}
}

// filler is a column that pushes 26,000 rows past the sample.
var filler = strings.Repeat("x", 100)

func TestTheOddRowMayStandAnywhere(t *testing.T) {
	usual := strings.Repeat("5,"+filler+"\n", 26_000)
	for odd, want := range map[string]struct{ kind, five string }{
		"0042": {"string", "5"}, "5.5": {"decimal(18,1)", "5.0"}, "18446744073709551615": {"string", "5"}, "+4930123": {"string", "5"}, "1e5": {"string", "5"},
	} {
		for restarts, rows := range []string{odd + ",y\n" + usual, usual + odd + ",y\n"} {
			write(t, "f.csv", "n,t\n"+rows)
			r := request{path: "f.csv"}.mustLoad(t)
			if r.restarts != restarts || r.columns[0].Type.String() != want.kind || len(r.rows) != 26_001 ||
				r.rows[1] != want.five+"|"+filler || r.rows[26_000*restarts] != odd+"|y" {
				t.Errorf("%s: after %d restarts, got %.300s", odd, r.restarts, r)
			}
		}
	}
}

func TestManyLateMisfitsCostOneRestart(t *testing.T) {
	usual := strings.Repeat("5,,03/04/2024,"+filler+"\n", 26_000)
	write(t, "f.csv", "a,b,c,t\n"+usual+"5.5,,03/04/2024,\n"+usual+"5,1,03/04/2024,\n"+usual+"5.125,,25/04/2024,\n")
	r := request{path: "f.csv", readers: 3}.mustLoad(t)
	if r.restarts != 1 || !strings.HasPrefix(r.String(), "a decimal(18,3)|b bigint|c date|t string\n") || !slices.Contains(r.rows, "5.500|∅|2024-04-03|∅") {
		t.Errorf("after %d restarts, got %.300s", r.restarts, r)
	}
}

func TestDeclaredTypesMarkStrays(t *testing.T) {
	write(t, "f.csv", "zip;total\n01234;0,10\n99999;n/a\n1;0,001\n")
	declared := map[string]types.Type{"zip": types.NewInt(16), "total": types.NewDecimal(5, 2)}
	request{path: "f.csv", declared: declared}.mustGive(t, "zip smallint|total decimal(5,2)\n1234|0.10\n!99999|!n/a\n1|!0,001")
}

func TestMalformedRowsAreSetAside(t *testing.T) {
	usual := strings.Repeat("5,\"x\n"+filler+"\"\n", 5000)
	write(t, "f.csv", "n,t\n6,\"a\"\"b\",c\r\n"+usual+"7,\"x\"y\n8\n"+usual+"9,\"open\n10,z\n")
	r := request{path: "f.csv", lenient: true}.mustLoad(t)
	want := []string{`2: 6,"a""b",c`, `10003: 7,"x"y`, "10004: 8", `20005: 9,"open`}
	if !slices.Equal(r.rejected, want) || len(r.rows) != 10_001 || r.rows[10_000] != "10|z" {
		t.Errorf("set aside %q, and read %d rows", r.rejected, len(r.rows))
	}
}

func TestLanesShareAFileWithQuotedLineBreaks(t *testing.T) {
	var (
		text = []byte("id,note,size\n")
		want []string
	)
	for i := range 120_000 {
		// Each note holds what looks like whole rows.
		note := fmt.Sprintf("\n%d,\"x\",5\"\n%s", i, strings.Repeat("7,y,z\n", i%30))
		text = fmt.Appendf(text, "%d,\"%s\",%d\" disk\n", 1e6+i, strings.ReplaceAll(note, `"`, `""`), i)
		want = append(want, fmt.Sprintf("%d|%s|%d\" disk", 1e6+i, note, i))
	}
	write(t, "f.csv", string(text))
	r := request{path: "f.csv", readers: 3}.mustLoad(t)
	if slices.Sort(r.rows); r.lanes != 3 || !slices.Equal(r.rows, want) {
		t.Errorf("%d lanes gave %d rows, which differ from the %d written", r.lanes, len(r.rows), len(want))
	}
}

func TestLanesReportTheFirstBadRow(t *testing.T) {
	write(t, "f.csv", "n,t\n"+strings.Repeat("5,"+filler+"\n", 60_000)+strings.Repeat(filler+"\n", 60_000))
	request{path: "f.csv", readers: 3, consume: discard}.mustFail(t, "line 60002,")
}

// orders is a table like the benchmark's, as PostgreSQL exports it.
func orders(rows int) string {
	text := []byte("id,status,price,discount,gift,day,created,updated,email,note,attrs\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,shipped,%d.%02d,%v,%c,2024-03-%02d,2024-03-10 02:30:%02d.%06d,2024-03-10 02:30:00.%06[8]d+00,user%[1]d@example.com,"+
			"\"Größe %064[1]x, leave at the door\",\"{\"\"rank\"\": %[3]d, \"\"channel\"\": \"\"web\"\"}\"\n",
			i, i%1000, i%100, float64(i%1000)/3000, "ft"[i%2], 1+i%28, i%60, i%1e6)
	}
	return string(text)
}

func discard(*vector.Batch) error { return nil }

func TestReadingAllocatesNothingPerCell(t *testing.T) {
	write(t, "short.csv", orders(20_000), "long.csv", orders(60_000))
	allocations := func(path string) float64 {
		return testing.AllocsPerRun(1, func() { request{path: path, consume: discard}.mustLoad(t) })
	}
	if short, long := allocations("short.csv"), allocations("long.csv"); long-short > 200 {
		t.Errorf("40,000 more rows took %v more allocations", long-short)
	}
}

func BenchmarkCSV(b *testing.B) {
	text := orders(400_000)
	write(b, "f.csv", text)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		request{path: "f.csv", consume: discard}.mustLoad(b)
	}
}
