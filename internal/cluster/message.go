package cluster

import (
	"crypto/ecdh"
	"crypto/hpke"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/intact-el/intact/internal/fault"
)

// message is text that may quote a row or a secret, such as an error. Temporal keeps all that passes
// through it, so the text is sealed to a key that exists only in the memory of the process that waits for it.
type message struct {
	// Summary is all that anyone else can read.
	Summary string      `json:"summary"`
	Class   fault.Class `json:"class,omitempty"`
	Sealed  []byte      `json:"sealed,omitempty"`
}

const longestMessage = 8 << 10

var kem = hpke.DHKEM(ecdh.X25519())

// mailbox is a public key. It is empty where nobody waits, as for a schedule.
type mailbox []byte

func (m mailbox) seal(summary string, class fault.Class, text string) message {
	sealed := message{Summary: summary, Class: class}
	if key, err := kem.NewPublicKey(m); err == nil {
		// Should this fail, the summary is still true.
		sealed.Sealed, _ = hpke.Seal(key, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), nil, []byte(text[:min(len(text), longestMessage)]))
	}
	return sealed
}

// reader is the private half of a mailbox.
type reader struct{ key hpke.PrivateKey }

func newReader() (reader, error) {
	key, err := kem.GenerateKey()
	return reader{key}, err
}

func (r reader) mailbox() mailbox { return r.key.PublicKey().Bytes() }

func (r reader) open(m message) string {
	text, err := hpke.Open(r.key, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), nil, m.Sealed)
	if err != nil {
		return m.Summary
	}
	return string(text)
}

// failure is m as the error of an activity or a workflow.
func (m message) failure(retryable bool) error {
	return temporal.NewApplicationErrorWithOptions(m.Summary, "intact", temporal.ApplicationErrorOptions{NonRetryable: !retryable, Details: []any{m}})
}

// messageOf says why an activity or a workflow failed.
func messageOf(err error, silence time.Duration) message {
	var m message
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Details(&m) == nil {
		return m
	}
	switch {
	case temporal.IsCanceledError(err):
		return message{Summary: "the run was cancelled", Class: fault.Interrupted}
	case temporal.IsTerminatedError(err):
		return message{Summary: "the run was terminated in Temporal", Class: fault.Interrupted}
	case temporal.IsTimeoutError(err):
		return message{Summary: fmt.Sprintf("its worker was silent for %s", silence), Class: fault.Failed}
	}
	return message{Summary: err.Error(), Class: fault.Failed}
}
