package mongodb

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/testbed"
)

var (
	wrappedInt = regexp.MustCompile(`\{"\$numberInt":"(\d+)"\}`)
	givenID    = regexp.MustCompile(`"_id":\{"\$oid":"\w+"\},`)
)

// documents compares a collection in any order, with 32-bit integers bare and without an _id that is an ObjectId.
func (r rig) documents(collection string, want ...string) {
	r.Helper()
	got := r.mongo.Export(r, collection)
	for i, line := range got {
		got[i] = givenID.ReplaceAllString(wrappedInt.ReplaceAllString(line, "$1"), "")
	}
	r.equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func nativeValues(r rig) {
	const digits = "1234567890123456789012345678.0123456789"
	r.pg.Exec(r, `CREATE TABLE t (id bigint PRIMARY KEY, total numeric(9,2), wide numeric(38,10), free numeric, bytes bytea, u uuid, day date,
			ms timestamptz(3), clock timestamp(0), us timestamptz, clock_us timestamp, hour time, f real, j jsonb, note varchar(9), ok boolean);
		INSERT INTO t VALUES (1, -0.10, `+digits+`, `+digits+`, '\x00ff', '01020304-0506-0708-090a-0b0c0d0e0f10', '1970-01-02',
			'1970-01-01 00:00:00.001Z', '1970-01-01 00:00:01', '2024-03-10 02:30:00.000001Z', '2024-03-10 02:30:00.999999', '23:59:59.000001', 0.5, '{"a": [1, 2.5, null]}', '', true);
		INSERT INTO t (id) VALUES (2)`)
	r.copy(r.pg.URL, r.mongo.URL, "--verify")
	r.equal(r.mongo.Export(r, "t")[:1], []string{`{"_id":{"$numberLong":"1"},"id":{"$numberLong":"1"},"total":{"$numberDecimal":"-0.10"},"wide":"` + digits + `","free":"` + digits + `",` +
		`"bytes":{"$binary":{"base64":"AP8=","subType":"00"}},"u":{"$binary":{"base64":"AQIDBAUGBwgJCgsMDQ4PEA==","subType":"04"}},"day":{"$date":{"$numberLong":"86400000"}},` +
		`"ms":{"$date":{"$numberLong":"1"}},"clock":{"$date":{"$numberLong":"1000"}},"us":"2024-03-10 02:30:00.000001+00:00","clock_us":"2024-03-10 02:30:00.999999","hour":"23:59:59.000001",` +
		`"f":{"$numberDouble":"0.5"},"j":{"a":[{"$numberInt":"1"},{"$numberDouble":"2.5"},null]},"note":"","ok":true}`})

	back := rig{r.T, r.mongo, testbed.Postgres(r)}
	r.copy(r.mongo.URL, back.pg.URL)
	r.intact(0, "verify", r.pg.URL, back.pg.URL)
	back.rows("SELECT wide, free, us, clock_us, clock, day, pg_typeof(free), pg_typeof(us) FROM t WHERE id = 1",
		digits+"|"+digits+"|2024-03-10 02:30:00.000001+00|2024-03-10 02:30:00.999999|1970-01-01 00:00:01|1970-01-02|numeric|timestamp with time zone")
}

func wholeRecords(r rig) {
	r.copy(r.file("j.jsonl", `{"a": {"b": [1, "x"]}, "n": 9007199254740993}`+"\n"+`{"c": null}`), r.mongo.URL, "--type", "_json=json", "--verify")
	r.documents("j", `{"a":{"b":[1,"x"]},"n":{"$numberLong":"9007199254740993"}}`, `{"c":null}`)
	r.copy(r.file("own.jsonl", `{"v": 1, "_id": "mine"}`), r.mongo.URL, "--type", "_json=json")
	r.documents("own", `{"_id":"mine","v":1}`)
	r.copy(r.file("x.xml", `<all><r k="1">a</r><r k="2">b</r></all>`), r.mongo.URL, "--type", "_xml=xml", "--records-path", "all.r", "--verify")
	r.documents("x", `{"_xml":"<r k=\"1\">a</r>"}`, `{"_xml":"<r k=\"2\">b</r>"}`)
	r.copy(r.mongo.URL, r.pg.URL)
	r.rows("SELECT _json::jsonb::text FROM j UNION ALL SELECT _json::jsonb::text FROM own ORDER BY 1",
		`{"a": {"b": [1, "x"]}, "n": 9007199254740993}`, `{"c": null}`, `{"v": 1, "_id": "mine"}`)
}

func refresh(r rig) {
	r.pg.Exec(r, `CREATE TABLE t (a int, b text, v int, PRIMARY KEY (a, b)); INSERT INTO t VALUES (1, 'x', 1), (1, 'y', 2)`)
	r.copy(r.pg.URL, r.mongo.URL)
	r.pg.Exec(r, `DELETE FROM t WHERE b = 'x'; UPDATE t SET v = NULL; ALTER TABLE t ADD w int DEFAULT 5`)
	r.copy(r.pg.URL, r.mongo.URL, "--verify")
	r.documents("t", `{"_id":{"a":1,"b":"y"},"a":1,"b":"y","v":null,"w":5}`)

	// What another program adds is read, although the layout does not have it.
	r.mongo.Import(r, "t", `{"_id": "other", "a": 2, "extra": true}`)
	r.copy(r.mongo.URL, r.pg.URL, "--table", "t", "--into", "back")
	r.rows("SELECT a, b, extra FROM back ORDER BY 1", "1|y|NULL", "2|NULL|t")
}

func appending(r rig) {
	r.pg.Exec(r, `CREATE TABLE keyed (id int PRIMARY KEY, at int NOT NULL); CREATE TABLE loose (v text, at int);
		CREATE TABLE nullable (id int PRIMARY KEY, at int); INSERT INTO nullable VALUES (1, 1), (2, NULL);
		INSERT INTO keyed VALUES (1, 1), (2, 2); INSERT INTO loose VALUES ('a', 2), ('a', 2)`)
	flags := []string{"--strategy", "incremental_append", "--incremental-column", "at"}
	r.copy(r.pg.URL, r.mongo.URL, flags...)
	r.pg.Exec(r, `UPDATE keyed SET at = 3 WHERE id = 1; UPDATE nullable SET at = 3 WHERE id = 1; INSERT INTO loose VALUES ('a', 2), (NULL, 3), ('n', NULL)`)
	r.copy(r.pg.URL, r.mongo.URL, flags...)
	r.copy(r.pg.URL, r.mongo.URL, flags...)
	r.documents("keyed", `{"_id":{"id":1,"at":1},"id":1,"at":1}`, `{"_id":{"id":1,"at":3},"id":1,"at":3}`, `{"_id":{"id":2,"at":2},"id":2,"at":2}`)
	r.documents("nullable", `{"id":1,"at":1}`, `{"id":1,"at":3}`, `{"id":2,"at":null}`)
	r.documents("loose", `{"v":"a","at":2}`, `{"v":"a","at":2}`, `{"v":"a","at":2}`, `{"v":null,"at":3}`, `{"v":"n","at":null}`)
}

func merging(r rig) {
	r.pg.Exec(r, `CREATE TABLE t (id int PRIMARY KEY, at int, v text); INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'c')`)
	merge := func() {
		r.Helper()
		flags := []string{"--strategy", "incremental_merge", "--incremental-column", "at", "--deleted-when", "v = 'gone'", "--table", "t"}
		r.copy(r.pg.URL, r.mongo.URL, flags...)
		r.copy(r.pg.URL, r.mongo.URL, append(flags, "--into", "soft", "--delete-policy", "soft_delete")...)
	}
	merge()
	r.mongo.Import(r, "t", `{"_id": 1, "id": 1, "at": 1, "v": "a", "own": true}`)
	r.pg.Exec(r, `UPDATE t SET at = 2, v = CASE id WHEN 2 THEN 'gone' END WHERE id < 3; INSERT INTO t VALUES (4, 2, '$at')`)
	merge()
	r.documents("t", `{"_id":1,"id":1,"at":2,"v":null,"own":true}`, `{"_id":3,"id":3,"at":1,"v":"c"}`, `{"_id":4,"id":4,"at":2,"v":"$at"}`)
	r.copy(r.mongo.URL, r.pg.URL, "--table", "soft")
	r.rows("SELECT id, v, __intact__deleted_at IS NOT NULL FROM soft ORDER BY 1", "1|NULL|f", "2|b|t", "3|c|f", "4|$at|f")

	// Here _id is a column, and a file may hold a key twice.
	for _, content := range []string{"_id,at,v\n1,1,a\n2,1,b\n", "_id,at,v\n1,3,new\n1,2,old\n3,2,c\n"} {
		r.copy(r.file("f.csv", content), r.mongo.URL, "--strategy", "incremental_merge", "--incremental-column", "at", "--unique-key", "_id", "--type", "_id=int", "--type", "at=int", "--on-changed-file", "reload")
	}
	r.documents("f", `{"_id":1,"at":3,"v":"new"}`, `{"_id":2,"at":1,"v":"b"}`, `{"_id":3,"at":2,"v":"c"}`)
}

// foreignCollection merges into documents whose _id is their own, and not made of the key.
func foreignCollection(r rig) {
	r.mongo.Import(r, "t", `{"_id": {"$oid": "65a1b2c3d4e5f60718293a4b"}, "id": 1, "at": 0, "v": "old"}`+"\n"+`{"id": 3}`+"\n"+`{"id": 3}`)
	r.pg.Exec(r, `CREATE TABLE t (id int PRIMARY KEY, at int, v text); INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'gone')`)
	r.copy(r.pg.URL, r.mongo.URL, "--strategy", "incremental_merge", "--incremental-column", "at", "--deleted-when", "v = 'gone'")
	r.copy(r.mongo.URL, r.pg.URL, "--table", "t", "--into", "back")
	r.rows("SELECT id, v, _id = '65a1b2c3d4e5f60718293a4b' FROM back ORDER BY 1", "1|a|t", "2|b|f")
}

// ownIDs has _id as a column beside another key, so that two rows may want one _id, or one row two.
func ownIDs(r rig) {
	r.pg.Exec(r, `CREATE TABLE t (_id int, k text, at int); INSERT INTO t VALUES (1, 'a', 1)`)
	load := func(wantCode int, into, strategy, key string) string {
		r.Helper()
		return r.intact(wantCode, "copy", r.pg.URL, r.mongo.URL, "--table", "t", "--into", into, "--strategy", strategy, "--incremental-column", "at", "--unique-key", key)
	}
	load(0, "versions", "incremental_append", "_id")
	load(0, "merged", "incremental_merge", "k")
	r.pg.Exec(r, `UPDATE t SET at = 2`)
	r.says(load(1, "versions", "incremental_append", "_id"), "another document with the _id 1", "rename")
	r.documents("versions", `{"_id":1,"k":"a","at":1}`)
	load(0, "merged", "incremental_merge", "k")
	r.pg.Exec(r, `UPDATE t SET _id = 2, at = 3`)
	r.says(load(1, "merged", "incremental_merge", "k"), "another _id than 2")
	r.documents("merged", `{"_id":1,"k":"a","at":2}`)
}

// noIndex would take many minutes if each row were looked up in the target.
func noIndex(r rig) {
	const rows = 20_000
	r.pg.Exec(r, fmt.Sprintf(`CREATE TABLE tied AS SELECT id, 1 AS at FROM generate_series(1, %d) id`, rows))
	flags := []string{"--incremental-column", "at", "--timeout", "1m", "--strategy"}
	r.copy(r.pg.URL, r.mongo.URL, append(flags, "incremental_append")...)
	r.pg.Exec(r, `INSERT INTO tied VALUES (0, 1)`)
	r.copy(r.pg.URL, r.mongo.URL, append(flags, "incremental_append")...)
	r.pg.Exec(r, `DELETE FROM tied WHERE id > 3000; INSERT INTO tied VALUES (-1, 1)`)
	r.copy(r.pg.URL, r.mongo.URL, append(flags, "incremental_merge", "--unique-key", "id")...)
	if got := len(r.mongo.Export(r, "tied")); got != rows+2 {
		r.Errorf("%d documents, want %d", got, rows+2)
	}
}

func refusals(r rig) {
	r.pg.Exec(r, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')`)
	r.copy(r.pg.URL, r.mongo.URL)
	r.says(r.intact(2, "copy", r.pg.URL, r.mongo.URL, "--strategy", "scd2"), "scd2", "full_refresh", "incremental_append", "incremental_merge")
	r.pg.Exec(r, `UPDATE t SET v = 'b'; INSERT INTO t VALUES (4711, repeat('x', 16 << 20))`)
	output := r.intact(1, "copy", r.pg.URL, r.mongo.URL)
	if r.says(output, "4711", "16 MiB"); strings.Contains(output, strings.Repeat("x", 1000)) {
		r.Error("the message has the whole value")
	}
	r.documents("t", `{"_id":1,"id":1,"v":"a"}`)
}

func killedHalfway(r rig) {
	r.pg.Exec(r, `CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(18,4), placed timestamp(6), note text);
		INSERT INTO orders SELECT i, i / 7.0, timestamp '2024-01-01' + i * interval '1.000001 s', nullif(md5(i::text), md5('7')) FROM generate_series(1, 20000) i`)
	proxy := testbed.Proxy(r, r.mongo.Addr)
	cmd := exec.Command(testbed.Intact(r), "copy", r.pg.URL, strings.Replace(r.mongo.URL, r.mongo.Addr, proxy.Addr, 1))
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	proxy.After(testbed.ToServer, 3<<19, func() { _ = cmd.Process.Kill() })
	if err := cmd.Wait(); err == nil {
		r.Fatal("it was not killed")
	}
	r.documents("orders")
	r.copy(r.pg.URL, r.mongo.URL)
	r.copy(r.mongo.URL, r.pg.URL, "--into", "back")
	r.intact(0, "verify", r.pg.URL, r.pg.URL, "--table", "orders", "--into", "back")
}
