package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Excel's limits.
const (
	sheetRows      = 1 << 20
	cellLength     = 32767
	numberDigits   = 15
	sheetNameRunes = 31
)

// Output returns the writer of a workbook of one sheet.
func Output() format.Output {
	return format.Output{
		Names: []string{"xlsx"}, Packed: true, Serial: true, Start: start,
		Dialect:  format.TextDialect{System: "xlsx", Wire: "a sheet's cells", Narrow: fitCell},
		ReadBack: func(connector.FileOptions) connector.FileOptions { return connector.FileOptions{HeaderRow: new(1)} },
		Unspell:  format.UnspellHex,
	}
}

func fitCell(t types.Type) types.Type {
	switch t.Kind {
	case types.JSON:
		return fitCell(types.NewText(0).Named(t.System, "string"))
	case types.Text:
		t.Length, t.Unit = cellLength, types.UTF16Units
	case types.Bytes:
		t.Length = int64(cellLength-len(format.HexPrefix)) / 2
	}
	return t
}

// The styles of cells, by their place in cellXfs. Those of numbers follow, by their decimals.
const (
	generalStyle = iota
	textStyle
	dateStyle
	stampStyle
	fineStampStyle
	clockStyle
	fineClockStyle
	numberStyle
)

var formatCodes = [...]string{"General", "@", `yyyy\-mm\-dd`, `yyyy\-mm\-dd\ hh:mm:ss`, `yyyy\-mm\-dd\ hh:mm:ss.000`, "hh:mm:ss", "hh:mm:ss.000"}

const (
	declaration   = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas       = "http://schemas.openxmlformats.org/"
	spreadsheetML = schemas + "spreadsheetml/2006/main"
	relationKinds = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	relations     = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
)

func fixedParts(table string) [][2]string {
	return [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/></Types>`},
		{"_rels/.rels", relations + `<Relationship Id="rId1" Type="` + relationKinds + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + spreadsheetML + `" xmlns:r="` + relationKinds + `"><sheets><sheet name="` +
			string(appendEscaped(nil, []byte(sheetName(table)))) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relations + `<Relationship Id="rId1" Type="` + relationKinds + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + relationKinds + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", styleSheet()},
	}
}

// sheetName returns the nearest name that Excel takes.
func sheetName(table string) string {
	name := []rune(strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0xFFFE || strings.ContainsRune(`[]:*?/\'`, r) {
			return '_'
		}
		return r
	}, table))
	if strings.EqualFold(table, "history") { // which Excel keeps for itself
		name = append(name, '_')
	}
	return string(name[:min(len(name), sheetNameRunes)])
}

func styleSheet() string {
	const firstOwnFormat = 164
	codes := append(formatCodes[:], "0")
	for decimals := 1; decimals <= numberDigits; decimals++ {
		codes = append(codes, "0."+strings.Repeat("0", decimals))
	}
	var formats, cells strings.Builder
	for style, code := range codes {
		id := [...]int{generalStyle: 0, textStyle: 49, dateStyle: firstOwnFormat + style}[min(style, dateStyle)]
		if id >= firstOwnFormat {
			fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, id, code)
		}
		fmt.Fprintf(&cells, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, id)
	}
	return `<styleSheet xmlns="` + spreadsheetML + `"><numFmts>` + formats.String() + `</numFmts>` +
		`<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs>` + cells.String() + `</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
}

func start(w io.Writer, layout format.Layout) (format.Writer, error) {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 3) })
	s := newSheetSpeller(layout)
	var part io.Writer
	for _, named := range append(fixedParts(layout.Table), [2]string{"xl/worksheets/sheet1.xml", s.head()}) {
		var err error
		if part, err = archive.Create(named[0]); err == nil {
			_, err = io.WriteString(part, declaration+named[1])
		}
		if err != nil {
			return nil, err
		}
	}
	return &format.Rows{To: part, NewSpeller: func() format.RowSpeller { return s.spell }, End: func() error {
		if _, err := io.WriteString(part, "</sheetData></worksheet>"); err != nil {
			return err
		}
		return archive.Close()
	}}, nil
}

// sheetSpeller spells the rows of a sheet in order.
type sheetSpeller struct {
	layout  format.Layout
	letters []string
	formats []vector.Formatter
	rows    int
	// number is that of the row, and text a cell's value.
	number, text []byte
}

func newSheetSpeller(layout format.Layout) *sheetSpeller {
	s := &sheetSpeller{layout: layout}
	for i, column := range layout.Columns {
		s.letters, s.formats = append(s.letters, columnLetters(i)), append(s.formats, vector.NewFormatter(column.Type))
	}
	return s
}

func columnLetters(column int) (letters string) {
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return letters
}

// head returns the sheet up to the end of its header. Its columns are wide enough that no date or number is shown as ####.
func (s *sheetSpeller) head() string {
	dst := fmt.Appendf(nil, `<worksheet xmlns="%s"><cols><col min="1" max="%d" width="23" customWidth="1"/></cols><sheetData>`, spreadsheetML, len(s.letters))
	dst = s.openRow(dst)
	for i, column := range s.layout.Columns {
		dst = appendTextCell(s.openCell(dst, i), []byte(column.Name))
	}
	return string(append(dst, "</row>"...))
}

func (s *sheetSpeller) openRow(dst []byte) []byte {
	s.rows++
	s.number = strconv.AppendInt(s.number[:0], int64(s.rows), 10)
	return append(append(append(dst, `<row r="`...), s.number...), `">`...)
}

func (s *sheetSpeller) openCell(dst []byte, column int) []byte {
	return append(append(append(append(dst, `<c r="`...), s.letters[column]...), s.number...), '"')
}

func (s *sheetSpeller) spell(dst []byte, batch *vector.Batch, row int) (_ []byte, err error) {
	if s.rows == sheetRows {
		return dst, fault.Fail("a sheet holds %d rows below its header, and there are more", sheetRows-1).Fix("Pick fewer with --where, or write CSV or Parquet.")
	}
	dst = s.openRow(dst)
	empty := len(dst)
	for i, v := range batch.Columns {
		if v.IsNull(row) {
			continue
		}
		if dst = s.appendCell(s.openCell(dst, i), i, v, row); len(s.text) > cellLength && len(utf16.Encode(bytes.Runes(s.text))) > cellLength {
			return dst, fault.Fail("column %q, row %s: a cell holds %d characters", s.layout.Columns[i].Name, s.layout.Identify(batch, row), cellLength).Fix("Write CSV or Parquet.")
		}
	}
	if len(dst) == empty {
		return dst, fault.Fail("row %d is NULL in every column, and a sheet could not tell it from no row", s.rows-1).Fix("Copy a key too, or leave such rows out with --where.")
	}
	return append(dst, "</row>"...), nil
}

// appendCell writes a number, a date or a time where Excel holds it exactly, and otherwise its text.
func (s *sheetSpeller) appendCell(dst []byte, column int, v *vector.Vector, row int) []byte {
	t := &s.layout.Columns[column].Type
	if s.text = s.text[:0]; t.Kind == types.Bytes {
		s.text = hex.AppendEncode(append(s.text, format.HexPrefix...), v.Bytes(row))
	} else {
		s.text = s.formats[column](s.text, v, row)
	}
	switch _, marked := v.MarkAt(row); {
	case marked:
	case t.Kind == types.Bool:
		return append(append(append(dst, ` t="b"><v>`...), '0'+v.Data[row]), "</v></c>"...)
	case t.Kind == types.Float:
		if f := v.Float(row); math.Abs(f) >= 1e-307 && math.Abs(f) < 1e308 || f == 0 && !math.Signbit(f) {
			return appendNumberCell(dst, generalStyle, s.text)
		}
	case t.Kind == types.Int || t.Kind == types.Decimal:
		if decimals, ok := fitsNumber(s.text); ok {
			return appendNumberCell(dst, numberStyle+decimals, s.text)
		}
	case t.IsTemporal():
		if days, style, ok := serial(t, v.Int(row)); ok {
			s.text = strconv.AppendFloat(s.text[:0], days, 'f', -1, 64)
			return appendNumberCell(dst, style, s.text)
		}
	}
	return appendTextCell(dst, s.text)
}

// fitsNumber reports whether Excel keeps and shows every digit of a plain decimal.
func fitsNumber(text []byte) (decimals int, ok bool) {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "-0"), []byte("."))
	return len(fraction), len(whole)+len(fraction) <= numberDigits
}

// serial returns a moment as the days since Excel's epoch, unless it has a zone, is finer than a millisecond or is beyond Excel's calendar.
func serial(t *types.Type, ticks int64) (days float64, style int, ok bool) {
	const unixEpoch = 25569
	if t.Kind == types.Date {
		return float64(ticks + unixEpoch), dateStyle, ticks+unixEpoch > leapDay && ticks+unixEpoch <= lastDay
	}
	perSecond := int64(vector.Pow10[t.Scale])
	seconds, rest := ticks/perSecond, ticks%perSecond
	if t.Zone != types.WallClock || rest*1000%perSecond != 0 || math.Abs(float64(seconds)) > lastDay*types.SecondsPerDay {
		return 0, 0, false
	}
	ms, fine := seconds*1000+rest*1000/perSecond, min(t.Scale, 1)
	if t.Kind == types.Time {
		return float64(ms) / dayMilliseconds, clockStyle + fine, ms >= 0 && ms < dayMilliseconds
	}
	ms += unixEpoch * dayMilliseconds
	return float64(ms) / dayMilliseconds, stampStyle + fine, ms >= (leapDay+1)*dayMilliseconds && ms < (lastDay+1)*dayMilliseconds
}

func appendNumberCell(dst []byte, style int, number []byte) []byte {
	dst = strconv.AppendInt(append(dst, ` s="`...), int64(style), 10)
	return append(append(append(dst, `"><v>`...), number...), "</v></c>"...)
}

// appendTextCell gives the cell the format of text, so that even once it is edited it becomes no formula or number.
func appendTextCell(dst, text []byte) []byte {
	dst = append(dst, ` s="1" t="inlineStr"><is><t xml:space="preserve">`...)
	return append(appendEscaped(dst, text), "</t></is></c>"...)
}

// appendEscaped spells as _xHHHH_ what XML lacks or would change, and the start of what would read as such an escape.
func appendEscaped(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c, rest := text[i], text[i+1:]; {
		case c == '&', c == '<', c == '>', c == '"':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case c < ' ' && c != '\n' && c != '\t', c == '_' && len(rest) >= len("x0000_") && rest[0] == 'x' && len(bytes.Trim(rest[1:5], hexDigits)) == 0:
			dst = fmt.Appendf(dst, "_x%04X_", c)
		case c == 0xEF && len(rest) >= 2 && rest[0] == 0xBF && rest[1] >= 0xBE: // U+FFFE and U+FFFF
			dst, i = fmt.Appendf(dst, "_x%04X_", 0xFFC0|int(rest[1])), i+2
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

const hexDigits = "0123456789abcdefABCDEF"
