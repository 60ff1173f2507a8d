package tunnel

import (
	"context"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

var usualKeyFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}

// credentials are what a login offers.
type credentials struct {
	signers  []ssh.Signer
	password string
	// offered names each for a message, and skipped says why one that was found cannot be used.
	offered, skipped []string
}

// gatherCredentials takes those that are stated, or else whatever the agent and the usual files have.
func gatherCredentials(ctx context.Context, config Config, dir string) (credentials, error) {
	c := credentials{password: config.Password}
	if config.KeyFile != "" {
		if err := c.addKeyFile(locate(dir, config.KeyFile), config.Passphrase); err != nil {
			return c, err
		}
	}
	if config.Agent != nil && *config.Agent {
		if err := c.addAgent(ctx); err != nil {
			return c, fault.Refuse("%w", err).Fix("Start ssh-agent and ssh-add a key, or remove agent: true.")
		}
	}
	if config.Password != "" {
		c.offered = append(c.offered, "the password")
	}
	if len(c.offered) == 0 {
		c.addUsual(ctx, config)
	}
	if len(c.offered) == 0 {
		return c, fault.Refuse("there is nothing to log in with").Fix("%s", c.remedy("State key_file or password under ssh, or add a key to ssh-agent."))
	}
	return c, nil
}

func (c *credentials) addUsual(ctx context.Context, config Config) {
	if config.Agent == nil {
		if err := c.addAgent(ctx); err != nil && !errors.Is(err, errNoAgent) {
			c.skipped = append(c.skipped, err.Error())
		}
	}
	for _, path := range usualKeyFiles {
		if err := c.addKeyFile(locate("", path), config.Passphrase); err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.skipped = append(c.skipped, err.Cause.Error())
		}
	}
}

func (c *credentials) addKeyFile(path, passphrase string) *fault.Error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fault.Refuse("cannot read key_file: %w", err)
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return fault.Refuse("the key %s has a passphrase", path).Fix("Add passphrase: ${VARIABLE} under ssh, or add the key to ssh-agent and remove key_file.")
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return fault.Refuse("the passphrase does not open the key %s", path)
	case err != nil:
		return fault.Refuse("%s is not a private key in OpenSSH or PEM format", path).Fix("Name the private key, not its .pub file.")
	}
	c.signers, c.offered = append(c.signers, signer), append(c.offered, "the key "+path)
	return nil
}

var errNoAgent = errors.New("there is no agent: SSH_AUTH_SOCK is not set")

// addAgent keeps the agent on the line, to sign, until ctx ends.
func (c *credentials) addAgent(ctx context.Context) error {
	path := os.Getenv("SSH_AUTH_SOCK")
	if path == "" {
		return errNoAgent
	}
	socket, err := connector.DialDirect(ctx, "unix", path)
	if err != nil {
		return fault.Fail("cannot reach the agent: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	signers, err := agent.NewClient(socket).Signers()
	switch {
	case err != nil:
		return fault.Fail("cannot list the agent's keys: %w", err)
	case len(signers) == 0:
		return errors.New("the agent holds no key")
	}
	c.signers, c.offered = append(c.signers, signers...), append(c.offered, "the agent's keys")
	return nil
}

func (c *credentials) methods() []ssh.AuthMethod {
	var methods []ssh.AuthMethod
	if len(c.signers) > 0 {
		methods = append(methods, ssh.PublicKeys(c.signers...))
	}
	if c.password != "" {
		methods = append(methods, ssh.Password(c.password), ssh.KeyboardInteractive(c.answer))
	}
	return methods
}

// answer gives the password to a server that asks for it through PAM.
func (c *credentials) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	switch {
	case len(questions) == 0:
		return nil, nil
	case len(questions) == 1 && !echoed[0]:
		return []string{c.password}, nil
	}
	return nil, fault.Refuse("the server asks for more than a password").Fix("Log in with a key.")
}

func (c *credentials) rejected() error {
	return fault.Refuse("the server rejected %s", strings.Join(c.offered, " and ")).
		Fix("%s", c.remedy("Check user, and the password or that the public key is in the user's authorized_keys."))
}

func (c *credentials) remedy(advice string) string {
	if len(c.skipped) == 0 {
		return advice
	}
	return advice + " Not tried: " + strings.Join(c.skipped, "; ") + "."
}
