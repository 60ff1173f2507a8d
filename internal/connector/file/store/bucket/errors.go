package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/intact-el/intact/internal/fault"
)

// refusal is a server's answer that says no.
type refusal struct {
	status        int
	code, message string
	// region is where S3 says that the bucket is, if it was asked elsewhere.
	region string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%d %s", r.status, cmp.Or(r.code, http.StatusText(r.status)))
	if message, _, _ := strings.Cut(r.message, "\n"); message != "" && message != r.code {
		text += ": " + strings.TrimSuffix(message, ".")
	}
	return text
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func isMissing(err error) bool { return statusOf(err) == http.StatusNotFound }

// isOutdated reports whether a request's condition did not hold.
func isOutdated(err error) bool {
	status := statusOf(err)
	return status == http.StatusPreconditionFailed || status == http.StatusConflict || status == http.StatusNotFound
}

func isBusy(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}

// noCredentials is the error of a search for credentials, or of their renewal.
type noCredentials struct{ error }

// explain says what could not be done with a key, and why. It shows no secret.
func (b *bucket) explain(ctx context.Context, verb, key string, err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fail := func(why string, cause error) *fault.Error {
		detail := cause.Error()
		for _, secret := range b.secrets {
			detail = strings.ReplaceAll(detail, secret, "***")
		}
		return fault.Fail("cannot %s %s%s: %s (%s)", verb, b.root, key, why, detail)
	}
	if cause, ok := errors.AsType[noCredentials](err); ok {
		return fail("there are no usable credentials", cause).Fix("%s For a public bucket, add anonymous=true.", b.credentials)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok && cause.Op == "dial" {
		return fail("the server cannot be reached", cause).Fix("Check the network, and the options endpoint and region.")
	}
	r, ok := errors.AsType[*refusal](err)
	switch {
	case !ok && isCut(err):
		return fail("the connection was lost", err).Fix("Run again.").Transient()
	case !ok:
		return fail("the request failed", err)
	case r.region != "":
		return fail("the bucket is in another region", r).Fix("Add region=%s to the address.", r.region)
	case r.status == http.StatusNotFound && (verb == "list" || r.code == "NoSuchBucket" || r.code == "ContainerNotFound"):
		return fail("there is no such bucket", r).Fix("Check its name. intact creates no bucket.")
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		return fail("access is denied", r).Fix("Check the credentials, and that they may %s there. %s", verb, b.credentials)
	case isBusy(r.status):
		return fail("the server is failing or busy", r).Fix("Run again.").Transient()
	}
	return fail("the server refused", r)
}

func isCut(err error) bool {
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}
