package tunnel

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/intact-el/intact/internal/tunnel/tunneltest"
)

// isolate keeps a test from the keys and the agent of whoever runs it.
func isolate(t *testing.T, files map[string]string) (home string) {
	t.Helper()
	home = tunneltest.Home(t, files)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	return home
}

func logIn(t *testing.T, server *tunneltest.Server, config Config, dir string) error {
	t.Helper()
	config.Host, config.Port = server.Host, server.Port
	release, err := New(config, dir).Open(t.Context())
	if err == nil {
		release()
	}
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if (err == nil) != (len(parts) == 0) {
		t.Fatalf("got the error %v, want one with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}

func serveAgent(t *testing.T, server *tunneltest.Server) {
	t.Helper()
	keyring := agent.NewKeyring()
	dir, err := os.MkdirTemp("", "agent") // a socket's path is short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	if err := keyring.Add(agent.AddedKey{PrivateKey: server.UserKey}); err != nil {
		t.Fatal(err)
	}
	go func() {
		if socket, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(keyring, socket)
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
}

func TestCredentials(t *testing.T) {
	server := tunneltest.Start(t, nil)
	const passphrase = "open-s3same"
	plain, locked, stranger := tunneltest.PEM(server.UserKey, ""), tunneltest.PEM(server.UserKey, passphrase), tunneltest.PEM(tunneltest.NewKey(), "")
	for _, c := range []struct {
		name   string
		config Config
		// key is the text of ~/.ssh/id_ed25519.
		key   string
		agent bool
		want  []string
	}{
		{name: "password", config: Config{Password: tunneltest.Password}},
		{name: "password at a prompt", config: Config{User: tunneltest.PAMUser, Password: tunneltest.Password}},
		{name: "usual key", key: plain},
		{name: "key under the home folder", config: Config{KeyFile: "~/.ssh/id_ed25519"}, key: plain},
		{name: "key beside the manifest", config: Config{KeyFile: "id_ed25519"}, key: plain},
		{name: "key with a passphrase", config: Config{KeyFile: "id_ed25519", Passphrase: passphrase}, key: locked},
		{name: "password after a rejected key", config: Config{KeyFile: "id_ed25519", Password: tunneltest.Password}, key: stranger},
		{name: "agent", agent: true},
		{name: "agent beside a locked key", agent: true, key: locked},
		{name: "agent asked for beside a key", config: Config{KeyFile: "id_ed25519", Agent: new(true)}, key: stranger, agent: true},

		{name: "wrong password", config: Config{Password: "wrong-s3cret"}, want: []string{"ssh etl@" + server.Addr, "rejected the password"}},
		{name: "a stated key is the only one", config: Config{KeyFile: "id_ed25519"}, key: stranger, agent: true, want: []string{"rejected the key", "authorized_keys"}},
		{name: "agent turned off", config: Config{Agent: new(false)}, agent: true, want: []string{"nothing to log in with"}},
		{name: "agent missing", config: Config{Agent: new(true)}, want: []string{"SSH_AUTH_SOCK is not set"}},
		{name: "only a locked key", key: locked, want: []string{"nothing to log in with", "id_ed25519 has a passphrase"}},
		{name: "no passphrase", config: Config{KeyFile: "id_ed25519"}, key: locked, want: []string{"has a passphrase", "passphrase: ${"}},
		{name: "wrong passphrase", config: Config{KeyFile: "id_ed25519", Passphrase: "wrong-s3cret"}, key: locked, want: []string{"does not open the key"}},
		{name: "no such key", config: Config{KeyFile: "absent"}, want: []string{"cannot read key_file", "absent"}},
		{name: "not a key", config: Config{KeyFile: "known_hosts"}, want: []string{"is not a private key"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{"known_hosts": server.KnownHostsLine()}
			if c.key != "" {
				files["id_ed25519"] = c.key
			}
			home := isolate(t, files)
			if c.agent {
				serveAgent(t, server)
			}
			if c.config.User == "" {
				c.config.User = tunneltest.User
			}
			err := logIn(t, server, c.config, filepath.Join(home, ".ssh"))
			wantError(t, err, c.want...)
			if shown := fmt.Sprintf("%v %v %+v %#v", err, c.config, &c.config, c.config); strings.Contains(shown, "s3cret") || strings.Contains(shown, passphrase) {
				t.Errorf("a secret is shown: %s", shown)
			}
		})
	}
}

func TestHostKeys(t *testing.T) {
	server := tunneltest.Start(t, nil)
	entry := func(key ssh.PublicKey) string { return knownhosts.Line([]string{server.Addr}, key) + "\n" }
	stranger := tunneltest.PublicKey(tunneltest.NewKey())
	fingerprint, remedy := ssh.FingerprintSHA256(server.HostKey), strings.TrimSpace(server.KnownHostsLine())
	for _, c := range []struct {
		name, file string
		want       []string
	}{
		{"known", "# a comment\n\n" + entry(server.HostKey), nil},
		{"known by its other key", entry(server.SecondHostKey), nil},
		{"known after an old key", entry(stranger) + entry(server.HostKey), nil},
		{"hashed", knownhosts.Line([]string{knownhosts.HashHostname(knownhosts.Normalize(server.Addr))}, server.HostKey), nil},
		{"saved on Windows", strings.ReplaceAll(entry(server.HostKey), "\n", "\r\n"), nil},
		{"certified", "@cert-authority " + entry(server.Authority), nil},

		{"no file", "", []string{fingerprint, "is not in", remedy}},
		{"known on another port", knownhosts.Line([]string{server.Host}, server.HostKey), []string{fingerprint, "is not in", remedy}},
		{"changed", "\n" + entry(stranger), []string{"has changed", fingerprint, "line 2", ssh.FingerprintSHA256(stranger), remedy}},
		{"revoked", entry(server.HostKey) + "@revoked " + entry(server.HostKey), []string{fingerprint, "revoked"}},
		{"certified by another", "@cert-authority " + entry(stranger), []string{fingerprint, "not trusted"}},
		{"not a known_hosts file", "hello world\n", []string{"cannot read known_hosts"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{}
			if c.file != "" {
				files["known_hosts"] = c.file
			}
			isolate(t, files)
			before := server.Attempts.Load()
			wantError(t, logIn(t, server, Config{User: tunneltest.User, Password: tunneltest.Password}, ""), c.want...)
			if c.want != nil && server.Attempts.Load() != before {
				t.Error("the password went to a server that is not trusted")
			}
		})
	}
}

func TestParseLogin(t *testing.T) {
	for text, want := range map[string]string{
		"etl@Bastion.example.com": "etl@bastion.example.com:22",
		"etl@bastion:2222":        "etl@bastion:2222",
		"etl@[::1]:2222":          "etl@[::1]:2222",
		"me@corp@bastion":         "me@corp@bastion:22",
		"bastion":                 "", "@bastion": "", "etl@": "", "etl:secret@bastion": "", "etl@bastion:x": "", "etl@bastion:70000": "", "etl@bastion/db": "",
	} {
		config, err := ParseLogin(text)
		if (err != nil) != (want == "") || err == nil && config.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, config, err, want)
		}
	}
}
