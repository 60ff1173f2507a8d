package clickhouse

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// settingPrefix starts the URL options that are passed to the server as settings.
const settingPrefix = "settings."

// options are what an address says.
type options struct {
	address, user, password, database string
	http                              bool
	httpPath                          string
	// local is set if the server is on this machine, where compression only costs time.
	local             bool
	secure            bool
	tls               *tls.Config
	certFile, keyFile string
	compression       ch.Compression
	connectTimeout    time.Duration
	cluster           string
	settings          map[string]string
}

func parseOptions(address connector.Address) (*options, error) {
	u := address.URL
	if u == nil || u.Hostname() == "" {
		return nil, fault.Refuse("the ClickHouse address names no host").Fix("Write it as %s://user:password@host:port/database.", address.Scheme)
	}
	if strings.Contains(u.Host, ",") {
		return nil, fault.Refuse("the ClickHouse address names several hosts").Fix("Name one server: a run must stay on it.")
	}
	o := &options{
		user: u.User.Username(), database: strings.Trim(u.Path, "/"), http: strings.Contains(address.Scheme, "http"),
		secure: strings.HasSuffix(address.Scheme, "s") || u.Port() == "9440",
		tls:    &tls.Config{ServerName: u.Hostname()}, connectTimeout: connector.ConnectTimeout, settings: map[string]string{},
	}
	o.password, _ = u.User.Password()
	if o.local = isLoopback(u.Hostname()) && address.Via == ""; !o.local {
		o.compression = ch.CompressionLZ4
	}
	given := u.Query()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := o.set(name, given.Get(name)); err != nil {
			return nil, err
		}
	}
	o.user = cmp.Or(o.user, "default")
	o.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), o.defaultPort()))
	return o, o.finishTLS()
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (o *options) defaultPort() string {
	switch {
	case o.http && o.secure:
		return "8443"
	case o.http:
		return "8123"
	case o.secure:
		return "9440"
	}
	return "9000"
}

func (o *options) set(name, value string) error {
	if setting, ok := strings.CutPrefix(name, settingPrefix); ok || name == "max_execution_time" {
		o.settings[setting] = value
		return nil
	}
	setters := o.setters()
	set, ok := setters[name]
	if !ok {
		return fault.Refuse("unknown option %q in the ClickHouse address%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(setters)))).
			Fix("A server setting is written %sNAME=VALUE.", settingPrefix)
	}
	if err := set(value); err != nil {
		return fault.Refuse("option %s in the ClickHouse address: %w", name, err)
	}
	return nil
}

func (o *options) setters() map[string]func(string) error {
	text := func(field *string) func(string) error {
		return func(value string) error { *field = value; return nil }
	}
	flag := func(field *bool) func(string) error {
		return func(value string) (err error) {
			if *field, err = strconv.ParseBool(cmp.Or(value, "true")); err != nil {
				return errors.New("write true or false")
			}
			return nil
		}
	}
	// Other drivers' pool and buffer sizes mean nothing here, and a shared URL may carry them.
	ignore := func(string) error { return nil }
	return map[string]func(string) error{
		"username": text(&o.user), "user": text(&o.user), "password": text(&o.password), "database": text(&o.database),
		"secure": flag(&o.secure), "ssl": flag(&o.secure), "skip_verify": flag(&o.tls.InsecureSkipVerify),
		"ca_file": o.setAuthority, "ca_cert": o.setAuthority, "sslrootcert": o.setAuthority,
		"cert_file": text(&o.certFile), "key_file": text(&o.keyFile), "tls_server_name": text(&o.tls.ServerName),
		"compress": o.setCompression, "dial_timeout": o.setTimeout, "connect_timeout": o.setTimeout,
		"http_path": text(&o.httpPath), "cluster": text(&o.cluster),
		"max_open_conns": ignore, "max_idle_conns": ignore, "conn_max_lifetime": ignore, "block_buffer_size": ignore,
		"read_timeout": ignore, "http_port": ignore,
	}
}

func (o *options) setAuthority(path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if o.tls.RootCAs = x509.NewCertPool(); !o.tls.RootCAs.AppendCertsFromPEM(pem) {
		return errors.New(path + " holds no certificate in PEM form")
	}
	return nil
}

func (o *options) setCompression(value string) error {
	switch strings.ToLower(value) {
	case "none", "false", "0":
		o.compression = ch.CompressionDisabled
	case "lz4", "true", "1", "":
		o.compression = ch.CompressionLZ4
	case "zstd":
		o.compression = ch.CompressionZSTD
	default:
		return errors.New("write lz4, zstd or none")
	}
	return nil
}

func (o *options) setTimeout(value string) (err error) {
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	if o.connectTimeout, err = time.ParseDuration(value); err != nil || o.connectTimeout <= 0 {
		return errors.New("write a time such as 30s")
	}
	return nil
}

// finishTLS loads the client's certificate. Naming any certificate asks for TLS.
func (o *options) finishTLS() error {
	if o.certFile != "" || o.keyFile != "" {
		pair, err := tls.LoadX509KeyPair(o.certFile, cmp.Or(o.keyFile, o.certFile))
		if err != nil {
			return fault.Refuse("options cert_file and key_file in the ClickHouse address: %w", err)
		}
		o.tls.Certificates = []tls.Certificate{pair}
	}
	if !o.secure && (o.tls.RootCAs != nil || o.tls.Certificates != nil) {
		return fault.Refuse("the ClickHouse address names a certificate, but does not ask for TLS").
			Fix("Add secure=true, or use clickhouse+https://, with the server's TLS port (usually 9440, or 8443 for HTTPS).")
	}
	return nil
}
