package bucket

import (
	"net/url"
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

type options struct {
	*connector.Options
	bucket, user, password string
}

func newOptions(address *url.URL) *options {
	password, _ := address.User.Password()
	o := &options{connector.OptionsOf(address), address.Host, address.User.Username(), password}
	o.Advice = " In a glob write ? as %3F."
	return o
}

// base64 returns a key. One that is pasted as it is has had each + read as a space.
func (o *options) base64(names ...string) string {
	return strings.ReplaceAll(o.Text(names...), " ", "+")
}
