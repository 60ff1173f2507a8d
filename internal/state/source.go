package state

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// Source identifies where rows came from. It holds no secret.
type Source struct {
	// Shown is for messages.
	Shown string `json:"shown"`
	// ByAddress and ByLocation are digests. A source is the same if either is: a server keeps
	// its location when its address changes, and its address when a replica takes over.
	ByAddress  string `json:"by_address,omitempty"`
	ByLocation string `json:"by_location,omitempty"`
}

// SourceOf identifies a table or query at an address. A pipe is never the same source twice.
func SourceOf(address connector.Address, selection connector.Selection, location string) Source {
	if address.Path == "-" || location == connector.PipeLocation {
		return Source{Shown: "a pipe"}
	}
	place, what := address.Path, selection.Table.String()
	if address.URL != nil {
		place = address.Scheme + "://" + address.URL.Host + address.URL.Path
	} else if absolute, err := filepath.Abs(place); err == nil {
		place = absolute
	}
	if address.Via != "" { // 127.0.0.1 is another machine behind each tunnel
		place += " through " + address.Via
	}
	if selection.Query != "" {
		what = "a query"
	}
	source := Source{Shown: what + " in " + place, ByAddress: Digest(withoutLogin(address, place), what, selection.Query)}
	if location != "" {
		source.ByLocation = Digest(location)
	}
	return source
}

// withoutLogin keeps the options that can choose a database, and drops those that only say how to get there.
func withoutLogin(address connector.Address, place string) string {
	if address.URL == nil {
		return place
	}
	options := address.URL.Query()
	for _, name := range []string{"host", "port", "socket", "database", "dbname", "schema", "search_path", "options"} {
		place += "\x00" + options.Get(name)
	}
	return place
}

// Same reports whether both are the same table or query.
func (s Source) Same(other Source) bool {
	return s.ByAddress != "" && s.ByAddress == other.ByAddress || s.ByLocation != "" && s.ByLocation == other.ByLocation
}

// Digest stands for texts that must be compared later but not stored, since a user's SQL may hold a secret.
func Digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
