package postgres

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

var (
	// loginOptions are read by pgconn, or sent to the server at login.
	loginOptions = []string{
		"host", "port", "dbname", "database", "user", "password", "passfile", "service", "servicefile", "connect_timeout",
		"ssl", "sslmode", "sslkey", "sslcert", "sslcertmode", "sslrootcert", "sslnegotiation", "sslpassword", "sslsni",
		"channel_binding", "require_auth", "target_session_attrs", "min_protocol_version", "max_protocol_version",
		"application_name", "options", "search_path", "role",
	}
	// settingOptions replace what intact sets in each transaction.
	settingOptions = []string{"statement_timeout", "lock_timeout", "row_security", "timezone", "maintenance_work_mem", "default_toast_compression"}
	// idleOptions tune other clients, and change nothing here.
	idleOptions = []string{
		"client_encoding", "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"fallback_application_name", "pgbouncer", "pool_max_conns", "pool_min_conns", "default_query_exec_mode",
	}
)

// parseAddress returns how to log in, and the settings that the address states.
func parseAddress(config connector.Config) (*pgconn.Config, map[string]string, error) {
	if config.Address.URL == nil {
		return nil, nil, errNoHost()
	}
	address := *config.Address.URL
	options, stated, err := sortOptions(address.RawQuery)
	if err != nil {
		return nil, nil, err
	}
	host := address.Hostname()
	if options.Has("host") {
		host = options.Get("host")
	}
	if !options.Has("service") {
		if slices.Contains(strings.Split(host, ","), "") {
			return nil, nil, errNoHost()
		}
		if isLoopback(host) && !statesTLS(options) {
			options.Set("sslmode", "disable")
		}
	}
	// In libpq's URLs a plus is not a space.
	address.Scheme, address.RawQuery = system, strings.ReplaceAll(options.Encode(), "+", "%20")
	login, err := pgconn.ParseConfig(address.String())
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = ""
		_, cause, _ := strings.Cut(invalid.Error(), ": ")
		return nil, nil, fault.Refuse("the postgres address is not valid: %s", cause).Fix("Its options are those of libpq, such as sslmode=verify-full.")
	} else if err != nil {
		return nil, nil, err
	}
	if login.ConnectTimeout == 0 {
		login.ConnectTimeout = connector.ConnectTimeout
	}
	if login.RuntimeParams["application_name"] == "" {
		login.RuntimeParams["application_name"] = "intact"
	}
	login.RuntimeParams["client_encoding"] = "UTF8"
	delete(login.RuntimeParams, "timezone") // from PGTZ, which must not make two machines' copies differ
	// Behind a tunnel, only the far end can resolve the host.
	login.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	login.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := config.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return dialed{connector.Paced(conn), dialedAddress{network, address}}, nil
	}
	return login, stated, nil
}

func errNoHost() error {
	return fault.Refuse("the postgres address names no host").
		Fix("Write postgres://user:password@host:5432/database, or for a socket postgres:///database?host=/var/run/postgresql.")
}

func sortOptions(query string) (login url.Values, settings map[string]string, err error) {
	options, err := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	if err != nil {
		return nil, nil, fault.Refuse("the options of the postgres address are not valid")
	}
	login, settings = url.Values{}, map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(options)) {
		switch name, value := strings.ToLower(written), options.Get(written); {
		case name == "schema" || name == "currentschema":
			login.Set("search_path", syntax.Name(value))
		case slices.Contains(loginOptions, name):
			login.Set(name, value)
		case slices.Contains(settingOptions, name):
			settings[name] = value
		case slices.Contains(idleOptions, name), name == "gssencmode" && value != "require":
		default:
			known := slices.Concat(loginOptions, settingOptions, []string{"schema"})
			return nil, nil, fault.Refuse("the postgres address has the unknown option %q%s", written, suggest.Hint(written, known))
		}
	}
	return login, settings, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func statesTLS(options url.Values) bool {
	for name := range options {
		if strings.HasPrefix(name, "ssl") || name == "channel_binding" {
			return true
		}
	}
	return os.Getenv("PGSSLMODE") != ""
}

// dialed remembers the address that was asked for. Pgconn sends a request to cancel to
// the remote address of a connection, which a tunnel does not know.
type dialed struct {
	net.Conn
	remote dialedAddress
}

func (d dialed) RemoteAddr() net.Addr { return d.remote }

type dialedAddress struct{ network, address string }

func (a dialedAddress) Network() string { return a.network }
func (a dialedAddress) String() string  { return a.address }
