// Package tunneltest runs an SSH server inside a test, on loopback.
package tunneltest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The server's accounts. Both have Password, but PAMUser must give it as the answer to a prompt.
const (
	User     = "etl"
	PAMUser  = "pam"
	Password = "ssh-s3cret"
)

// Server forwards to the addresses that its test gave it, and to no others.
type Server struct {
	Addr, Host string
	Port       int
	// HostKey and SecondHostKey are of different kinds. Authority has certified HostKey.
	HostKey, SecondHostKey, Authority ssh.PublicKey
	// UserKey is authorized for User.
	UserKey ed25519.PrivateKey

	// Logins counts all that succeeded, and Sessions those that are open.
	Logins, Sessions atomic.Int64
	// Attempts counts the credentials that were offered.
	Attempts   atomic.Int64
	Keepalives atomic.Int64
	// Forwarded counts bytes, both ways.
	Forwarded atomic.Int64

	routes map[string]string
}

// Start runs a server until the test ends. Routes maps each host:port that a client may ask for to the one it leads to.
func Start(t testing.TB, routes map[string]string) *Server {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	hostKey, authority := must(ssh.NewSignerFromKey(NewKey())), must(ssh.NewSignerFromKey(NewKey()))
	secondKey := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	s := &Server{
		Addr: listener.Addr().String(), Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, routes: routes,
		HostKey: hostKey.PublicKey(), SecondHostKey: secondKey.PublicKey(), Authority: authority.PublicKey(), UserKey: NewKey(),
	}
	certificate := &ssh.Certificate{Key: s.HostKey, CertType: ssh.HostCert, ValidPrincipals: []string{s.Host}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	config := s.accounts()
	config.AddHostKey(hostKey)
	config.AddHostKey(secondKey)
	config.AddHostKey(must(ssh.NewCertSigner(certificate, hostKey)))
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(socket, config)
		}
	}()
	return s
}

func (s *Server) accounts() *ssh.ServerConfig {
	admit := func(right bool) (*ssh.Permissions, error) {
		if s.Attempts.Add(1); !right {
			return nil, errors.New("rejected")
		}
		return &ssh.Permissions{}, nil
	}
	return &ssh.ServerConfig{
		PasswordCallback: func(login ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(login.User() == User && string(password) == Password)
		},
		PublicKeyCallback: func(login ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(login.User() == User && bytes.Equal(key.Marshal(), PublicKey(s.UserKey).Marshal()))
		},
		KeyboardInteractiveCallback: func(login ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			return admit(err == nil && login.User() == PAMUser && answers[0] == Password)
		},
	}
}

func (s *Server) serve(socket net.Conn, config *ssh.ServerConfig) {
	defer socket.Close()
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	s.Logins.Add(1)
	s.Sessions.Add(1)
	defer s.Sessions.Add(-1)
	go func() {
		for request := range requests {
			s.Keepalives.Add(1)
			_ = request.Reply(false, nil) // as OpenSSH does
		}
	}()
	for channel := range channels {
		go s.forward(channel)
	}
}

func (s *Server) forward(request ssh.NewChannel) {
	var asked struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(request.ExtraData(), &asked)
	route, permitted := s.routes[net.JoinHostPort(asked.Host, strconv.Itoa(int(asked.Port)))]
	if err != nil || !permitted {
		_ = request.Reject(ssh.Prohibited, "open failed")
		return
	}
	socket, err := net.Dial("tcp", route)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer socket.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		defer channel.Close()
		_, _ = io.Copy(channel, io.TeeReader(socket, counter{&s.Forwarded}))
	}()
	_, _ = io.Copy(socket, io.TeeReader(channel, counter{&s.Forwarded}))
}

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return len(p), nil
}

// KnownHostsLine is the entry that makes the server known.
func (s *Server) KnownHostsLine() string { return knownhosts.Line([]string{s.Addr}, s.HostKey) + "\n" }

// NewKey returns a key that nobody knows.
func NewKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	must(rand.Read(seed))
	return ed25519.NewKeyFromSeed(seed)
}

// PublicKey returns a key's public half.
func PublicKey(key ed25519.PrivateKey) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

// PEM returns the text of a key's file, encrypted if there is a passphrase.
func PEM(key ed25519.PrivateKey, passphrase string) string {
	if passphrase == "" {
		return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
	}
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))))
}

// Home returns a new folder to serve as HOME, with files in its .ssh.
func Home(t testing.TB, files map[string]string) string {
	t.Helper()
	home := t.TempDir()
	err := os.Mkdir(filepath.Join(home, ".ssh"), 0o700)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(home, ".ssh", name), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return home
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
