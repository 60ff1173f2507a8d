package manifest

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// Portable is a manifest on its way to another machine, whose variables and connections will apply. It holds no secret.
type Portable struct {
	Path string `json:"path"`
	// Text is empty if the file spells out a secret, or is large. The other machine then needs the same file at Path.
	Text string `json:"text,omitempty"`
	// Digest covers all but the secrets and comments.
	Digest string `json:"digest"`
}

const largestPortable = 128 << 10

// Pack reads a manifest file for another machine. It needs none of its variables.
func Pack(path string) (Portable, error) {
	text, err := read(path)
	if err != nil {
		return Portable{}, err
	}
	return pack(text, path)
}

func pack(text []byte, path string) (packed Portable, err error) {
	root, err := parseYAML(text, path)
	if err != nil {
		return packed, err
	}
	o := outline{hash: sha256.New()}
	o.walk(root, nil)
	if packed.Digest = fmt.Sprintf("%x", o.hash.Sum(nil)); !o.hasSecret && len(text) <= largestPortable && utf8.Valid(text) && !commentsHoldSecret(string(text)) {
		packed.Text = string(text)
	}
	packed.Path, err = filepath.Abs(path)
	return packed, err
}

// Open parses the manifest with this machine's variables.
func (p Portable) Open() (*Manifest, error) {
	if p.Text != "" {
		return Parse([]byte(p.Text), p.Path, os.LookupEnv)
	}
	text, err := read(p.Path)
	var here Portable
	if err == nil {
		here, err = pack(text, p.Path)
	}
	if here.Digest != p.Digest || err != nil {
		return nil, fault.Refuse("the manifest was not sent, since it spells out a secret or is over %d KiB, and this machine lacks the same file at %s", largestPortable>>10, p.Path).
			Fix("Write each secret as ${NAME} or a connection_id, and remove any from comments. Or give every worker that file.")
	}
	return Parse(text, p.Path, os.LookupEnv)
}

// outline hashes a document's values, and leaves out those that hold a secret.
type outline struct {
	hash      hash.Hash
	hasSecret bool
}

func (o *outline) walk(node *yaml.Node, keys []string) {
	sensitive := len(keys) > 0 && slices.Contains([]string{"source", "sink", "secrets", "<<"}, keys[0])
	if node.Alias != nil && sensitive { // what it stands for was judged under another key
		o.hasSecret = true
	}
	if node.Kind == yaml.ScalarNode && (sensitive && spellsSecret(keys, node.Value) || holdsLogin(node.Value)) {
		o.hasSecret = true
		if address, _ := connector.ParseAddress(literal(node.Value)); address.URL != nil && sensitive && keys[len(keys)-1] == "url" {
			fmt.Fprint(o.hash, address) // which prints no secret
		}
		return
	}
	fmt.Fprintf(o.hash, "%d %d %q", node.Kind, len(node.Content), node.Value)
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			o.walk(child, keys)
		case i%2 == 0:
			o.walk(child, nil)
		default:
			o.walk(child, append(slices.Clip(keys), node.Content[i-1].Value))
		}
	}
}

var (
	secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|credential|token$|^key$`)
	// plainValue is what a header or a key can say beside its variables and still hold no secret.
	plainValue = regexp.MustCompile(`^((Bearer|Basic|Token) )?(` + standIn + `)*$|^(application|text)/[\w.+-]+$`)
	login      = regexp.MustCompile(`(?i)://[^/\s:@]*:(\S+)@|\b(?:password|passphrase|pwd|secret|token|api_?key)['"]?\s*[=:]\s*['"]?([^\s&'",}]+)`)
)

// standIn is valid wherever a variable may be in an address, even as its port.
const standIn = "00000"

// literal returns what a value says by itself: its text and its fallbacks.
func literal(value string) string {
	return variable.ReplaceAllStringFunc(value, func(reference string) string {
		if _, fallback, _ := strings.Cut(strings.TrimSuffix(reference, "}"), ":-"); fallback != "" {
			return fallback
		}
		return standIn
	})
}

func spellsSecret(keys []string, value string) bool {
	switch key, value := keys[len(keys)-1], literal(value); {
	case strings.HasSuffix(key, "url") && keys[0] != "secrets":
		address, err := connector.ParseAddress(value)
		return err != nil || slices.ContainsFunc(address.Secrets(), func(secret string) bool { return !plainValue.MatchString(secret) })
	case secretKey.MatchString(key) || slices.Contains(keys, "headers") || slices.Contains(keys, "secrets"):
		return !plainValue.MatchString(value)
	}
	return false
}

func holdsLogin(text string) bool {
	return slices.ContainsFunc(login.FindAllStringSubmatch(literal(text), -1), func(match []string) bool { return !plainValue.MatchString(match[1] + match[2]) })
}

func commentsHoldSecret(text string) bool {
	for line := range strings.Lines(text) {
		if _, comment, found := strings.Cut(line, "#"); found && holdsLogin(comment) {
			return true
		}
	}
	return false
}
