package tunnel

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/intact-el/intact/internal/fault"
)

// knownHosts is a file of trusted host keys. Nothing turns the check off, and nothing adds to the file.
type knownHosts struct {
	path   string
	lines  []string
	lookUp ssh.HostKeyCallback
}

func readKnownHosts(config Config, dir string) (*knownHosts, error) {
	hosts := &knownHosts{path: locate(dir, cmp.Or(config.KnownHosts, "~/.ssh/known_hosts"))}
	text, err := os.ReadFile(hosts.path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // no host is known, and the check says what to put in the file
		hosts.lookUp, err = knownhosts.New()
	case err == nil:
		hosts.lines = strings.Split(string(text), "\n")
		hosts.lookUp, err = knownhosts.New(hosts.path)
	}
	if err != nil {
		return nil, fault.Refuse("cannot read known_hosts: %w", err).Fix("Name a file in the format that ssh-keyscan prints.")
	}
	return hosts, nil
}

func (h *knownHosts) check(server string, remote net.Addr, key ssh.PublicKey) error {
	err := h.lookUp(server, remote, key)
	if err == nil {
		return nil
	}
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	shown, entry := key.Type()+" "+ssh.FingerprintSHA256(key), knownhosts.Line([]string{server}, key)
	unknown, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case !ok:
		return fault.Refuse("the host key %s is not trusted by %s: %w", shown, h.path, err).Fix("Ask the server's administrator for its current key.")
	case len(unknown.Want) == 0:
		return fault.Refuse("the host key %s is not in %s", shown, h.path).
			Fix("Compare the fingerprint with the server's own (ssh-keygen -l -f on its /etc/ssh/ssh_host_*_key.pub). If they match, add this line to that file:\n  %s", entry)
	}
	known := unknown.Want[0]
	return fault.Refuse("the host key has changed: the server shows %s, but %s, line %d, has %s %s", shown, h.path, known.Line, known.Key.Type(), ssh.FingerprintSHA256(known.Key)).
		Fix("Someone may be intercepting the connection. Only if the server's administrator confirms the new fingerprint, replace that line with:\n  %s", entry)
}

// algorithms puts the kinds of key that the file has for a server first. A server has
// several keys and shows one, so without this a known server would look like a changed one.
func (h *knownHosts) algorithms(server string) []string {
	var certificates, keys []string
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		if strings.Contains(algorithm, "-cert-") {
			certificates = append(certificates, algorithm)
		} else {
			keys = append(keys, algorithm)
		}
	}
	var wanted []string
	for _, known := range h.keysOf(server) {
		switch kind := known.Key.Type(); {
		case known.Line <= len(h.lines) && strings.HasPrefix(strings.TrimSpace(h.lines[known.Line-1]), "@cert-authority"):
			wanted = append(wanted, certificates...)
		case kind == ssh.KeyAlgoRSA:
			wanted = append(wanted, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		case slices.Contains(keys, kind):
			wanted = append(wanted, kind)
		}
	}
	return slices.Concat(wanted, []string{ssh.KeyAlgoED25519}, keys)
}

// keysOf asks about a key that no server has, since only a mismatch lists a server's entries.
func (h *knownHosts) keysOf(server string) []knownhosts.KnownKey {
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // the size is right
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](h.lookUp(server, farAddr{"tcp", server}, nobody)); ok {
		return mismatch.Want
	}
	return nil
}
