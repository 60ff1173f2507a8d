package connector

import (
	"cmp"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/fault"
)

// Address is where a system or file is. Printing it never shows a secret.
type Address struct {
	// Scheme is in lower case, and empty for a file path or pipe.
	Scheme string
	// URL is set for scheme://host addresses.
	URL *url.URL
	// Path is set for sqlite:PATH and for files.
	Path string
	// Via is the host:port of the SSH server that connections go through, if any. The URL's
	// host is then that server's to resolve, and its loopback is across a network.
	Via string
}

var (
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+._-]+):`)
	secretOption  = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|signature|auth|jwt|bearer|^sig$|(api|app|access|account|private|subscription)[_-]?key|^key$`)
	// publicOption lists the names that only look like a secret's.
	publicOption = regexp.MustCompile(`(?i)^(auth_?(source|mechanism|plugin|type)|require_auth|authors?(_?(id|name))?)$`)
	// loginPattern finds user:password@, at the start or after two slashes, and password=.
	loginPattern = regexp.MustCompile(`(?is)^([^/\\]{2,}:|[^/\\]?:[^/\\]).*@|//[^/]*:.*@|(^|[\s;?&])\w*(password|pwd)\s*=`)
)

// ParseAddress reads a URL, sqlite:PATH or a file path. Its errors never repeat the text.
func ParseAddress(text string) (Address, error) {
	if strings.TrimSpace(text) == "" {
		return Address{}, fault.Refuse("the address is empty").Fix("Give a URL such as mysql://user:password@host/database, or a file path.")
	}
	var scheme, rest string
	if match := schemePattern.FindStringSubmatch(text); match != nil {
		scheme, rest = strings.ToLower(match[1]), text[len(match[0]):]
	}
	switch {
	case scheme == "sqlite" || scheme == "sqlite3" || scheme == "file":
		return parsePath(scheme, strings.TrimPrefix(rest, "//"))
	case strings.HasPrefix(rest, "//"):
		return parseURL(scheme, text)
	case loginPattern.MatchString(text):
		return Address{}, fault.Refuse("the address has a login but is not a URL").Fix("Write it as scheme://user:password@host:port/database.")
	case strings.Contains(text, "://"):
		return Address{}, fault.Refuse("the address has something before its scheme, or no scheme").Fix("Start it with the scheme alone, as in mysql://host/database.")
	}
	return Address{Path: text}, nil
}

func parsePath(scheme, path string) (Address, error) {
	switch {
	case path == "":
		return Address{}, fault.Refuse("the address names no file").Fix("Write %s:PATH.", scheme)
	case loginPattern.MatchString(path):
		return Address{}, fault.Refuse("the address of a file takes no login").Fix("Write %s:PATH. If that is the file's name, put ./ before it.", scheme)
	case scheme == "file":
		scheme = ""
	}
	return Address{Scheme: scheme, Path: path}, nil
}

func parseURL(scheme, text string) (Address, error) {
	parsed, err := url.Parse(text)
	address := Address{Scheme: scheme, URL: parsed}
	if err == nil && !address.isWeb() {
		// Package url skips an option that it cannot read, which may be the one that asks for TLS.
		_, err = url.ParseQuery(parsed.RawQuery)
	}
	if err != nil || parsed.Fragment != "" && !address.isWeb() || loginEndedEarly(text) {
		return Address{}, fault.Refuse("the %s address is not a valid URL", scheme).Fix(
			"Write it as %s://user:password@host:port/database, and percent-encode special characters in the password, path and options "+
				"(@ is %%40, / is %%2F, # is %%23, ? is %%3F, ; is %%3B, %% is %%25).", scheme)
	}
	return address, nil
}

// loginEndedEarly reports whether an @ after the host may be the end of a password that holds / ? or #.
// Parts of that password would be taken for the host and the path, and be shown.
func loginEndedEarly(text string) bool {
	_, text, _ = strings.Cut(text, "//")
	end := strings.IndexAny(text, "/?#")
	if end < 0 || !strings.Contains(text[:end], ":") {
		return false
	}
	rest, fragment, _ := strings.Cut(text[end:], "#")
	path, query, _ := strings.Cut(rest, "?")
	return strings.Contains(path+fragment, "@") || slices.ContainsFunc(strings.Split(query, "&"), func(option string) bool {
		name, value, _ := strings.Cut(option, "=")
		_, afterAt, found := strings.Cut(value, "@")
		isLogin := isSecret(name, value) || strings.Contains(name, "user")
		isEmail := path != "" && !strings.ContainsAny(afterAt, "/:?")
		return strings.Contains(name, "@") || found && !isLogin && !isEmail
	})
}

// IsLoopback reports whether connections to the address never leave this machine.
func (a Address) IsLoopback() bool {
	if a.URL == nil || a.Via != "" {
		return a.Via == ""
	}
	ip, err := netip.ParseAddr(a.URL.Hostname())
	return err == nil && ip.IsLoopback() || strings.EqualFold(a.URL.Hostname(), "localhost")
}

func (a Address) isWeb() bool { return a.Scheme == "http" || a.Scheme == "https" }

// userIsSecret is true of an API's key that stands where the user's name does.
func (a Address) userIsSecret() bool {
	password, _ := a.URL.User.Password()
	return a.isWeb() && password == ""
}

func isSecret(option, value string) bool {
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") { // as in allowNativePasswords=true
		return false
	}
	return secretOption.MatchString(option) && !publicOption.MatchString(option) || loginPattern.MatchString(value)
}

// String returns the address without its password or secret options.
func (a Address) String() string {
	if a.URL == nil {
		if a.Scheme == "" {
			return a.Path
		}
		return a.Scheme + ":" + a.Path
	}
	shown := *a.URL
	if shown.User = nil; a.URL.User != nil && !a.userIsSecret() {
		shown.User = url.User(a.URL.User.Username())
	}
	options := shown.Query()
	for name, values := range options {
		options[name] = slices.DeleteFunc(values, func(value string) bool { return isSecret(name, value) })
	}
	shown.RawQuery, shown.Fragment = options.Encode(), ""
	return shown.String()
}

// GoString keeps secrets out of %#v.
func (a Address) GoString() string { return a.String() }

// MarshalText keeps secrets out of JSON and logs.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Secrets returns the password and the values of secret options, plain and as a URL spells them.
// None is empty, and the longest comes first, so that hiding them in order leaves no part of one.
func (a Address) Secrets() []string {
	if a.URL == nil {
		return nil
	}
	secret, _ := a.URL.User.Password()
	if a.userIsSecret() {
		secret = a.URL.User.Username()
	}
	secrets := []string{secret, url.User(secret).String()}
	for option := range strings.SplitSeq(a.URL.RawQuery, "&") {
		name, written, _ := strings.Cut(option, "=")
		name, _ = url.QueryUnescape(name)
		if value, _ := url.QueryUnescape(written); isSecret(name, value) {
			secrets = append(secrets, value, written, url.QueryEscape(value))
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}
