package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// options are what an address says.
type options struct {
	client []kgo.Opt
	// topic, if set, is the only one that a source lists.
	topic       string
	registryURL string
	format      wireFormat
	// deletesAsOp sends a delete as its row with "op": "delete", and not as a tombstone.
	deletesAsOp bool
	// partitions and replicas are those of a new topic; -1 leaves them to the broker.
	partitions, replicas int
	// A transaction is committed after transactionRows, or half of transactionTimeout.
	transactionRows    int
	transactionTimeout time.Duration
	dateFormat         string
	security           connector.Finding
}

func parseOptions(config connector.Config) (options, error) {
	u := config.Address.URL
	if u == nil || u.Host == "" {
		return options{}, fault.Refuse("the address names no broker").Fix("Write it as kafka://host:9092.")
	}
	stated := connector.OptionsOf(u)
	o := options{
		dateFormat: config.Files.DateFormat, topic: strings.Trim(u.Path, "/"), registryURL: stated.Text("schema_registry"),
		format:      wireFormat(stated.Choice("format", string(plainJSON), string(jsonSchema), string(avro), string(protobuf))),
		deletesAsOp: stated.Choice("deletes", "tombstone", "op") == "op",
		partitions:  stated.Count(-1, "partitions"), replicas: stated.Count(-1, "replication_factor"),
		transactionRows: stated.Count(math.MaxInt, "transaction_rows"), transactionTimeout: time.Duration(stated.Count(60, "transaction_timeout")) * time.Second,
	}
	brokers := append([]string{u.Host}, strings.FieldsFunc(stated.Text("brokers"), func(r rune) bool { return r == ',' })...)
	authority, certificate, key := stated.Text("tls_ca"), stated.Text("tls_cert"), stated.Text("tls_key")
	token, mechanism := stated.Text("token"), stated.Choice("sasl", "", "plain", "scram-sha-256", "scram-sha-512")
	// A login is not sent across a network in the clear unless the address says so.
	secure := stated.Flag(authority != "" || certificate != "" || (u.User != nil || token != "") && !config.Address.IsLoopback(), "tls")
	if err := stated.Check(); err != nil {
		return o, err
	}
	if o.format != plainJSON && o.registryURL == "" {
		return o, fault.Refuse("the format %s needs a Schema Registry", o.format).Fix("Add schema_registry=URL to the address.")
	}
	dial := config.Dial
	if secure {
		settings, err := tlsSettings(authority, certificate, key)
		if err != nil {
			return o, fault.Refuse("the files of tls_ca, tls_cert and tls_key: %w", err)
		}
		dial = overTLS(dial, settings)
	}
	o.security = connector.TLSFinding(secure, true, config.Address.IsLoopback(), "Add tls=true to the address, with tls_ca=FILE for a private authority.")
	o.client = []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID("intact"), kgo.Dialer(dial), kgo.DisableClientMetrics(),
		kgo.RetryTimeout(connector.ConnectTimeout), kgo.MetadataMinAge(100 * time.Millisecond), kgo.BrokerMaxReadBytes(1 << 30), kgo.FetchMaxBytes(1 << 20),
	}
	password, _ := u.User.Password()
	switch login := (scram.Auth{User: u.User.Username(), Pass: password}); {
	case token != "":
		o.client = append(o.client, kgo.SASL(oauth.Auth{Token: token}.AsMechanism()))
	case u.User == nil:
	case mechanism == "scram-sha-256":
		o.client = append(o.client, kgo.SASL(login.AsSha256Mechanism()))
	case mechanism == "scram-sha-512":
		o.client = append(o.client, kgo.SASL(login.AsSha512Mechanism()))
	default:
		o.client = append(o.client, kgo.SASL(plain.Auth{User: login.User, Pass: password}.AsMechanism()))
	}
	return o, nil
}

func tlsSettings(authority, certificate, key string) (*tls.Config, error) {
	settings := &tls.Config{}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if settings.RootCAs = x509.NewCertPool(); err != nil || !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, errors.New(authority+" has no certificate in PEM"))
		}
	}
	if certificate == "" {
		return settings, nil
	}
	pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(key, certificate))
	settings.Certificates = []tls.Certificate{pair}
	return settings, err
}

func overTLS(dial connector.DialFunc, settings *tls.Config) connector.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		own := settings.Clone()
		own.ServerName, _, _ = net.SplitHostPort(address)
		secured := tls.Client(socket, own)
		ctx, cancel := context.WithTimeout(ctx, connector.ConnectTimeout)
		defer cancel()
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, errors.Join(err, socket.Close())
		}
		return secured, nil
	}
}
