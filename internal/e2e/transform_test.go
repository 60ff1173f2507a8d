package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

const people = `CREATE TABLE people (id int PRIMARY KEY, email varchar(80), born varchar(20), cents int NOT NULL, kind enum('a','b'));
	INSERT INTO people VALUES (1, 'Ann@Example.com', '29/02/2000', 1999, 'a'), (2, NULL, NULL, -5, 'b'), (3, 'c@example.com', '1/3/1999', 0, 'a')`

func TestTransformsReachTheTargetAndVerifyAppliesThem(t *testing.T) {
	forEachSink(t, testbed.MySQL, func(t *testing.T, r route) {
		r.source.Exec(t, people)
		file := r.manifest(`tables:
  - name: people
    transforms:
      email: sha256(lower(email))
      born: parse_date(born, '%d/%m/%Y')
      kind: upper(kind)
    computed: {euros: cents / 100}
    filter: cents <> 0
    exclude_columns: [cents]
    rename: {euros: amount}
`)
		r.run("plan", file).exits(0).prints("transformed by lower, sha256", "values that its transform fails on")
		r.run("run", file, "--verify").exits(0)
		wantRows(t, r.sink, "SELECT id, email, born, kind, amount FROM people ORDER BY id",
			fmt.Sprintf("1|%x|2000-02-29|A|19.99", sha256.Sum256([]byte("ann@example.com"))), "2|<null>|<null>|B|-0.05")

		r.source.Exec(t, "UPDATE people SET email = 'new@example.com' WHERE id = 1")
		r.run("verify", file).exits(3).prints("email").lacks("new@example.com")
	})
}

func TestAFailedTransformNamesItsRowOrQuarantinesIt(t *testing.T) {
	r := newRoute(t, testbed.MySQL, testbed.Postgres)
	r.source.Exec(t, people+"; UPDATE people SET born = '31/04/1999' WHERE id = 3")
	flags := []string{"--exclude-columns", "kind", "--transforms", "born=parse_date(born, '%d/%m/%Y')", "--transforms", "email=redact(email, 4)"}
	r.copy(flags...).exits(1, `column "born", row id = 3`, `given born = "31/04/1999"`)
	r.copy(append(flags, "--filter", "cast(email, 'int') > 0")...).exits(1, "the filter failed on row id = 1", "email (masked)").lacks("Ann@")
	r.copy(append(flags, "--on-unfit", "born=null", "--verify")...).exits(0).prints("1 value became NULL")

	file := r.manifest(`tables:
  - name: people
    exclude_columns: [kind]
    transforms: {born: "parse_date(born, '%d/%m/%Y')", email: "redact(email, 4)"}
    schema_contract: {enforcement: quarantine}
`)
	r.run("run", file, "--verify").exits(0)
	r.run("quarantine", "export", file).exits(0).prints("31/04/1999", "****.com").lacks("c@example")
	r.run("quarantine", "replay", file).exits(0)
	wantRows(t, r.sink, "SELECT id FROM people ORDER BY id", "1", "2") // a failure is never replayed as NULL
}

func TestAMalformedRecordShowsNoMaskedValue(t *testing.T) {
	r := newRoute(t, testbed.SQLite, testbed.SQLite)
	csv := r.write("people.csv", "id,email\n1,a@example.com\n2,hidden@example.com,extra\n")
	r.run("copy", csv, r.sink.URL, "--transforms", "email=sha256(email)").lacks("hidden@")
	file := r.write("people.yaml", "source: {url: people.csv}\nsink: {url: \"${SINK}\"}\ndefaults:\n  transforms: {email: sha256(email)}\n  schema_contract: {enforcement: quarantine}\n")
	r.run("run", file).exits(0)
	r.run("quarantine", "export", file).exits(0).prints("withheld").lacks("hidden@")
}

func TestAChangedTransformNeverMixesAnIncrementalTarget(t *testing.T) {
	r := newRoute(t, testbed.MySQL, testbed.Postgres)
	r.source.Exec(t, people)
	with := func(key, transforms string) string {
		return r.manifest("secrets: {pii: " + key + "}\ntables:\n  - {name: people, strategy: incremental_merge, incremental_column: id, columns: [id, email], transforms: {" + transforms + "}}\n")
	}
	const keyed, key = `email: "hmac_sha256(email, pii)"`, "a-key-of-twenty-bytes"
	r.run("run", with(key, "id: id + 1")).exits(2, "line", "cannot be transformed")
	r.run("run", with(key, "emial: lower(email)")).exits(2, `"email"`)
	r.run("run", with(key, keyed)).exits(0)
	r.run("plan", with(key, keyed)).exits(0).lacks(key)
	r.run("run", with(key+"!", keyed)).exits(2, "have changed", "state reset")

	file := with(key, "email: upper(email)")
	r.run("run", file).exits(2, "have changed")
	r.run("state", "reset", file).exits(0)
	r.run("run", file, "--verify").exits(0)
	wantRows(t, r.sink, "SELECT email FROM people ORDER BY id", "ANN@EXAMPLE.COM", "<null>", "C@EXAMPLE.COM")
}

func TestAColumnIsBothCopiedNativelyAndRead(t *testing.T) {
	r := newRoute(t, testbed.Postgres, testbed.Postgres)
	r.source.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, tags text[]); INSERT INTO t VALUES (1, '{a,b}')")
	r.copy("--computed", "second=json_text(tags, '$[1]')", "--verify").exits(0)
	wantRows(t, r.sink, "SELECT tags, second FROM t", "{a,b}|b")
}

func TestAFilesColumnIsTransformedAsItIsWritten(t *testing.T) {
	r := newRoute(t, testbed.SQLite, testbed.SQLite)
	csv := r.write("codes.csv", "id,code,day\n1,1.5,01/02/2024\n2,2.25,03/04/2024\n")
	r.run("copy", csv, r.sink.URL, "--transforms", "code=sha256(code)", "--transforms", "day=parse_date(day, '%m/%d/%Y')", "--verify").exits(0)
	wantRows(t, r.sink, "SELECT code, day FROM codes WHERE id = 1", fmt.Sprintf("%x|2024-01-02", sha256.Sum256([]byte("1.5"))))
}
