package connector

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

// Options reads an address's query. Its errors repeat no value.
type Options struct {
	// Advice ends the remedy for an unknown option.
	Advice string

	Values url.Values
	known  []string
	err    error
}

// OptionsOf returns the options of an address.
func OptionsOf(address *url.URL) *Options { return &Options{Values: address.Query()} }

// Text returns an option that goes by any of some names.
func (o *Options) Text(names ...string) (value string) {
	o.known = append(o.known, names...)
	for _, name := range names {
		value = cmp.Or(value, o.Values.Get(name))
	}
	return value
}

// Choice returns an option that is one of some words, in any letter case, or else the first of them.
func (o *Options) Choice(name string, words ...string) string {
	value := strings.ToLower(cmp.Or(o.Text(name), words[0]))
	if !slices.Contains(words, value) {
		o.err = fault.Refuse("the option %s has an unknown value", name).Fix("Choose from: %s.", strings.Join(words, ", "))
	}
	return value
}

// Count returns an option that is a whole number above 0.
func (o *Options) Count(otherwise int, name string) int {
	text := o.Text(name)
	if text == "" {
		return otherwise
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 {
		o.err = fault.Refuse("the option %s is not a whole number above 0", name)
	}
	return value
}

// Flag returns an option that is true or false.
func (o *Options) Flag(otherwise bool, names ...string) bool {
	value, err := strconv.ParseBool(cmp.Or(o.Text(names...), strconv.FormatBool(otherwise)))
	if err != nil {
		o.err = fault.Refuse("the option %s is neither true nor false", names[0])
	}
	return value
}

// Endpoint returns the address of the server that stands in for a cloud's, or "".
func (o *Options) Endpoint() string {
	text := o.Text("endpoint", "endpoint_url")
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

// Check follows the reading of every option.
func (o *Options) Check() error {
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		if slices.Contains(o.known, name) {
			continue
		}
		remedy := "The options are: " + strings.Join(o.known, ", ") + ". In a value write & as %26." + o.Advice
		if o.Values.Get(name) == "" { // it may be the rest of a secret
			return fault.Refuse("the address has an unknown option with no value").Fix("%s", remedy)
		}
		return fault.Refuse("the address has the unknown option %q%s", name, suggest.Hint(name, o.known)).Fix("%s", remedy)
	}
	return o.err
}
