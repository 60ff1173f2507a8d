package manifest

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must mean the same on a machine that has no zone files

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
)

// List is a sequence of names, which may be written as one name alone.
type List []string

func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// CommaList is text with commas between its items, which may also be written as a sequence of them.
type CommaList string

func (c *CommaList) UnmarshalYAML(node *yaml.Node) error {
	var items List
	err := items.UnmarshalYAML(node)
	*c = CommaList(strings.Join(items, ", "))
	return err
}

// Items cuts c at every comma.
func (c CommaList) Items() []string {
	items := strings.Split(string(c), ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// Duration is a length of time such as 90s, 15m, 1h30m or 7d.
type Duration time.Duration

func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		parsed = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time such as 90s, 15m, 2h or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return time.Duration(d).String() }

// Size is an amount of memory such as 256MiB.
type Size int64

// The least memory in which a run can work, and more than any machine has.
const (
	minMemory = 32 << 20
	maxMemory = 1 << 50
)

func (s *Size) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(string(text))
	if err != nil || parsed < minMemory-minMemory/16 || parsed > maxMemory {
		return fmt.Errorf("%q is not a size of at least 32MB, such as 256MiB or 2GiB", text)
	}
	*s = Size(parsed)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// LogicalType is a contract's type. Its Kind is 0 when none is stated.
type LogicalType struct {
	Type types.Type
}

// Stated reports whether the contract names a type.
func (l LogicalType) Stated() bool { return l.Type.Kind != 0 }

func (l *LogicalType) UnmarshalText(text []byte) (err error) {
	l.Type, err = types.ParseLogical(string(text))
	return suggest.ForType(err)
}

// Timezone is an IANA zone. Its Location is nil when none is stated.
type Timezone struct {
	Location *time.Location
}

func (z *Timezone) UnmarshalText(text []byte) error {
	location, err := time.LoadLocation(string(text))
	// "Local" would make the result depend on the machine.
	if err != nil || location == time.Local || len(text) == 0 { //nolint:gosmopolitan // refused, not used
		return fmt.Errorf("%q is not an IANA time zone such as UTC or Europe/Berlin", text)
	}
	z.Location = location
	return nil
}
