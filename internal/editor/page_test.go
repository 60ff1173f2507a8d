package editor_test

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/intact-el/intact/internal/testbed"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%v: the manifest is\n%s\nwant\n%s", err, got, want)
	}
}

// startProgram runs intact edit, and returns the address that it prints.
func startProgram(t *testing.T, path string, source, sink *testbed.DB) string {
	program := exec.Command(testbed.Intact(t), "edit", path)
	program.Env = append(os.Environ(), "SHOP_URL="+source.URL, "WAREHOUSE_URL="+sink.URL)
	stdout, err := program.StdoutPipe()
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = program.Process.Signal(os.Interrupt)
		if err := program.Wait(); err != nil {
			t.Error(err)
		}
	})
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(url)
}

const endpoints = `# The shop, nightly.
source:
  url: ${SHOP_URL}       # read-only account
sink:
  url: ${WAREHOUSE_URL}
`

const shop = `SET sql_mode = '';
CREATE TABLE orders (
  id bigint PRIMARY KEY, status enum('draft', 'paid', 'refunded') NOT NULL, total decimal(12,2) NOT NULL, email varchar(100),
  card_number char(16), shipped_on date, note text, updated_at datetime(6) NOT NULL);
INSERT INTO orders VALUES
  (1, 'paid', 19.90, 'Ada@Example.com', '4111111111111111', '2025-01-16', '<img src=x onerror=alert(1)>', '2025-01-15 12:00:00.25'),
  (2, 'refunded', 625.00, NULL, NULL, NULL, 'Left at the door', '2025-02-01 08:30:00'),
  (3, 'draft', 7.50, 'zoe@example.com', '5500005555555559', '0000-00-00', NULL, '2025-02-02 09:00:00');
CREATE TABLE products (sku varchar(20) PRIMARY KEY, price decimal(9,2) NOT NULL);
CREATE TABLE returns (order_id bigint PRIMARY KEY, received_on date)`

func TestReviewFixSaveAndRun(t *testing.T) {
	source, sink := testbed.MySQL(t), testbed.ClickHouse(t)
	source.Exec(t, shop)
	const tables = "\ntables:\n  - name: orders   # the busy one\n    strategy: full_refresh\n%s\n  # The rest, as they are.\n  - \"*\"\n"
	path := write(t, filepath.Join(t.TempDir(), "shop.yaml"), endpoints+fmt.Sprintf(tables, ""))
	b := openBrowser(t, startProgram(t, path, source, sink))

	b.shows("view", "1 incompatible field")
	b.until("document.getElementById('run').disabled && !document.querySelector('main img')")
	b.shows("rows", "<img src=x onerror=alert(1)>")
	b.press("rename-total", "total_eur"+kb.Enter)
	b.shows("saved", "1 unsaved edit")
	b.until("document.getElementById('save').disabled")
	b.press("include-card_number", " ")
	b.press("include-note", " ")

	b.click("inspect-email")
	b.press("expression", "lowr(email)")
	b.shows("preview", "there is no function lowr")
	b.press("expression", "sha256(lower(email))")
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("ada@example.com")))
	b.shows("preview", hash)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("saved", "4 unsaved edits")
	b.until("!document.body.innerHTML.includes('Ada@') && document.activeElement.id === 'expression'")
	b.shoot("fields")
	b.do(chromedp.KeyEvent(kb.Escape))

	b.click("fix-status")
	b.click("scan")
	b.shows("view", "shipped_on: 1 value would not fit")
	b.press("enforcement", "go")
	b.press("unlock", " ")
	b.press("target-type-status", "LowCardinality(String)"+kb.Enter)
	b.click("scan")
	b.shows("rows", "1 unfit value")
	b.shoot("unlocked")
	b.click("tab-sql")
	b.shows("statements", "`total_eur` Decimal(12, 2)")
	b.shoot("sql")

	write(t, path, endpoints+"workers: 2\n"+fmt.Sprintf(tables, ""))
	b.shows("alerts", "changed on disk")
	b.shoot("conflict")
	b.click("reapply")
	b.click("save")
	b.shows("saved", "Saved")
	wantFile(t, path, endpoints+"workers: 2\n"+fmt.Sprintf(tables, `    rename:
      total: total_eur
    exclude_columns: [card_number, note]
    transforms:
      email: sha256(lower(email))
    schema_contract:
      columns:
        status:
          type: string
      enforcement: quarantine
    physical_design:
      columns:
        status:
          target_type:
            clickhouse: LowCardinality(String)
`))

	b.click("run")
	b.shows("run-summary", "3 of 3 tables succeeded; 2 rows loaded")
	b.shoot("run")
	got := sink.Query(t, "SELECT id, status, toString(total_eur), email FROM orders ORDER BY id")
	if want := [][]string{{"1", "paid", "19.9", hash}, {"2", "refunded", "625", "<null>"}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the target holds %q", got)
	}
	b.click("run-table")
	b.shows("run-summary", "1 of 1 table succeeded")
	b.click("tab-history")
	b.until("document.querySelectorAll('#view rect').length === 4")
	b.shoot("history")
	b.click("tab-quarantine")
	b.shows("view", "0000-00-00")
	b.until("!document.body.innerHTML.includes('zoe@')")
	b.shoot("quarantine")
}

func TestManyTablesAndColumns(t *testing.T) {
	source, sink := testbed.SQLite(t), testbed.SQLite(t)
	var ddl strings.Builder
	ddl.WriteString("BEGIN; CREATE TABLE a_wide (id integer PRIMARY KEY")
	for i := 1; i < 300; i++ {
		fmt.Fprintf(&ddl, ", c%03d text DEFAULT 'value %[1]d'", i)
	}
	ddl.WriteString("); INSERT INTO a_wide (id) VALUES (1);")
	for i := 1; i < 500; i++ {
		fmt.Fprintf(&ddl, `CREATE TABLE "t%03d <b>" (id integer PRIMARY KEY, "x: <i>" text);`, i)
	}
	source.Exec(t, ddl.String()+"COMMIT")
	path := write(t, filepath.Join(t.TempDir(), "many.yaml"), endpoints)
	b := openBrowser(t, startProgram(t, path, source, sink))

	b.until("document.querySelectorAll('tr.field').length === 300 && document.querySelectorAll('#tables li').length === 500")
	b.press("include-c298", kb.ArrowDown+" ")
	b.shows("saved", "1 unsaved edit")
	b.shoot("many")
	b.press("add", "copy"+kb.Enter)
	b.press("expression", "upper(c001)"+kb.Enter)
	b.shows("preview", "VALUE 1")
	b.press("rename-c001", "first") // it commits under the press of the next control, whose click must still arrive
	b.slowClick("key-c001")
	b.shows("saved", "5 unsaved edits")
	b.press("find-table", "t499"+kb.Tab+kb.Enter)
	b.press("rename-x: <i>", "x")
	b.do(chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	b.shows("saved", "Saved")
	b.until("!document.querySelector('b, i')")
	wantFile(t, path, endpoints+`tables:
  - '*'
  - name: a_wide
    exclude_columns: [c299]
    computed:
      copy: upper(c001)
    rename:
      c001: first
    unique_key: [id, c001]
  - name: t499 <b>
    rename:
      'x: <i>': x
`)
}
