package connector

import (
	"net/url"
	"regexp"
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
	secretOption  = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|signature|auth|^sig$|(api|access|account|private)[_-]?key|^key$`)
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
		path := strings.TrimPrefix(rest, "//")
		if path == "" {
			return Address{}, fault.Refuse("the address names no file").Fix("Write %s:PATH.", scheme)
		}
		if scheme == "file" {
			scheme = ""
		}
		return Address{Scheme: scheme, Path: path}, nil
	case !strings.HasPrefix(rest, "//"):
		if looksLikeLogin(text) {
			return Address{}, fault.Refuse("the address has a login but is not a URL").Fix("Write it as scheme://user:password@host:port/database.")
		}
		return Address{Path: text}, nil
	}
	parsed, err := url.Parse(text)
	// An @ after the host means that a / ? or # in the password ended the login early.
	if err != nil || strings.Contains(parsed.Fragment, "@") || parsed.User == nil && strings.Contains(parsed.Host, ":") && strings.Contains(parsed.Path, "@") ||
		parsed.Path == "" && strings.Contains(parsed.RawQuery, "@") && !strings.Contains(strings.SplitN(parsed.RawQuery, "@", 2)[0], "=") {
		return Address{}, fault.Refuse("the %s address is not a valid URL", scheme).Fix(
			"Write it as %s://user:password@host:port/database, and percent-encode special characters in the password (@ is %%40, / is %%2F, # is %%23, ? is %%3F, %% is %%25).", scheme)
	}
	return Address{Scheme: scheme, URL: parsed}, nil
}

var loginPattern = regexp.MustCompile(`^[^/\\]{2,}:.*@|(?i)(^|[ ;])(password|pwd)\s*=`)

func looksLikeLogin(text string) bool { return loginPattern.MatchString(text) }

// String returns the address without its password or secret options.
func (a Address) String() string {
	if a.URL == nil {
		if a.Scheme == "" {
			return a.Path
		}
		return a.Scheme + ":" + a.Path
	}
	shown := *a.URL
	if shown.User != nil {
		shown.User = url.User(shown.User.Username())
	}
	options := shown.Query()
	for name := range options {
		if secretOption.MatchString(name) {
			options.Del(name)
		}
	}
	shown.RawQuery, shown.Fragment = options.Encode(), ""
	return shown.String()
}

// GoString keeps secrets out of %#v.
func (a Address) GoString() string { return a.String() }

// Secrets returns the password and the values of secret options.
func (a Address) Secrets() []string {
	if a.URL == nil {
		return nil
	}
	var secrets []string
	if password, _ := a.URL.User.Password(); password != "" {
		secrets = append(secrets, password)
	}
	for name, values := range a.URL.Query() {
		if secretOption.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}
