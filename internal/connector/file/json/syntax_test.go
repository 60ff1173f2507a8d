package json

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/infer"
)

// FuzzCut compares the cells of a record with what the standard library reads.
func FuzzCut(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":[true,false,null,{"c":-0.5e+10}], "\u00e9" : "x\n\ud83d\ude00\" and some more"}`, `{}`, `[ ]`, `{"a":{ },"a":{}}`,
		`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":1,}`, `[1,]`, `{"a" 1}`, `{a:1}`, `{"a":"\x"}`, `{"a":"\u12g4"}`, `{"a":[1}}`, `{"a":1}}`,
		"{\"a\":\"a longer\ttext\"}", "{\"a\":1}\x00", `{"a":nul}`, `{"a":"\ud800"}`, `"open`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record string) {
		if record = strings.Trim(strings.ToValidUTF8(record, "?"), space); record == "" {
			return
		}
		cut := func(whole string) (*infer.Block, *flaw) {
			c := cutter{block: &infer.Block{Whole: whole, Data: []byte(record)}}
			c.block.Start("f")
			return c.block, c.cut(0, len(record), 1)
		}
		valid := json.Valid([]byte(record))
		if _, flaw := cut("_json"); valid != (flaw == nil) {
			t.Fatalf("valid is %t, but the flaw is %v", valid, flaw)
		}
		block, flaw := cut("")
		if flaw != nil {
			if valid && strings.HasPrefix(flaw.what, "bad JSON") {
				t.Fatal(flaw.what)
			}
			return
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(record), &fields); err != nil || len(fields) != len(block.Names) {
			t.Fatalf("got %q, want %q, %v", block.Names, fields, err)
		}
		for piece := range block.Pieces() {
			for i, cell := range piece.Cells {
				if got, want := string(piece.Text(cell)), cellText(t, fields[piece.Names[i]]); got != want {
					t.Errorf("%s: got %q, want %q", piece.Names[i], got, want)
				}
			}
		}
	})
}

func cellText(t *testing.T, value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		t.Fatal(err)
	}
	return compact.String()
}
