package conformance

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

var orders = connector.TableName{Name: "orders"}

func TestEveryConnectorHasABed(t *testing.T) {
	for _, driver := range builtin.Drivers() {
		if (driver.OpenSource != nil || driver.OpenSink != nil) && !slices.ContainsFunc(beds, func(b bed) bool { return b.system == driver.System }) {
			t.Errorf("%s can be connected to, so it needs a line in beds", driver.System)
		}
	}
}

// rig is one connector at one place, in one test.
type rig struct {
	*testing.T
	place
	driver connector.Driver
}

// onEveryBed runs a suite for the connectors that have its role.
func onEveryBed(t *testing.T, hasRole func(connector.Driver) bool, suite func(rig)) {
	t.Parallel()
	for _, b := range beds {
		driver, err := builtin.Drivers().ForSystem(b.system)
		must(t, err)
		if hasRole(driver) && (ownServer(b.system) != "" || !slices.Contains(ownServers, b.system)) {
			t.Run(b.name, func(t *testing.T) {
				t.Parallel()
				suite(rig{t, b.open(t), driver})
			})
		}
	}
}

// check runs part of a suite at the same place.
func (r rig) check(name string, part func(rig)) {
	r.Run(name, func(t *testing.T) { part(rig{t, r.place, r.driver}) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) needSQL() {
	if r.db == nil {
		r.Skip("it takes no SQL")
	}
}

// server returns the place's URL, and skips the test if it is not on a network.
func (r rig) server() *url.URL {
	address, err := url.Parse(r.url)
	if err != nil || address.Host == "" || r.elsewhere {
		r.Skip("it has no connections")
	}
	return address
}

// proxied returns the rig with its connections going through a proxy.
func (r rig) proxied() (rig, *testbed.FaultProxy) {
	address := r.server()
	proxy := testbed.Proxy(r, address.Host)
	address.Host = proxy.Addr
	r.url = address.String()
	return r, proxy
}

func (r rig) config() connector.Config {
	address, err := connector.ParseAddress(r.url)
	must(r, err)
	return connector.Config{Address: address, Dial: connector.DialDirect}
}

func (r rig) openSource() connector.Source {
	source, err := r.driver.OpenSource(r.Context(), r.config())
	must(r, err)
	r.Cleanup(func() { _ = source.Close() })
	return source
}

func (r rig) openSink() connector.Sink {
	sink, err := r.driver.OpenSink(r.Context(), r.config())
	must(r, err)
	r.Cleanup(func() { _ = sink.Close() })
	return sink
}

// call runs a command line with the rig's driver in place of the built-in one.
func (r rig) call(ctx context.Context, args ...string) (code int, output string) {
	drivers := builtin.Drivers()
	at := slices.IndexFunc(drivers, func(d connector.Driver) bool { return d.System == r.driver.System })
	drivers[at] = r.driver
	var stdout, stderr bytes.Buffer
	code = cli.Main(ctx, drivers, args, &stdout, &stderr)
	return code, stdout.String() + stderr.String()
}

func (r rig) intact(wantCode int, args ...string) string {
	r.Helper()
	code, output := r.call(r.Context(), args...)
	if code != wantCode {
		r.Fatalf("%s: exit code %d, want %d\n%s", args[0], code, wantCode, output)
	}
	return output
}

// reference returns a SQLite file with the table orders. Its wall clock is one that New York skips.
func reference(t testing.TB, rows int) *testbed.DB {
	db := testbed.SQLite(t)
	db.Exec(t, fmt.Sprintf(`CREATE TABLE orders (id INTEGER PRIMARY KEY, total NUMERIC(9,2), note TEXT, placed DATETIME(0));
		INSERT INTO orders SELECT value, value + 0.25, 'Größe ' || hex(sha3(value)), '2024-03-10 02:30:00' FROM generate_series(1, %d)`, rows))
	return db
}

// readAll gives consume every row of a selection, one part after another.
func readAll(ctx context.Context, source connector.Source, selection connector.Selection, consume func(connector.Columns, *vector.Batch) error) error {
	table, err := source.Describe(ctx, selection)
	if err != nil {
		return err
	}
	snapshot, err := source.Snapshot(ctx, connector.Read{Selection: selection, Table: table, Columns: table.Columns, Readers: 1})
	if err != nil {
		return err
	}
	defer snapshot.Close()
	stream := vector.NewStream(table.Columns.Types(), smallBatches, func(batch *vector.Batch) error { return consume(table.Columns, batch) })
	for part := range snapshot.Parts() {
		if err := snapshot.Read(ctx, part, stream); err != nil {
			return err
		}
	}
	return stream.Flush()
}

var smallBatches = vector.Limits{Rows: 1000, Bytes: 1 << 20}

func expectNoStaging(t testing.TB, db *testbed.DB) {
	t.Helper()
	if db == nil {
		return
	}
	for _, name := range db.Tables(t) {
		if strings.HasPrefix(name, connector.OwnPrefix) && name != connector.StateTable {
			t.Errorf("the table %s is left behind", name)
		}
	}
}

func (r rig) expectHealthy(findings []connector.Finding) {
	r.Helper()
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f connector.Finding) bool { return f.Status == connector.Problem }) {
		r.Errorf("the diagnosis is %+v", findings)
	}
}
