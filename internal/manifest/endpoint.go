package manifest

import (
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// Endpoints yields the source and then the sink, with their keys.
func (m *Manifest) Endpoints() iter.Seq2[string, Endpoint] {
	return func(yield func(string, Endpoint) bool) { _ = yield("source", m.Source) && yield("sink", m.Sink) }
}

// Address resolves an endpoint. A relative path starts at the manifest's folder.
func (m *Manifest) Address(endpoint Endpoint) (connector.Address, error) {
	text, err := endpoint.text()
	if err != nil {
		return connector.Address{}, err
	}
	address, err := connector.ParseAddress(text)
	if err == nil && m.Path != "" && address.Path != "" && address.Path != "-" && !filepath.IsAbs(address.Path) {
		// Join would drop the trailing slash that marks a folder.
		address.Path = strings.TrimPrefix(filepath.Dir(m.Path)+string(filepath.Separator), "."+string(filepath.Separator)) + address.Path
	}
	if err == nil && endpoint.SSH != nil {
		if address.URL == nil {
			return connector.Address{}, fault.Refuse("ssh tunnels to a server, but %s is a file", address).Fix("Remove ssh, and fetch the file first.")
		}
		address.Via = endpoint.SSH.Server()
	}
	return address, err
}

func (e Endpoint) text() (string, error) {
	if e.ConnectionID == "" {
		return e.URL, nil
	}
	if strings.ContainsAny(e.ConnectionID, ":/@") {
		return "", fault.Refuse("connection_id takes a name, not an address").Fix("Put the address under url.")
	}
	name := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(e.ConnectionID))
	const airflow = "AIRFLOW_CONN_"
	for _, prefix := range []string{"INTACT_CONN_", airflow} {
		text, _, err := lookUp(os.LookupEnv, prefix+name)
		if text != "" && prefix == airflow {
			text, err = fromAirflow(text)
		}
		if err != nil {
			return "", fault.Refuse("the connection %s: %w", prefix+name, err)
		}
		if text != "" {
			return text, nil
		}
	}
	return "", fault.Refuse("the connection %q is not defined", e.ConnectionID).Fix("Set INTACT_CONN_%s or AIRFLOW_CONN_%[1]s to its URL.", name)
}
