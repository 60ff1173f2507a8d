package postgres

import (
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
)

func TestAddressOptions(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	login, stated, err := parseAddress(configOf("postgresql://u:p%40ss@db.example.com/d?options=-c%20a%3Db+c&schema=My&TimeZone=UTC&keepalives=1"))
	check(t, err)
	equal(t, login.Password, "p@ss")
	equal(t, login.TLSConfig != nil, true)
	equal(t, login.RuntimeParams["options"]+login.RuntimeParams["search_path"], `-c a=b+c"My"`)
	equal(t, stated, map[string]string{"timezone": "UTC"})

	login, _, err = parseAddress(configOf("postgres:///d?host=/run/postgresql"))
	check(t, err)
	equal(t, login.Host, "/run/postgresql")

	for address, words := range map[string]string{
		"postgres:///d": "names no host",
		"postgres://u:hunter2@h/d?sslmod=require":     `did you mean "sslmode"`,
		"postgres://u:hunter2@h/d?sslmode=sometimes":  "sslmode",
		"postgres://h/d?password=hunter2&port=eleven": "port",
	} {
		_, _, err := parseAddress(configOf(address))
		if fails(t, err, fault.Refused, words); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in: %v", err)
		}
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	db := testbed.Postgres(t)
	for address, words := range map[string]string{
		db.URLAs(db.User, "hunter2"):    "user or password is wrong",
		db.URL + "_missing":             "database is unknown",
		db.URL + "?sslmode=verify-full": "sslrootcert",
	} {
		_, err := openSource(t.Context(), configOf(address))
		fails(t, err, fault.Failed, words)
	}
	for options, want := range map[string]connector.Status{
		"?sslmode=require": connector.Warning,
		"?sslmode=verify-full&sslrootcert=" + db.CAFile: connector.OK,
	} {
		equal(t, sourceAt(t, db.URL+options).Diagnose(t.Context(), nil)[1].Status, want)
	}
}
