package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/fault"
)

// ends takes two lines.
const ends = "source: {url: a.csv}\nsink: {url: 'sqlite:b.db'}\n"

func parse(text string) (*Manifest, error) {
	environment := map[string]string{"N": "010", "EMPTY": "", "TRICK": "x\nworkers: 9 ${N}"}
	return Parse([]byte(text), "job.yaml", func(name string) (string, bool) {
		value, set := environment[name]
		return value, set
	})
}

func mustParse(t *testing.T, text string) *Manifest {
	t.Helper()
	m, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != fault.Refused || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("want a refusal with %q and no secret, got: %v", want, err)
	}
}

const full = ends + `
workers: ${N}
memory: 256MiB
timeout: 2d
defaults:
  into: raw_{table}
  columns: id
  rename: {a: b}
  schema_contract: {vendor_types: text}
tables:
  - 2024
  - &orders
    name: orders
    into: orders
    columns: [NULL, 007, true]
    rename: {c: d}
    schema_contract:
      columns:
        total: {type: "decimal(18,4)", nullable: false}
        day: {on_unfit: null, binary_encoding: hex}
  - <<: *orders
    name: refunds
`

func TestEntriesLieOverDefaults(t *testing.T) {
	m := mustParse(t, full)
	wantEqual(t, []int64{int64(m.Workers), int64(m.Memory), int64(m.Timeout)}, []int64{10, 256 << 20, int64(48 * time.Hour)})
	bare, orders, refunds := m.Tables[0], m.Tables[1], m.Tables[2]
	wantEqual(t, []string{bare.Name, bare.Into, orders.Into, refunds.Name, refunds.Into}, []string{"2024", "raw_{table}", "orders", "refunds", "orders"})
	wantEqual(t, []List{bare.Columns, refunds.Columns}, []List{{"id"}, {"NULL", "007", "true"}})
	wantEqual(t, []map[string]string{bare.Rename, orders.Rename}, []map[string]string{{"a": "b"}, {"a": "b", "c": "d"}})

	total, day := orders.Contract.Columns["total"], orders.Contract.Columns["day"]
	wantEqual(t, fmt.Sprintln(orders.Contract.VendorTypes, total.Type.Type, *total.Nullable, day.OnUnfit, day.BinaryEncoding), "text decimal(18,4) false null hex\n")
}

func TestMentionsKnowTheirLines(t *testing.T) {
	m := mustParse(t, ends+"defaults: {exclude_columns: x}\ntables:\n- name: t\n  unique_key:\n  - a\n  - b\n  rename: {c: d}")
	wantEqual(t, m.Tables[0].Mentions(), []Mention{
		{"exclude_columns", "x", Place{Line: 3, Shared: true}},
		{"unique_key", "a", Place{Line: 7}},
		{"unique_key", "b", Place{Line: 8}},
		{"rename", "c", Place{Line: 9}},
	})
}

func TestVariables(t *testing.T) {
	for written, want := range map[string]string{
		"a${N}b${N}":          "a010b010",
		"${EMPTY}":            "",
		"${UNSET:-x y}":       "x y",
		"${EMPTY:-x}${N:-x}":  "x010",
		"$${N} $${ $N $$ ${}": "${N} ${ $N $$ ${}",
		"${TRICK}":            "x\nworkers: 9 ${N}",
	} {
		m := mustParse(t, ends+"defaults: {where: &w '"+written+"', into: *w}")
		wantEqual(t, []string{m.Defaults.Where, m.Defaults.Into}, []string{want, want})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := ends + "tables: [Größe]\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), string(wide), "---\n" + text + "---\n# the end"} {
		wantEqual(t, mustParse(t, saved).Tables[0].Name, "Größe")
	}
}

var refused = map[string]string{
	"":                        "job.yaml is empty",
	"# nothing":               "job.yaml is empty",
	"[a]":                     "takes keys and values: defaults, exclude_tables",
	"source: {url: a}":        "sink needs exactly one of url and connection_id",
	"source: db://u:s3cret@h": "line 1: source takes keys and values",

	"source: {url: a, connection_id: b}":                                 "source needs exactly one",
	"source: {url: a, ssh: {host: h}}":                                   "source.ssh: it needs a host and a user",
	"source: {url: a, ssh: {host: 'u:s3cret@h', user: u}}":               "host takes a name",
	"source: {url: a, ssh: {host: h, user: u, password: x,s3cret}}":      "a comma ends a value",
	"source: {url: a, ssh: {host: h, user: u, password: *s3cret}}":       "starts with *",
	"source: {url: a, ssh: {host: h, user: u, keyfile: k}}":              `did you mean "key_file"`,
	"source: {url: a, ssh: {host: h, user: u, key_file: \"s3cret\\n\"}}": "not the key itself",

	ends + "tabels: []":                   `line 3: unknown key "tabels"; did you mean "tables"?`,
	ends + "tables:\n- name: a\n  wer: b": `line 5: unknown key "wer"; did you mean "where"?`,
	ends + "tables:\n# - a":               "line 3: tables is empty",
	ends + "tables: a":                    "tables takes a list",
	ends + "tables: [*]":                  "put quotes around a value that starts with *",
	ends + "tables: [{into: a}]":          "line 3: a table needs a name or a query",
	ends + "tables: [{query: SELECT 1}]":  "--into",
	ends + "defaults:\n\tinto: a":         "Indent with spaces",
	ends + "defaults: {name: a}":          "defaults cannot have a name",
	ends + "defaults: {into: {table}}":    "into takes a single value",
	ends + "defaults: {where: '${NOPE}'}": "line 3: where: the environment variable NOPE is not set",
	ends + "defaults: {allow_empty: 2}":   "neither true nor false",
	ends + "defaults: {strategy: full}":   "not one of full_refresh",
	ends + "defaults: {[a]: b}":           "not a plain name",
	ends + "defaults: &d {<<: *d}":        "never ends",
	ends + "workers: 1\nworkers: 2":       "already defined at line 3",
	ends + "workers: -1":                  "not a whole number",
	ends + "workers: 257":                 "the most is 256",
	ends + "memory: 128":                  "at least 32MB",
	ends + "timeout: 30":                  "not a length of time",
	ends + "---\n" + ends:                 "line 3: a second document",

	ends + "defaults: {schema_contract: {columns: {a: {type: decimal(18,4)}}}}":            `{type: "decimal(18,4)"}`,
	ends + "defaults: {schema_contract: {columns: {a: {type: 'decimal(5,9)'}}}}":           "decimal(9,9)",
	ends + "defaults: {schema_contract: {columns: {a: {type: strng}}}}":                    `did you mean "string"`,
	"source: {options: {type_fidelity: {temporal: {naive_timestamp: {timezone: Local}}}}}": "not an IANA time zone",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		_, err := parse(text)
		wantRefusal(t, err, want)
	}
}

func TestMergesCannotMultiplyWithoutEnd(t *testing.T) {
	var text strings.Builder
	text.WriteString(ends + "tables:\n- &t0 {name: t}\n")
	for i := range 40 {
		fmt.Fprintf(&text, "- &t%d {<<: [*t%d, *t%[2]d]}\n", i+1, i)
	}
	_, err := parse(text.String())
	wantRefusal(t, err, "job.yaml, line")
}

func TestLoadRefusesWhatIsNoManifest(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "dump.sql")
	if err := os.WriteFile(huge, make([]byte, MaxFileSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		dir: "is a directory", huge: "larger than 16 MiB", filepath.Join(dir, "x.yaml"): "no such file", "mysql://u:s3cret@db.invalid/x": "intact copy",
	} {
		_, err := Load(path)
		wantRefusal(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(full)
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parse(text)
		if err != nil {
			if fault.ClassOf(err) != fault.Refused {
				t.Errorf("not a refusal: %v", err)
			}
			return
		}
		for _, table := range m.Tables {
			if table.Name == "" && table.Query == "" {
				t.Errorf("an entry has nothing to read: %+v", table)
			}
		}
		if jobs, err := m.Jobs(listings("orders", "eu.orders"), nil); err == nil && len(jobs) == 0 {
			t.Error("no job and no error")
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, name := range []string{"plain", "null", "No", "~", "007", "<<", "*", "${N}", "$${N}", "${", "a: b, #c", "\x00\n\u2028\ufeff\u0085", `"\`, " ", "🙂"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		// YAML allows no longer key without a question mark before it.
		if name == "" || !utf8.ValidString(name) || len(Quote(name)) > 1000 {
			return
		}
		table := mustParse(t, ends+fmt.Sprintf("tables:\n- name: %s\n  columns: [%[1]s]\n  rename: {%[1]s: %[1]s}", Quote(name))).Tables[0]
		wantEqual(t, []string{table.Name, table.Columns[0], table.Rename[name]}, []string{name, name, name})
	})
}
