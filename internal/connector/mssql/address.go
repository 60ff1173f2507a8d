package mssql

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// applicationName tells intact's own transactions from those that may commit a row late.
const applicationName = "intact"

// driverOptions are passed on. The driver would ignore a misspelt one, which may be the one that asks for TLS.
var driverOptions = []string{
	"database", "encrypt", "trustservercertificate", "certificate", "servercertificate", "hostnameincertificate", "tlsmin",
	"applicationintent", "failoverpartner", "failoverport", "multisubnetfailover", "serverspn", "packet size", "workstation id",
	"fedauth", "clientcertpath", "applicationclientid", "resource id", "tokenfilepath",
}

// ownOptions are intact's. Driver is an ODBC driver's name, which other tools' addresses have.
var ownOptions = []string{"schema", "isolation", "connect_timeout", "driver"}

// login is an address, as the driver takes it.
type login struct {
	dsn  url.URL
	host string
	// schema, if set, stands in for the user's default one.
	schema string
	// mayLock is the user's consent to reads that make writers wait.
	mayLock bool
	timeout time.Duration
	local   bool
}

func squeezed(option string) string {
	return strings.ToLower(strings.NewReplacer(" ", "", "_", "").Replace(option))
}

func parseAddress(address connector.Address) (login, error) {
	u, known := address.URL, slices.Concat(driverOptions, ownOptions)
	if u == nil || u.Hostname() == "" {
		return login{}, fault.Refuse("the address names no server").Fix("Write it as mssql://user:password@host:1433/database.")
	}
	options, stated := url.Values{}, u.Query()
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		at := slices.IndexFunc(known, func(option string) bool { return squeezed(option) == squeezed(name) })
		if at < 0 {
			return login{}, fault.Refuse("the address has the unknown option %q%s", name, suggest.Hint(name, known)).Fix("The options are: %s.", strings.Join(known, ", "))
		}
		options.Set(known[at], stated.Get(name))
	}
	l := login{
		dsn: url.URL{Scheme: "sqlserver", User: u.User, Host: u.Host}, host: u.Host, schema: options.Get("schema"),
		timeout: connector.ConnectTimeout, local: address.IsLoopback(),
	}
	if text := options.Get("connect_timeout"); text != "" {
		seconds, err := strconv.Atoi(text)
		if l.timeout = time.Duration(seconds) * time.Second; err != nil || seconds < 1 {
			return l, fault.Refuse("connect_timeout is not a number of seconds")
		}
	}
	isolation := strings.ToLower(cmp.Or(options.Get("isolation"), "snapshot"))
	if l.mayLock = isolation == "serializable"; !l.mayLock && isolation != "snapshot" {
		return l, fault.Refuse("isolation is neither snapshot nor serializable").Fix("Other levels can miss a row or read it twice, so intact does not offer them.")
	}
	for _, name := range ownOptions {
		options.Del(name)
	}
	// The path is the database, unless an option names that. It is then an instance, as the driver has it.
	if path := strings.Trim(u.Path, "/"); options.Has("database") && path != "" {
		l.dsn.Path = "/" + path
	} else if path != "" {
		options.Set("database", path)
	}
	if options.Get("database") == "" {
		return l, fault.Refuse("the address names no database").Fix("Write it as mssql://user:password@host:1433/database.")
	}
	if !options.Has("encrypt") && !l.local { // the driver would encrypt only the login
		options.Set("encrypt", "true")
		if !options.Has("trustservercertificate") && !options.Has("certificate") && !options.Has("servercertificate") {
			options.Set("trustservercertificate", "true")
		}
	}
	options.Set("packet size", cmp.Or(options.Get("packet size"), "16383")) // the most that an encrypted connection takes
	options.Set("app name", applicationName)
	options.Set("guid conversion", "true")
	l.dsn.RawQuery = options.Encode()
	return l, nil
}
