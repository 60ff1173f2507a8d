package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/testbed"
)

const examples = "../../examples"

// copyExamples leaves out the databases that running them may have left in the checkout.
func (u *user) copyExamples() {
	u.t.Helper()
	dir := filepath.Join(u.dir, "examples")
	if err := os.CopyFS(dir, os.DirFS(examples)); err != nil {
		u.t.Fatal(err)
	}
	left, _ := filepath.Glob(filepath.Join(dir, "*.db*"))
	for _, path := range left {
		_ = os.Remove(path)
	}
}

func TestEveryExampleParses(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(examples + "/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = manifest.Parse(text, path, func(string) (string, bool) { return "set", true })
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestTheQuickstartIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.copyExamples()
	files := func() []string {
		paths, _ := filepath.Glob(filepath.Join(u.dir, "examples", "*"))
		return paths
	}
	database := filepath.Join(u.dir, "examples", "quickstart.db") // the one name that Git ignores
	want := append(files(), database)
	for range 2 {
		u.run("run", "examples/quickstart.yaml").exits(0).prints("5 rows loaded")
	}
	if got := files(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the folder holds %q", got)
	}
	rows := u.start(u.command(testbed.Tool(t, "sqlite3"), "-list", database, "SELECT customer, postcode, born_on, ordered_at, total, quote(note) FROM orders"))()
	rows.exits(0).prints(
		"Ada Okafor|01067|1955-05-05|2024-03-10 02:30:00|19.90|NULL\n",
		"山田 太郎|04109|1960-02-29|2024-06-01 09:00:00|0.10|''\n",
		"Seán O'Brien|80331||2024-10-27 02:45:00|9007199254740993.01|'NULL'\n")
}

func TestTheMySQLToClickHouseExample(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.copyExamples()
	shop, err := os.ReadFile(examples + "/shop.mysql.sql")
	if err != nil {
		t.Fatal(err)
	}
	r.source.Exec(t, string(shop))
	r.env = append(r.env, "SHOP_URL="+r.source.URL, "WAREHOUSE_URL="+r.sink.URL)
	const job = "examples/mysql-to-clickhouse.yaml"
	r.run("doctor", job).exits(0)
	r.run("plan", job, "--scan").exits(0)
	r.run("run", job).exits(0)
	r.run("run", job).exits(0).prints("customers.born_on: 1 value became NULL")

	wantTables(t, r.sink, "shop_customers", "shop_orders", "shop_products", "shop_revenue_by_customer")
	wantRows(t, r.sink, "SELECT * FROM shop_customers ORDER BY id", "1|ada@example.com|1955-05-05", "2|zoe@example.com|<null>")
	wantRows(t, r.sink, "SELECT status, toString(total_eur), ordered_at FROM shop_orders ORDER BY id",
		"paid|19.9|2024-01-15 11:00:00", "paid|1250|2024-07-15 10:00:00", "refunded|625|2025-02-01 07:30:00")
	wantRows(t, r.sink, "SELECT customer_id, toString(revenue) FROM shop_revenue_by_customer", "1|1269.9")
}
