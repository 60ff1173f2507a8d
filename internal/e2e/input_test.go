package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

// hangingUp returns the address of a server that hangs up on every client.
func hangingUp(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			_ = client.Close()
		}
	}()
	return listener.Addr().String()
}

const wrongPassword = "wr0ng-s3cret"

// wantOneMessage allows either of the exit codes of a run that could not start.
func wantOneMessage(t *testing.T, r result, parts ...string) {
	t.Helper()
	if r.code != 1 && r.code != 2 || strings.Count(r.stderr, "Error:") != 1 {
		t.Errorf("want one error, got %s", r)
	}
	wantParts(t, strings.ToLower(r.stderr), parts...)
}

func TestBadAddresses(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"mysql", "postgres", "clickhouse"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			db, local := sinks[system](t), testbed.SQLite(t)
			local.Exec(t, "CREATE TABLE t (id integer)")
			u := newUser(t, db)
			u.secrets = append(u.secrets, wrongPassword)
			dead := hangingUp(t)
			for address, cause := range map[string]string{
				db.URLAs(db.User, wrongPassword):               "password",
				strings.Replace(db.URL, db.Name, "no_such", 1): "no_such",
				db.URLAt(dead):               dead,
				db.URL + "?conect_timeout=5": "conect_timeout",
			} {
				wantOneMessage(t, u.run("copy", address, local.URL), "source", cause)
				wantOneMessage(t, u.run("copy", local.URL, address), "sink", cause)
			}
			wantTables(t, db)
		})
	}
}

func TestBadNamesAndSQL(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, total decimal(9,2)); INSERT INTO orders VALUES (1, 2)")
	for _, c := range []struct{ flags, want []string }{
		{[]string{"--table", "ordrs"}, []string{`no table "ordrs"`, `did you mean "orders"`}},
		{[]string{"--table", "x*"}, []string{`no table "x*"`}},
		{[]string{"--exclude-tables", "*"}, []string{"no table to copy"}},
		{[]string{"--columns", "id,totl"}, []string{`"totl"`, `did you mean "total"`}},
		{[]string{"--exclude-columns", "Total"}, []string{`"Total"`, `did you mean "total"`}},
		{[]string{"--unique-key", "idd"}, []string{`"idd"`, `did you mean "id"`}},
		{[]string{"--type", "totl=string"}, []string{`"totl"`, `did you mean "total"`}},
		{[]string{"--type", "total=decimal(5,9)"}, []string{"decimal(9,9)"}},
		{[]string{"--rename", "total=id"}, []string{"would be one column"}},
		{[]string{"--where", "totl > 1"}, []string{"totl"}},
		{[]string{"--query", "SELEC 1", "--into", "q"}, []string{"SQL syntax"}},
		{[]string{"--query", "SELECT 1"}, []string{"--into"}},
		{[]string{"--into", "__intact__state"}, []string{"intact's own"}},
	} {
		wantOneMessage(t, r.copy(c.flags...).exits(2, c.want...))
	}
	for manifest, want := range map[string][]string{
		"tables:\n- name: orders\n  wher: id > 1":                                          {"job.yaml, line 6", `"wher"`, `did you mean "where"`},
		"tables:\n- name: orders\n  rename:\n    totl: x":                                  {"job.yaml, line 7", `did you mean "total"`},
		"tables:\n- orders\n- ordrs":                                                       {"job.yaml, line 6", `did you mean "orders"`},
		"defaults: {physical_design: {columns: {id: {target_type: {clickhose: Int64}}}}}":  {"line 4", `did you mean "clickhouse"`},
		"defaults: {physical_design: {columns: {id: {target_type: {clickhouse: Strin}}}}}": {"unknown type", "did you mean", "Change or remove its target_type"},
		"defaults: {physical_design: {indexes: [{name: by_total, columns: [totl]}]}}":      {"line 4", `did you mean "total"`},
		"defaults: {physical_design: {order_by: [idd, abs(total)]}}":                       {"line 4", `did you mean "id"`},
		"defaults: {schema_contract: {columns: {id: {on_unfit: 'null'}}}}":                 {"on_unfit", "key"},
	} {
		wantOneMessage(t, r.run("run", r.manifest(manifest)).exits(2, want...))
	}
	wantOneMessage(t, r.run("copy", r.source.URL, r.source.URL, "--strategy", "full_refresh").exits(2, "the same table"))
	wantTables(t, r.sink)
}
