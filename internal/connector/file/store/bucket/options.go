package bucket

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// options reads an address's query. Its errors repeat no value.
type options struct {
	bucket, user, password string

	values url.Values
	known  []string
	err    error
}

func newOptions(address *url.URL) *options {
	password, _ := address.User.Password()
	return &options{bucket: address.Host, user: address.User.Username(), password: password, values: address.Query()}
}

// text returns an option that goes by any of some names.
func (o *options) text(names ...string) (value string) {
	o.known = append(o.known, names...)
	for _, name := range names {
		value = cmp.Or(value, o.values.Get(name))
	}
	return value
}

// base64 returns a key. One that is pasted as it is has had each + read as a space.
func (o *options) base64(names ...string) string {
	return strings.ReplaceAll(o.text(names...), " ", "+")
}

func (o *options) flag(otherwise bool, names ...string) bool {
	value, err := strconv.ParseBool(cmp.Or(o.text(names...), strconv.FormatBool(otherwise)))
	if err != nil {
		o.err = fault.Refuse("the option %s is neither true nor false", names[0])
	}
	return value
}

func (o *options) endpoint() string {
	text := o.text("endpoint", "endpoint_url")
	if text == "" {
		return ""
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		o.err = fault.Refuse("the option endpoint is not the address of a server").Fix("Write it as https://host:port, with no login or options.")
	}
	return strings.TrimSuffix(text, "/")
}

// check follows the reading of every option.
func (o *options) check() error {
	for _, name := range slices.Sorted(maps.Keys(o.values)) {
		if slices.Contains(o.known, name) {
			continue
		}
		remedy := "The options are: " + strings.Join(o.known, ", ") + ". In a glob write ? as %3F, and in a value write & as %26."
		if o.values.Get(name) == "" { // it may be the rest of a secret
			return fault.Refuse("the address has an unknown option with no value").Fix("%s", remedy)
		}
		return fault.Refuse("the address has the unknown option %q%s", name, suggest.Hint(name, o.known)).Fix("%s", remedy)
	}
	return o.err
}
