package conformance

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/oracle"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/testbed/broker"
	"github.com/intact-el/intact/internal/testbed/offline"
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
	{"rest", "rest", api},
	{"kafka", "kafka", func(t *testing.T) place { return place{url: broker.Start(t).URL(), elsewhere: true} }},
	{"mongodb", "mongodb", func(t *testing.T) place {
		return place{url: testbed.MongoDB(t).URL, monitored: true, impatience: "&serverSelectionTimeoutMS=100"}
	}},
	{"mssql", "mssql", database(testbed.MSSQL)},
	{"oracle", "oracle", oracleSchema},
	{"bigquery", "bigquery", bigQueryDataset},
}

// ownServers are the systems that the test bed has no server for. Their suites run where a variable names one.
var ownServers = []string{"mssql", "oracle", "bigquery"}

func ownServer(system string) string {
	return os.Getenv("INTACT_TEST_" + strings.ToUpper(system) + "_URL")
}

// oracleSchema is the user's own, which must have no tables.
func oracleSchema(t *testing.T) place {
	address := ownServer("oracle")
	return place{url: address, store: func(rows [][]string) {
		opened, err := oracle.Driver().OpenSource(t.Context(), offline.Config(t, address))
		must(t, err)
		source := opened.(connector.Scratch)
		t.Cleanup(func() { must(t, errors.Join(source.DropScratch(context.Background(), orders), source.Close())) })
		must(t, source.Exec(t.Context(), `CREATE TABLE "orders" ("id" NUMBER(9) PRIMARY KEY, "total" NUMBER(9,2), "note" VARCHAR2(99), "placed" DATE)`))
		must(t, source.Exec(t.Context(), fmt.Sprintf(`INSERT INTO "orders" SELECT level, level + 0.25, RAWTOHEX(STANDARD_HASH(level, 'SHA256')),
			TIMESTAMP '2024-03-10 02:30:00' FROM dual CONNECT BY level < %d`, len(rows))))
	}}
}

// bigQueryDataset is one beside the address's own, and is left behind.
func bigQueryDataset(t *testing.T) place {
	address, err := url.Parse(ownServer("bigquery"))
	must(t, err)
	address.Path += "_" + strings.ToLower(rand.Text()[:8])
	return place{url: address.String(), elsewhere: true}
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
	// elsewhere is set where the address's host is not what is connected to.
	elsewhere bool
	// monitored is set where the driver has connections of its own, beside those that carry rows.
	monitored bool
	// impatience follows the url of a run that is to die, where its driver would wait for the server to come back.
	impatience string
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

// api answers with all rows on one page.
func api(t *testing.T) place {
	type order struct {
		ID     json.Number `json:"id"`
		Total  json.Number `json:"total"`
		Note   string      `json:"note"`
		Placed string      `json:"placed"`
	}
	var records []order
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(records) }))
	t.Cleanup(server.Close)
	return place{url: server.URL + "/orders", store: func(rows [][]string) {
		for _, row := range rows[1:] {
			records = append(records, order{json.Number(row[0]), json.Number(row[1]), row[2], row[3]})
		}
	}}
}
