package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// wireFormat is how the values of messages are written.
type wireFormat string

const (
	plainJSON  wireFormat = "json"
	jsonSchema wireFormat = "json_schema"
	avro       wireFormat = "avro"
	protobuf   wireFormat = "protobuf"
)

func (f wireFormat) isBinary() bool { return f == avro || f == protobuf }

var (
	topicName = regexp.MustCompile(`^[\w.-]+$`)
	fieldName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func matching(pattern *regexp.Regexp, rule string) func(string) error {
	return func(name string) error {
		if !pattern.MatchString(name) || name == "." || name == ".." {
			return errors.New(rule)
		}
		return nil
	}
}

func (d dialect) Capabilities() connector.Capabilities {
	can := connector.Capabilities{
		Wire: "JSON records, times as ISO-8601 text", Log: true, Strategies: []string{"incremental_append", "incremental_merge"},
		TableNames: connector.NameRules{MaxLength: 249, Unit: types.Octets, Check: matching(topicName, "a topic takes only ASCII letters, digits and ._-")},
	}
	if d.format.isBinary() {
		can.Wire = map[wireFormat]string{avro: "Avro records", protobuf: "Protobuf messages"}[d.format]
		can.ColumnNames.Check = matching(fieldName, "a field takes only ASCII letters, digits and _, and starts with no digit")
	}
	return can
}

// Land takes no type as it is: a topic's source may have any that a schema can, and its sink writes fewer.
func (d dialect) Land(t types.Type, _ bool) (types.Type, error) {
	t.Origin = types.Origin{}
	return connector.LandBySpelling(d, system, t, func(t types.Type) string { return cmp.Or(d.spellNatively(t), spell(t)) })
}

// spellNatively returns a binary format's own type for a time, where it has one that keeps it whole.
func (d dialect) spellNatively(t types.Type) string {
	unit := [...]string{"millis", "micros", "nanos"}[max(min(t.Scale, 9)-1, 0)/3]
	switch instant := t.Kind == types.Timestamp && t.Zone != types.WallClock; {
	case instant && t.Zone == types.Offset:
	case instant && d.format == protobuf && t.Scale > 6:
	case instant && d.format == protobuf:
		return "google.protobuf.Timestamp"
	case d.format != avro || t.Scale > 6:
	case instant:
		return "timestamp-" + unit
	case t.Kind == types.Timestamp:
		return "local-timestamp-" + unit
	case t.Kind == types.Date:
		return "date"
	case t.Kind == types.Time && t.WithinDay():
		return "time-" + unit
	}
	return ""
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "boolean"
	case types.Int:
		switch bits := t.SignedBits(); {
		case bits <= 32:
			return "int32"
		case bits <= 64:
			return "int64"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		if !t.Unbounded() && t.Precision <= maxPrecision {
			return t.String()
		}
	case types.Float:
		return "double"
	case types.Text:
		return "string"
	case types.Bytes:
		return "bytes"
	case types.Date:
		return "string(date)"
	case types.Time:
		if t.WithinDay() {
			return fmt.Sprintf("string(local-time,%d)", t.Scale)
		}
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return fmt.Sprintf("string(local-date-time,%d)", t.Scale)
		}
		return fmt.Sprintf("string(date-time,%d)", t.Scale)
	case types.UUID:
		return "uuid"
	case types.JSON:
		return "json"
	}
	return ""
}
