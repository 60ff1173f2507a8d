package manifest_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/manifest"
)

func shopAddress() (string, error) {
	address, err := new(manifest.Manifest).Address(manifest.Endpoint{ConnectionID: "shop"})
	if address.URL != nil {
		return address.URL.String(), err
	}
	return address.String(), err
}

func TestAirflowConnections(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://etl:p%40ss@db:5432/shop?sslmode=require":                                                   "",
		"postgres://etl:p%40ss@db/shop?cursor=dictcursor":                                                      "postgres://etl:p%40ss@db/shop",
		"mysql://etl@db/shop?__extra__=%7B%22tls%22%3A+true%7D":                                                "mysql://etl@db/shop?tls=true",
		"mongo://etl@db/shop":                                                                                  "mongodb://etl@db/shop",
		"sqlite://%2Fvar%2Fshop.db":                                                                            "sqlite:/var/shop.db",
		`{"conn_type": "sqlite", "host": "/var/shop.db"}`:                                                      "sqlite:/var/shop.db",
		`{"conn_type": "http", "host": "api.example.com", "schema": "https"}`:                                  "https://api.example.com",
		`{"conn_type": "mysql", "host": "::1", "port": "3306", "extra": "{\"tls\": true}"}`:                    "mysql://[::1]:3306/?tls=true",
		`{"conn_type": "postgres", "host": "db", "login": "etl", "password": "p@/s", "schema": "shop"}`:        "postgres://etl:p%40%2Fs@db/shop",
		`{"conn_type": "postgres", "host": "db", "port": null, "extra": {"sslmode": "require", "role": null}}`: "postgres://db/?sslmode=require",
	} {
		t.Setenv("AIRFLOW_CONN_SHOP", text)
		if got, err := shopAddress(); got != cmp.Or(want, text) || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{`{"password": "hunter2"`, `{"password": "hunter2"}`, "mysql://etl:hunter2@db/?__extra__=hunter2"} {
		t.Setenv("AIRFLOW_CONN_SHOP", text)
		if _, err := shopAddress(); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "AIRFLOW_CONN_SHOP") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestSecretsComeFromFiles(t *testing.T) {
	const url = "postgres://etl:hunter2@db/shop"
	path := filepath.Join(t.TempDir(), "shop")
	if err := os.WriteFile(path, []byte(url+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("INTACT_CONN_SHOP_FILE", path)
	if got, err := shopAddress(); got != url {
		t.Errorf("got %s, %v", got, err)
	}
	text := []byte("source: {url: '${SHOP}'}\nsink: {url: '${SHOP:-out.csv}'}")
	t.Setenv("SHOP_FILE", path)
	if m, err := manifest.Parse(text, "job.yaml", os.LookupEnv); err != nil || m.Source.URL != url || m.Sink.URL != "out.csv" {
		t.Errorf("got %+v, %v", m, err)
	}
	t.Setenv("SHOP_FILE", url)
	if _, err := manifest.Parse(text, "job.yaml", os.LookupEnv); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "SHOP_FILE") {
		t.Errorf("got %v", err)
	}
}
