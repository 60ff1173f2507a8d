package csv

import (
	"bytes"
	standard "encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/infer"
)

var commas = syntax{delimiter: ',', quote: '"', newline: '\n'}

type record struct {
	line   int
	fields []string
}

// scanAll returns the records before any flaw, but for empty lines, and where every record ends.
func scanAll(syntax syntax, text string) (records []record, ends []int, _ flaw) {
	block := infer.Block{Data: []byte(text)}
	for s := (scanner{syntax: syntax, data: block.Data, line: 1}); s.at < len(text); {
		r := record{line: s.line}
		cells, _, flaw := s.record(nil, len(text)+1)
		if flaw != sound {
			return records, ends, flaw
		}
		for _, cell := range cells {
			r.fields = append(r.fields, string(block.Text(cell)))
		}
		if ends = append(ends, s.at); len(cells) > 1 || cells[0].Form != infer.Null {
			records = append(records, r)
		}
	}
	return records, ends, sound
}

// checkAgainstStandard requires what encoding/csv reads strictly to be read alike, and its broken quotes to be flaws.
func checkAgainstStandard(t *testing.T, text string) {
	// It drops one \r before a line break, also inside quotes, where ours keeps it.
	if strings.Contains(text, "\r\r") {
		return
	}
	oracle := standard.NewReader(strings.NewReader(text))
	oracle.FieldsPerRecord = -1
	got, _, flaw := scanAll(commas, text)
	for i := 0; ; i++ {
		fields, err := oracle.Read()
		switch {
		case errors.Is(err, io.EOF) && (i != len(got) || flaw != sound):
			t.Fatalf("%q: got %d records and flaw %d, want %d", text, len(got), flaw, i)
		case errors.Is(err, standard.ErrQuote) && flaw == sound && !strings.Contains(text, `" `) && !strings.Contains(text, "\"\r"):
			t.Fatalf("%q: no flaw, want %v", text, err)
		case err != nil:
			return
		case i == len(got):
			t.Fatalf("%q: record %d is missing", text, i)
		}
		for j, field := range got[i].fields {
			got[i].fields[j] = strings.ReplaceAll(field, "\r\n", "\n")
		}
		if line, _ := oracle.FieldPos(0); !reflect.DeepEqual(got[i], record{line, fields}) {
			t.Fatalf("%q: got %#v, want %q on line %d", text, got[i], fields, line)
		}
	}
}

// checkCuts requires that wherever a read stops, the chunk ends with the last record that the scanner ends there.
func checkCuts(t *testing.T, text string, spaced bool) {
	syntax := commas
	syntax.spaced = spaced
	_, ends, flaw := scanAll(syntax, text)
	want := 0
	for stop := range len(text) + 1 {
		if len(ends) > 0 && ends[0] == stop && text[stop-1] == '\n' {
			want, ends = stop, ends[1:]
		}
		// Past a flaw any cut will do that leaves the flaw to be found.
		got := syntax.wholeRecords([]byte(text[:stop]))
		if got != want && (len(ends) > 0 || flaw == sound) {
			t.Fatalf("%q is cut at %d, want %d", text[:stop], got, want)
		} else if _, _, found := scanAll(syntax, text[:got]); got > want && found == sound {
			t.Fatalf("%q is cut at %d, which hides its flaw", text[:stop], got)
		}
	}
}

func TestRandomTextsAgreeWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{`"`, `""`, `,"`, `, "`, `",`, "\"\n", ",", "\n", "\r\n", "a", "longer than a word", " ", "é"}
	for range 5000 {
		var text strings.Builder
		for range random.IntN(16) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkAgainstStandard(t, text.String())
		checkCuts(t, text.String(), random.IntN(2) == 0)
	}
}

func FuzzScanner(f *testing.F) {
	for _, text := range []string{"a,b\r\n1,\"x\ny\"\n", `5" disk,"say ""hi""",`, "\"\n\",\"\"\"\n\n,", `"a"b`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAgainstStandard(t, text)
		checkCuts(t, text[:min(len(text), 100)], len(text)%2 == 0)
	})
}

func TestARecordPastTheLimitIsRefused(t *testing.T) {
	endless := io.MultiReader(strings.NewReader("1,2\n3,\""), repeater('x'))
	r := &reader{options: &options{}, syntax: commas, names: []string{"a", "b"}, path: "f.csv"}
	r.Text, r.Line, r.Newline = io.NopCloser(endless), 2, '\n'
	var (
		block infer.Block
		err   error
	)
	for err == nil {
		err = r.Next(&block)
	}
	if want := "f.csv, line 3, column 2 (b): the record is longer than the limit of 64 MiB"; !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

type repeater byte

func (r repeater) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(r)}, min(len(p), 1<<16))), nil
}
