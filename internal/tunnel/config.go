package tunnel

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Config is the ssh key of a source or sink.
type Config struct {
	Host       string `yaml:"host"`
	Port       int    `yaml:"port"`
	User       string `yaml:"user"`
	KeyFile    string `yaml:"key_file"`
	Passphrase string `yaml:"passphrase"`
	Password   string `yaml:"password"`
	// Agent, if not stated, is true where there is neither a KeyFile nor a Password.
	Agent      *bool  `yaml:"agent"`
	KnownHosts string `yaml:"known_hosts"`
}

const (
	defaultPort = 22
	maxPort     = 1<<16 - 1
)

// ParseLogin reads USER@HOST or USER@HOST:PORT.
func ParseLogin(text string) (*Config, error) {
	malformed := errors.New("write it as USER@HOST or USER@HOST:PORT")
	login, err := url.Parse("ssh://" + text)
	if err != nil || login.User == nil || login.Path != "" || strings.Contains(login.User.String(), ":") {
		return nil, malformed
	}
	port, err := strconv.Atoi(cmp.Or(login.Port(), "0"))
	if err != nil {
		return nil, malformed
	}
	config := &Config{Host: login.Hostname(), Port: port, User: login.User.Username()}
	return config, config.Check()
}

// Check says what is wrong with the keys. It never repeats a value, which may be a misplaced secret.
func (c Config) Check() error {
	switch {
	case c.Host == "" || c.User == "":
		return errors.New("it needs a host and a user")
	case strings.ContainsAny(c.Host, "@/ \t\n") || strings.Count(c.Host, ":") == 1:
		return errors.New("host takes a name or an IP address alone; user and port have keys of their own")
	case c.Port > maxPort:
		return errors.New("port is above 65535")
	case strings.Contains(c.KeyFile, "PRIVATE KEY") || strings.Contains(c.KeyFile, "\n"):
		return errors.New("key_file takes the path of a key, not the key itself")
	}
	return nil
}

// Server returns host:port, in the lower case that known_hosts uses.
func (c Config) Server() string {
	return net.JoinHostPort(strings.ToLower(strings.Trim(c.Host, "[]")), strconv.Itoa(cmp.Or(c.Port, defaultPort)))
}

// String returns user@host:port.
func (c Config) String() string { return c.User + "@" + c.Server() }

// GoString keeps secrets out of %#v.
func (c Config) GoString() string { return c.String() }

// locate returns the path that a key such as key_file means, where a relative one starts at dir.
func locate(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
		return path
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
