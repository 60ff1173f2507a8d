package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"strings"
)

// airflowConnection is the JSON form of a connection in Airflow.
type airflowConnection struct {
	Type     string          `json:"conn_type"`
	Host     string          `json:"host"`
	Port     json.Number     `json:"port"`
	Login    string          `json:"login"`
	Password string          `json:"password"`
	Schema   string          `json:"schema"`
	Extra    json.RawMessage `json:"extra"`
}

// fromAirflow returns the address of a connection as Airflow spells it: a URI, or JSON. Its errors never repeat the text.
func fromAirflow(text string) (string, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		var connection airflowConnection
		if json.Unmarshal([]byte(text), &connection) != nil || connection.Type == "" {
			return "", errors.New("it is not the JSON of a connection with a conn_type")
		}
		return connection.address()
	}
	if path, ok := strings.CutPrefix(text, "sqlite://"); ok && strings.Contains(path, "%2F") { // the path is the host, and so is escaped
		path, err := url.PathUnescape(strings.TrimSuffix(path, "/"))
		if err != nil {
			return "", errors.New("its path is not escaped properly")
		}
		return "sqlite:" + path, nil
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "mongo" && !address.Query().Has("__extra__") && !hasCursorClass(address) {
		return text, nil //nolint:nilerr // it is an address of intact's own, or is refused as one
	}
	options, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return "", errors.New("its options are not escaped properly")
	}
	extra := options.Get("__extra__")
	options.Del("__extra__")
	return withExtra(address, options, []byte(extra))
}

// hasCursorClass finds an option that only Airflow's Python drivers have.
func hasCursorClass(address *url.URL) bool {
	return (address.Scheme == "postgres" || address.Scheme == "mysql") && address.Query().Has("cursor")
}

func (c airflowConnection) address() (string, error) {
	if c.Type == "sqlite" {
		return "sqlite:" + c.Host, nil
	}
	address := &url.URL{Scheme: c.Type, Host: c.Host, Path: "/" + c.Schema}
	if c.Type == "http" { // its schema is the scheme, unless its host has one
		if !strings.Contains(c.Host, "://") {
			c.Host = cmp.Or(c.Schema, "http") + "://" + c.Host
		}
		var err error
		if address, err = url.Parse(c.Host); err != nil {
			return "", errors.New("its host is not valid")
		}
	}
	if c.Port != "" {
		address.Host = net.JoinHostPort(strings.Trim(address.Host, "[]"), c.Port.String())
	}
	if c.Password != "" {
		address.User = url.UserPassword(c.Login, c.Password)
	} else if c.Login != "" {
		address.User = url.User(c.Login)
	}
	extra := []byte(c.Extra)
	if quoted := ""; json.Unmarshal(extra, &quoted) == nil {
		extra = []byte(quoted)
	}
	return withExtra(address, address.Query(), extra)
}

// withExtra makes options of a connection's extra. One that a connector does not know is left for it to refuse, since it may ask for TLS.
func withExtra(address *url.URL, options url.Values, extra []byte) (string, error) {
	var fields map[string]json.RawMessage
	if len(extra) > 0 && json.Unmarshal(extra, &fields) != nil {
		return "", errors.New("its extra is not a JSON object")
	}
	if len(fields) > 0 && strings.HasPrefix(address.Scheme, "http") {
		return "", errors.New("its extra holds headers, which belong under options.headers")
	}
	for name, raw := range fields {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // what is not a string stays as it is written
		if string(raw) != "null" {
			options.Set(name, value)
		}
	}
	if address.RawQuery = options.Encode(); hasCursorClass(address) {
		options.Del("cursor")
	}
	if address.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20"); address.Scheme == "mongo" {
		address.Scheme = "mongodb"
	}
	return address.String(), nil
}
