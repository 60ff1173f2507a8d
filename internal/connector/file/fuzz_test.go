package file

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// fuzzFile checks that any content is read or explained. A file that is small enough to be its own sample never starts over.
func fuzzFile(t *testing.T, name, content string, q request) {
	q.path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(q.path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := q.load(t.Context())
	if _, explained := errors.AsType[*fault.Error](err); r.restarts > 0 || err != nil && (!explained || strings.Contains(err.Error(), "changed while")) {
		t.Errorf("after %d restarts: %v", r.restarts, err)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(cleanSheet, "General", "<t>a_x000D_</t>")
	f.Add(sheetRows(2, "t", "a|b", `<c s="2"><v>1.5</v></c>|<c t="s"><v>0</v></c>`), `[$-407]d\.m "x" h:ss.0`, "<r><t>_xD83D__xDE00_</t></r>")
	f.Fuzz(func(t *testing.T, rows, code, text string) {
		fuzzFile(t, "f.xlsx", book{sheets: map[string]string{"S": rows}, codes: []string{code}, texts: []string{text}}.String(), request{})
	})
}

func FuzzText(f *testing.F) {
	names := []string{"f.csv", "f.json", "f.jsonl", "f.xml"}
	for i, text := range []string{clean, cleanList, cleanLines, cleanXML} {
		f.Add(text, uint8(i), false, false)
		f.Add(text, uint8(i), true, true)
	}
	f.Fuzz(func(t *testing.T, text string, format uint8, lenient, whole bool) {
		name, q := names[int(format)%len(names)], request{lenient: lenient}
		if whole {
			q.declared = map[string]types.Type{"_" + strings.Replace(name[2:], "jsonl", "json", 1): types.NewText(0)}
		}
		fuzzFile(t, name, text, q)
	})
}
