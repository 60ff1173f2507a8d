package report

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/fault"
)

type drawing func(*Page)

func (d drawing) Render(p *Page) { d(p) }

func wantPage(t *testing.T, format Format, document Document, want string) {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, document); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), out.String()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", format, diff)
	}
}

func TestLayout(t *testing.T) {
	page := drawing(func(p *Page) {
		p.Heading("Title")
		p.Line("One.")
		p.Line("Two.")
		p.Table([]string{"Name", "Rows", "Note"}, [][]string{{"漢字漢", "7", "wide"}, {"a", "10,000", ""}})
		p.Code("a:\n  b")
	})
	wantPage(t, Text, page, `
Title
One.
Two.

Name      Rows  Note
漢字漢       7  wide
a       10,000

  a:
    b
`)
	wantPage(t, Markdown, page, `
## Title

One.

Two.

| Name | Rows | Note |
| --- | --- | --- |
| 漢字漢 | 7 | wide |
| a | 10,000 |  |

    a:
      b
`)
}

func TestNamesStayText(t *testing.T) {
	for _, c := range []struct{ name, text, markdown string }{
		{"order_id", "order_id", "order_id"},
		{"a\x1b[2J\r\nb", `a\x1b[2J\r\nb`, `a\\x1b\[2J\\r\\nb`},
		{"a\u202eb\u009b", `a\u202eb\u009b`, `a\\u202eb\\u009b`},
		{"<b>|*x*`_y_`&amp;", "<b>|*x*`_y_`&amp;", "\\<b>\\|\\*x\\*\\`\\_y_\\`\\&amp;"},
		{"# a", "# a", `\# a`},
		{"> a", "> a", `\> a`},
		{"- a", "- a", `\- a`},
		{"1. a", "1. a", `1\. a`},
		{"1 of 2.", "1 of 2.", "1 of 2."},
	} {
		line := drawing(func(p *Page) { p.Line("%s", c.name) })
		wantPage(t, Text, line, c.text+"\n")
		wantPage(t, Markdown, line, c.markdown+"\n")
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close()
	for _, format := range []Format{Text, JSON} {
		if err := Write(writer, format, Run{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestARunEndsInItsGravestClass(t *testing.T) {
	const succeeded = 0
	for _, c := range []struct {
		tables []fault.Class
		want   fault.Class
	}{
		{[]fault.Class{succeeded, succeeded}, succeeded},
		{[]fault.Class{fault.Refused}, fault.Refused},
		{[]fault.Class{succeeded, fault.Refused}, fault.Failed},
		{[]fault.Class{succeeded, fault.Differs}, fault.Differs},
		{[]fault.Class{fault.Differs, fault.Held}, fault.Held},
		{[]fault.Class{fault.Held, fault.Failed}, fault.Failed},
		{[]fault.Class{fault.Failed, fault.Interrupted}, fault.Interrupted},
	} {
		var run Run
		for _, class := range c.tables {
			table := Table{Status: Failed, Class: class}
			if class == succeeded {
				table.Status = Succeeded
			}
			run.Tables = append(run.Tables, table)
		}
		if got := run.Class(); got != c.want {
			t.Errorf("%v: got %d, want %d", c.tables, got, c.want)
		}
	}
}

func TestARunsSummaryCountsEachLoss(t *testing.T) {
	orders := Table{Table: "orders", Status: Succeeded, RowsExported: 2000, RowsLoaded: 2000, Seconds: 1.5}
	for _, column := range []string{"b", "a", "b"} {
		orders.CountAltered(column, 1)
	}
	wantPage(t, Text, Run{RunID: "r1", Tables: []Table{orders, {Table: "bad", Status: Failed, RowsExported: 3}}}, `
Table   Status     Exported  Loaded  Quarantined  Altered  Seconds
orders  succeeded     2,000   2,000            0        3     1.50
bad     failed            3       0            0        0     0.00

orders.a: 1 value became NULL, as on_unfit declares.
orders.b: 2 values became NULL, as on_unfit declares.
1 of 2 tables succeeded; 2,000 rows loaded. Run r1.
`)
}
