package conformance

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

// beds gives each connector somewhere to be tested. A system has a line for each server or protocol that it speaks to.
var beds = []bed{
	{"mysql", "mysql", database(testbed.MySQL)},
	{"mariadb", "mysql", database(testbed.MariaDB)},
	{"postgres", "postgres", database(testbed.Postgres)},
	{"clickhouse", "clickhouse", clickHouseOverTCP},
	{"clickhouse-http", "clickhouse", clickHouseOverHTTP},
	{"sqlite", "sqlite", database(testbed.SQLite)},
	{"csv", "file", csvFolder},
}

type bed struct {
	name, system string
	// open returns an empty place, which is cleared when the test ends.
	open func(*testing.T) place
}

// place is an address, and what else the suite can do there.
type place struct {
	url string
	// db is nil where there is no client that takes SQL.
	db *testbed.DB
	// store, if set, makes the table named orders from a header and rows. Otherwise the connector's own sink does.
	store func(rows [][]string)
	// rows, if set, counts the rows of that table. Otherwise the connector's own source does.
	rows func() int
}

func database(open func(testing.TB) *testbed.DB) func(*testing.T) place {
	return func(t *testing.T) place {
		db := open(t)
		return place{url: db.URL, db: db}
	}
}

// clickHouseOverTCP goes through a proxy, which spares the test bed's server the resets that can end it.
func clickHouseOverTCP(t *testing.T) place {
	db := testbed.ClickHouse(t)
	return place{url: db.URLAt(testbed.Proxy(t, db.Addr).Addr), db: db}
}

func clickHouseOverHTTP(t *testing.T) place {
	db := testbed.ClickHouse(t)
	return place{url: db.HTTPURL, db: db}
}

// csvFolder is named after the table, which all of its files are to a source.
func csvFolder(t *testing.T) place {
	folder := filepath.Join(t.TempDir(), "orders")
	must(t, os.Mkdir(folder, 0o700))
	path := filepath.Join(folder, "orders.csv")
	count := func() int {
		text, err := os.ReadFile(path)
		must(t, err)
		return bytes.Count(text, []byte("\n")) - 1
	}
	return place{url: filepath.Join(folder, "*.csv"), rows: count, store: func(rows [][]string) {
		var text bytes.Buffer
		must(t, csv.NewWriter(&text).WriteAll(rows))
		must(t, os.WriteFile(path, text.Bytes(), 0o600))
	}}
}
