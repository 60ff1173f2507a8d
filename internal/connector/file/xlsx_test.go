package file

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// book is a workbook, spelled as Excel spells it.
type book struct {
	// sheets are the rows of each, by its name.
	sheets map[string]string
	// texts are the shared strings, and codes the number formats of the styles from 2 on. Style 1 is the built-in date.
	texts, codes []string
	from1904     bool
}

func oneSheet(rows string) book { return book{sheets: map[string]string{"Sheet1": rows}} }

func (b book) String() string {
	const relationship = `<Relationship Id="%s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target="%s"/>`
	var (
		packed                  strings.Builder
		archive                 = zip.NewWriter(&packed)
		sheets, formats, styles string
		related                 = fmt.Sprintf(relationship+relationship, "t", "sharedStrings", "sharedStrings.xml", "s", "styles", "/xl/styles.xml")
	)
	add := func(name, text string) {
		part, _ := archive.Create(name) // a builder takes every write
		_, _ = io.WriteString(part, `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`+"\r\n"+text)
	}
	for i, name := range slices.Sorted(maps.Keys(b.sheets)) {
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, name, i+1)
		related += fmt.Sprintf(relationship, fmt.Sprint("rId", i+1), "worksheet", fmt.Sprintf("worksheets/sheet%d.xml", i+1))
		add(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), "<worksheet><sheetData>"+b.sheets[name]+"</sheetData></worksheet>")
	}
	for i, code := range b.codes {
		formats += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode='%s'/>`, 164+i, code)
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
	}
	add("_rels/.rels", "<Relationships>"+fmt.Sprintf(relationship, "w", "officeDocument", "xl/workbook.xml")+"</Relationships>")
	add("xl/_rels/workbook.xml.rels", "<Relationships>"+related+"</Relationships>")
	add("xl/workbook.xml", fmt.Sprintf(`<workbook xmlns:r="urn:r"><workbookPr date1904="%t"/><sheets>%s</sheets></workbook>`, b.from1904, sheets))
	add("xl/styles.xml", "<styleSheet><numFmts>"+formats+`</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>`+styles+"</cellXfs></styleSheet>")
	add("xl/sharedStrings.xml", "<sst><si>"+strings.Join(b.texts, "</si><si>")+"</si></sst>")
	_ = archive.Close()
	return packed.String()
}

// sheetRows spells rows from the given one on. A cell is blank, markup, a number or a text.
func sheetRows(first int, rows ...string) string {
	var text strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&text, `<row r="%d">`, first+i)
		for column, cell := range strings.Split(row, "|") {
			switch reference := fmt.Sprintf("%c%d", 'A'+column, first+i); {
			case cell == "":
			case cell[0] == '<':
				text.WriteString(strings.Replace(cell, "<c", `<c r="`+reference+`"`, 1))
			case cell[0] == '-' || cell[0]-'0' <= 9:
				fmt.Fprintf(&text, `<c r="%s"><v>%s</v></c>`, reference, cell)
			default:
				fmt.Fprintf(&text, `<c r="%s" t="inlineStr"><is><t>%s</t></is></c>`, reference, strings.TrimPrefix(cell, "'"))
			}
		}
		text.WriteString("</row>")
	}
	return text.String()
}

const (
	sheetHeader = "id|name|price|day"
	firstCells  = `1|Größe|1234.5|<c s="1"><v>45385</v></c>`
	secondCells = `2|Bo||<c s="1"><v>45407</v></c>`
)

var (
	cleanSheet     = sheetRows(1, sheetHeader, firstCells, secondCells)
	cleanSheetRows = strings.NewReplacer("18,2", "18,1", ".50", ".5").Replace(cleanRows)
)

func TestWorkbooksAsPeopleSaveThem(t *testing.T) {
	swap := func(pairs ...string) book { return oneSheet(strings.NewReplacer(pairs...).Replace(cleanSheet)) }
	shared := swap(`t="inlineStr"><is><t>Größe</t></is>`, `t="s"><v>1</v>`)
	shared.texts = []string{"<t>unused</t>", "<r><rPr><b/></rPr><t>Gr</t></r><r><t>_x00F6_ße</t></r><rPh><t>guide</t></rPh>"}
	mac := swap("45385", "43923", "45407", "43945")
	mac.from1904 = true
	for name, c := range map[string]struct {
		book
		options
	}{
		"clean":             {book: swap()},
		"shared, rich text": {book: shared},
		"from 1904":         {book: mac},
		"title":             {book: oneSheet(sheetRows(1, "Sales", sheetHeader, firstCells, secondCells))},
		"report heading":    {book: oneSheet(sheetRows(2, "' ", "Sales", "Exported|'2024-05-01", "", sheetHeader, firstCells, secondCells))},
		"margin":            {book: oneSheet(sheetRows(3, "||"+sheetHeader, "||"+firstCells, "||"+secondCells))},
		"blank rows":        {book: oneSheet(sheetRows(1, sheetHeader, "", firstCells) + sheetRows(9, `<c s="1"/>|<c t="str"><f>""</f><v></v></c>`, secondCells, ""))},
		"formulas":          {book: swap("<v>1234.5</v>", "<f>A2*1234.5</f><v>1234.5</v>", `t="inlineStr"><is><t>Bo</t></is>`, `t="str"><f>"Bo"</f><v>Bo</v>`)},
		"typed as text":     {book: oneSheet(sheetRows(1, sheetHeader, firstCells, "'2|Bo|'|'25.04.2024"))},
		"ISO dates":         {book: swap(`s="1"><v>45407`, `s="1" t="d"><v>2024-04-25`)},
		"no references":     {book: swap(` r="1"`, "", ` r="2"`, "", ` r="A2"`, "", ` r="B2"`, "")},
		"stated header":     {book: oneSheet(sheetRows(1, "a|b|c|d", sheetHeader, firstCells, secondCells)), options: options{HeaderRow: new(2)}},
		"an empty sheet":    {book: book{sheets: map[string]string{"A": sheetRows(1, `<c s="1"/>`), "B": cleanSheet}}},
		"stated sheet":      {book: book{sheets: map[string]string{"A": sheetRows(1, "x"), "Orders": cleanSheet}}, options: options{Sheet: "orders"}},
		"numbered sheet":    {book: book{sheets: map[string]string{"A": sheetRows(1, "x"), "Orders": cleanSheet}}, options: options{Sheet: "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.xlsx", c.String())
			request{path: "f.xlsx", options: c.options}.mustGive(t, cleanSheetRows)
		})
	}
}

func TestValuesOfCells(t *testing.T) {
	for _, c := range []struct {
		code, numbers, want string
		from1904            bool
	}{
		{code: "General", numbers: "1.1000000000000001|-7.0000000000000007E-2", want: "decimal(18,2): 1.10|-0.07"},
		{code: "General", numbers: "1.23456789012345E+17|9007199254740993", want: "bigint: 123456789012345000|9007199254740993"},
		{code: "General", numbers: "0.123456789012345678", want: "decimal(38,20): 0.12345678901234567800"},
		{code: "General", numbers: "1.5E-300", want: "double: 1.5e-300"},
		{code: "00000", numbers: "1234|90210", want: "string: 01234|90210"},
		{code: "0.0%", numbers: "0.125", want: "decimal(18,3): 0.125"},
		{code: `0 "days"`, numbers: "3", want: "bigint: 3"},
		{code: `USD 0.00;[Red]-0.00`, numbers: "3", want: "bigint: 3"},
		{code: `[$-407]d\.\ mmmm\ yyyy;@`, numbers: "1|59|61|2958465", want: "date: 1900-01-01|1900-02-28|1900-03-01|9999-12-31"},
		{code: "dd/mm/yyyy", numbers: "0|60|45385|1E9", want: "string: 1900-01-00|1900-02-29|2024-04-03|1000000000"},
		{code: "dd/mm/yyyy", numbers: "0|60", want: "date: 1904-01-01|1904-03-01", from1904: true},
		{code: "dd/mm/yyyy", numbers: "45385.333333333336|45385", want: "timestamp(0): 2024-04-03 08:00:00|2024-04-03 00:00:00"},
		{code: "yyyy-mm-dd hh:mm:ss.000", numbers: "45361.104168090278", want: "timestamp(3): 2024-03-10 02:30:00.123"},
		{code: "h:mm AM/PM", numbers: "0|0.5625", want: "time(0): 00:00:00|13:30:00"},
		{code: "[h]:mm", numbers: "1.5|-0.25", want: "string: 36:00:00|-06:00:00"},
	} {
		rows := []string{"n"}
		for number := range strings.SplitSeq(c.numbers, "|") {
			rows = append(rows, `<c s="2"><v>`+number+"</v></c>")
		}
		b := oneSheet(sheetRows(1, rows...))
		b.codes, b.from1904 = []string{c.code}, c.from1904
		write(t, "f.xlsx", b.String())
		request{path: "f.xlsx"}.mustGive(t, "n "+strings.NewReplacer(": ", "\n", "|", "\n").Replace(c.want))
	}
}

func TestTextAndErrorsInCells(t *testing.T) {
	write(t, "f.xlsx", oneSheet(sheetRows(1, "id|note|ok|ratio",
		`'12|a_x000D_b_x005F_x0041_|<c t="b"><v>1</v></c>|0.5`, `'13|'|<c t="b"><v>0</v></c>|<c t="e"><f>1/0</f><v>#DIV/0!</v></c>||late`)).String())
	const columns = "id string|note string|ok boolean|ratio %s|column_6 string\n12|a\rb_x0041_|true|0.5|∅\n13||false|%s|late"
	request{path: "f.xlsx"}.mustGive(t, fmt.Sprintf(columns, "string", "#DIV/0!"))
	request{path: "f.xlsx", options: options{NullValues: []string{"#DIV/0!"}}}.mustGive(t, fmt.Sprintf(columns, "decimal(18,1)", "∅"))
	request{path: "f.xlsx", declared: map[string]types.Type{"ratio": types.NewDecimal(2, 1)}}.mustGive(t, fmt.Sprintf(columns, "decimal(2,1)", "!#DIV/0!"))
}

func TestAWorkbookIsATableASheet(t *testing.T) {
	both := book{sheets: map[string]string{"Orders": cleanSheet, "Returns": sheetRows(1, "id", "7")}}.String()
	january, february := book{sheets: map[string]string{"Jan": cleanSheet}}.String(), book{sheets: map[string]string{"Feb": cleanSheet}}.String()
	write(t, "shops/a.xlsx", both, "shops/b.xlsx", both, "months/1.xlsx", january, "months/2.xlsx", february, "first/1.xlsx", january)
	for path, want := range map[string]string{
		"shops/a.xlsx": "Orders 2, Returns 1", "shops": "Orders 4, Returns 2", "months/1.xlsx": "Jan 2", "months": "months 4", "first": "first 2",
	} {
		source, err := Driver().OpenSource(t.Context(), connector.Config{Address: connector.Address{Path: path}})
		if err != nil {
			t.Fatal(err)
		}
		tables, err := source.Tables(t.Context())
		var got []string
		for _, table := range tables {
			r := result{name: table.Name.Name}
			err = errors.Join(err, request{}.read(t.Context(), source, &r))
			got = append(got, fmt.Sprint(r.name, " ", len(r.rows)))
		}
		if err = errors.Join(err, source.Close()); err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	write(t, "a.xlsx", january, "b.xlsx", oneSheet(sheetRows(1, "other", "7")).String())
	request{path: "*.xlsx"}.mustFail(t, "has no column in common")
}

func TestManySharedStringsAndALateMisfit(t *testing.T) {
	const count = 7000
	var b book
	rows := []string{"n|t"}
	for i := range count {
		b.texts = append(b.texts, fmt.Sprintf("<t>x%01000d</t>", i))
		rows = append(rows, fmt.Sprintf(`5|<c t="s"><v>%d</v>%s</c>`, i, strings.Repeat(" ", 300)))
	}
	b.sheets = map[string]string{"S": sheetRows(1, append(rows, "5.5")...)}
	write(t, "f.xlsx", b.String())
	r := request{path: "f.xlsx"}.mustLoad(t)
	if r.restarts != 1 || len(r.rows) != count+1 || r.rows[count] != "5.5|∅" {
		t.Fatalf("after %d restarts, got %.300s", r.restarts, r)
	}
	for i, row := range r.rows[:count] {
		if row != fmt.Sprintf("5.0|x%01000d", i) {
			t.Fatalf("row %d is %s", i, row)
		}
	}
}

func TestBadWorkbooksAreExplained(t *testing.T) {
	whole := oneSheet(cleanSheet).String()
	below := func(cells string) string { return oneSheet(sheetRows(1, "a|b", "1|2", cells)).String() }
	for name, c := range map[string]struct {
		text string
		want []string
		options
	}{
		"cut off":         {text: whole[:len(whole)/2], want: []string{"f.xlsx is cut off"}},
		"damaged":         {text: whole[:150] + "xxxx" + whole[154:], want: []string{"f.xlsx", "sheet1.xml"}},
		"text":            {text: clean, want: []string{"no workbook", "--file-format"}},
		"password":        {text: "\xd0\xcf\x11\xe0" + filler, want: []string{"has a password, or is in the old .xls format"}},
		"not calculated":  {text: below("1|<c><f>A3</f><v></v></c>"), want: []string{`sheet "Sheet1", cell B3: the formula has never been calculated`}},
		"no such text":    {text: below(`<c t="s"><v>9</v></c>`), want: []string{"cell A3: the workbook has no text number"}},
		"no number":       {text: below("1|1x"), want: []string{`cell B3: "1x" is not a number`}},
		"past the limit":  {text: oneSheet(`<row><c r="ZZZZZZZZZZZZZZZ1"><v>1</v></c></row>`).String(), want: []string{"limit of 16384 columns"}},
		"an entity":       {text: below("1|&x;"), want: []string{"never expanded or fetched"}},
		"unpacks too far": {text: oneSheet(strings.Repeat(" ", 33<<20)).String(), want: []string{"limit of 200 times"}},
		"no header":       {text: oneSheet(sheetRows(1, firstCells, secondCells)).String(), want: []string{"--header-row 0"}},
		"no such sheet":   {text: whole, want: []string{`no sheet "Shet1"`, `did you mean "Sheet1"`}, options: options{Sheet: "Shet1"}},
		"empty":           {text: oneSheet("").String(), want: []string{"f.xlsx is empty"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.xlsx", c.text)
			request{path: "f.xlsx", options: c.options}.mustFail(t, c.want...)
		})
	}
}

func BenchmarkWorkbook(b *testing.B) {
	rows := sheetRows(1, append([]string{sheetHeader}, slices.Repeat([]string{firstCells}, 100_000)...)...)
	write(b, "f.xlsx", oneSheet(rows).String())
	b.SetBytes(int64(len(rows)))
	for b.Loop() {
		request{path: "f.xlsx", consume: discard}.mustLoad(b)
	}
}
