package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

type finding struct{ Check, Status, Detail, Remedy string }

// findings returns those of a role in doctor's JSON report that have a status.
func (r result) findings(role, status string) (found []finding) {
	r.t.Helper()
	report := decode[struct {
		Endpoints []struct {
			Role     string
			Findings []finding
		}
	}](r)
	for _, endpoint := range report.Endpoints {
		if endpoint.Role == role {
			found = append(found, slices.DeleteFunc(endpoint.Findings, func(f finding) bool { return f.Status != status })...)
		}
	}
	return found
}

func (r result) finds(role, status string, parts ...string) result {
	r.t.Helper()
	wantParts(r.t, fmt.Sprint(r.findings(role, status)), parts...)
	return r
}

func TestDoctorPassesAHealthyRouteAndChangesNothing(t *testing.T) {
	forEachSink(t, testbed.MySQL, func(t *testing.T, r route) {
		r.source.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
		job := r.manifest("defaults: {into: 'raw_{table}'}")
		r.run("doctor", job, "--format", "json").exits(0).finds("source", "ok", "MySQL", "tls", "orders").finds("sink", "ok", "version", "raw_orders")
		r.run("doctor", r.source.URL, r.sink.URL, "--format", "md").exits(0).prints("| Check | Status | Detail |", "0 problems")
		if _, err := os.Stat(r.sink.Name); r.sink.System == "sqlite" && err == nil {
			t.Error("doctor created the file")
		}
		wantTables(t, r.sink)
	})
}

func TestOneDeadEndHidesNothingOfTheOther(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
	job, healthy, dead := r.manifest("tables: ['o*', orders]"), r.env, hangingUp(t)
	r.secrets = append(r.secrets, "s3cret")

	r.env = append(slices.Clip(healthy), "SOURCE="+r.source.URLAt(dead))
	r.run("doctor", job, "--format", "json").exits(3, "1 problem").finds("source", "problem", "reach").finds("sink", "ok", "ClickHouse", "orders")
	r.env = append(slices.Clip(healthy), "SINK="+r.sink.URLAs(r.sink.User, wrongPassword))
	r.run("doctor", job, "--format", "json").exits(3).finds("sink", "problem", "password").finds("source", "ok", "orders")
	r.env = healthy

	r.run("doctor", r.source.URLAt(dead), r.sink.URL).exits(3).prints(dead+"/"+r.source.Name+" (source or sink)", "ClickHouse", "1 problem")
	r.run("doctor", "mysql://etl:s3cret/x@db.invalid/shop", r.sink.URL).exits(2).prints("percent-encode", "ClickHouse")
	r.run("doctor", r.manifest("tables: [ordrs]")).exits(3).prints(`did you mean "orders"`, "MySQL", "ClickHouse")
	r.run("doctor", r.manifest("tables: [{name: orders, where: totl > 1}]")).exits(3).prints("totl")
}

func TestDoctorNamesMissingPrivileges(t *testing.T) {
	t.Parallel()
	db := testbed.Postgres(t)
	account := db.Name + "_reader"
	db.Exec(t, strings.ReplaceAll(`CREATE TABLE open (id int); CREATE TABLE closed (id int);
		CREATE ROLE reader LOGIN PASSWORD 'r3ad-only'; GRANT SELECT ON open TO reader`, "reader", account))
	t.Cleanup(func() { db.Exec(t, "DROP OWNED BY "+account+"; DROP ROLE "+account) })
	r := between(t, db, db)
	address := db.URLAs(account, "r3ad-only")
	r.env, r.secrets = append(r.env, "SOURCE="+address, "SINK="+address), append(r.secrets, "r3ad-only")

	job := r.manifest("defaults: {into: 'copy_{table}'}")
	r.run("doctor", job, "--format", "json").exits(3).finds("source", "ok", "open").finds("source", "problem", "closed").finds("sink", "problem", "create")
	if problems := r.run("doctor", job, "--table", "open", "--format", "json").findings("source", "problem"); problems != nil {
		t.Errorf("a table that was not picked is checked: %v", problems)
	}
	// A bare address may be meant as a source alone.
	db.Exec(t, "DROP TABLE closed")
	r.run("doctor", address, "--format", "json").exits(0).finds("sink", "warning", "create")
}
