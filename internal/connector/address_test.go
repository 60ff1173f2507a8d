package connector

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/fault"
)

func TestParseAddress(t *testing.T) {
	for _, c := range []struct{ text, scheme, shown, secrets string }{
		{"MySQL://etl:s3cret@db:3306/shop", "mysql", "mysql://etl@db:3306/shop", "s3cret"},
		{"mysql://etl:p@ss%2F@db/shop", "mysql", "mysql://etl@db/shop", "p%40ss%2F p@ss/"},
		{"mysql://etl@db/shop?allowNativePasswords=true&password=", "mysql", "mysql://etl@db/shop?allowNativePasswords=true", ""},
		{"postgres://db:5432?user=me@corp&password=p@ss/x", "postgres", "postgres://db:5432?user=me%40corp", "p%40ss%2Fx p@ss/x"},
		{"postgres://[::1]:5432/shop?sslmode=require", "postgres", "postgres://[::1]:5432/shop?sslmode=require", ""},
		{"postgres:///shop?host=/run/postgresql", "postgres", "postgres:///shop?host=%2Frun%2Fpostgresql", ""},
		{"clickhouse+https://db/shop?proxy=http://u:pw%40h", "clickhouse+https", "clickhouse+https://db/shop", "http%3A%2F%2Fu%3Apw%40h http://u:pw%40h http://u:pw@h"},
		{"mongodb://u:pw@a:1,b:2/shop?authSource=admin", "mongodb", "mongodb://u@a:1,b:2/shop?authSource=admin", "pw"},
		{"https://sk_key:@api.example.com/v1", "https", "https://api.example.com/v1", "sk_key"},
		{"https://example.com/@me?api_key=k1&author=ann#top", "https", "https://example.com/@me?author=ann", "k1"},
		{"https://example.com:8443/users?email=a@example.com", "https", "https://example.com:8443/users?email=a%40example.com", ""},
		{"s3://bucket/a@b/*.csv", "s3", "s3://bucket/a@b/*.csv", ""},
		{"sqlite:shop.db", "sqlite", "sqlite:shop.db", ""},
		{"sqlite3:///data/a#b.db", "sqlite3", "sqlite3:/data/a#b.db", ""},
		{"file:///data/a.csv", "", "/data/a.csv", ""},
		{`C:\me@corp\a.csv`, "", `C:\me@corp\a.csv`, ""},
		{"./10:00@home.csv", "", "./10:00@home.csv", ""},
		{"export-10:00.csv", "", "export-10:00.csv", ""},
		{"-", "", "-", ""},
	} {
		address, err := ParseAddress(c.text)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		got, want := []string{address.Scheme, address.String(), strings.Join(address.Secrets(), " ")}, []string{c.scheme, c.shown, c.secrets}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", c.text, got, want)
		}
	}
}

func TestMalformedAddressesAreRefusedWithoutTheirText(t *testing.T) {
	for _, text := range []string{
		" ", "sqlite:", "mysql://u:HIDE#x@db/shop", "mysql://u:12#HIDE@db/shop", "mysql://u:12/HIDE@db/shop", "mysql://u:12?HIDE@db",
		"mysql://u:12?x=HIDE@db/shop", "mysql://u:12/3?HIDE@db/shop", "mysql://u:p@x/HIDE@db/shop", "mysql://u:p@x?y=HIDE@db",
		"mysql://u:HIDE%zz@db", "mysql://u:HIDE", "mysql://u:HIDE@db/shop\n", "mysql://db/shop?password=a#HIDE", "mysql://db/shop?tls=true;password=HIDE",
		"mysql//u:HIDE@db/shop", "mysql:/u:HIDE@db", " mysql://u:HIDE@db", "//u:HIDE@db", "u:HIDE@tcp(db)/shop", "jdbc:mysql://db/shop?password=HIDE",
		"jdbc:s3://bucket?secret=HIDE", "host=db password = HIDE", "Server=db;Pwd=HIDE", "sqlite://u:HIDE@db/a.db", "sqlite:a.db?_password=HIDE",
	} {
		address, err := ParseAddress(text)
		if err == nil || fault.ClassOf(err) != fault.Refused || strings.Contains(err.Error(), "HIDE") {
			t.Errorf("%q: got %v and the error %v", text, address, err)
		}
	}
}

func everyForm(t *testing.T, address Address) string {
	config := Config{Address: address}
	encoded, err := json.Marshal(address)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%v %+v %#v %s", config, &config, config, encoded)
}

// A password that was pasted without escapes is refused or hidden.
func FuzzPassword(f *testing.F) {
	for _, middle := range []string{"", "@", "/", "?", "#", "@x/", "@x?a=", "@x/y?a=", "%", ":", "@x:1/"} {
		f.Add(middle)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		password := "731" + middle + "HIDE"
		if address, err := ParseAddress("mysql://etl:" + password + "@db/shop"); err == nil && !strings.Contains(middle, "user") {
			if shown := everyForm(t, address); strings.Contains(shown, "HIDE") {
				t.Errorf("the password %q shows in %s", password, shown)
			}
		}
		escaped := url.URL{Scheme: "mysql", User: url.UserPassword("etl", password), Host: "db", RawQuery: url.Values{"token": {password}}.Encode()}
		address, err := ParseAddress(escaped.String())
		if err != nil || strings.Contains(everyForm(t, address), "HIDE") || !slices.Contains(address.Secrets(), password) {
			t.Errorf("the escaped password %q gives %v and the error %v", password, address, err)
		}
	})
}

func TestRegistry(t *testing.T) {
	registry := Registry{{System: "postgres", Schemes: []string{"postgres", "postgresql"}}, {System: "file", Schemes: []string{""}}}
	if driver, err := registry.ForSystem("PostgreSQL"); err != nil || driver.System != "postgres" {
		t.Errorf("got %q, %v", driver.System, err)
	}
	if driver, err := registry.ForAddress(Address{Path: "a.csv"}); err != nil || driver.System != "file" {
		t.Errorf("got %q, %v", driver.System, err)
	}
	_, byName := registry.ForSystem("postgre")
	_, byAddress := registry.ForAddress(Address{Scheme: "postgre"})
	for _, err := range []error{byName, byAddress} {
		if err == nil || !strings.Contains(err.Error(), `did you mean "postgres"?`) {
			t.Errorf("got %v", err)
		}
	}
}
