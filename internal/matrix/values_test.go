package matrix

import (
	"encoding/hex"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// awkward lists values that systems disagree about. Each type keeps those that it holds.
var awkward = map[types.Kind][]string{
	types.Bool:    {"false", "true"},
	types.Int:     {"0", "1", "-1", "5", "9007199254740993"},
	types.Decimal: {"0", "-1", "7.654321", "1e60", "1e-50", "NaN", "Infinity", "-Infinity"},
	types.Float: {
		"0", "0.1", "16777216", "1e-45", "3.4028235e38", "5e-324", "-1.7976931348623157e308", "-0.0000012345678901234567",
		"NaN", "Infinity", "-Infinity",
	},
	types.Text:  {"", "a", " a ", "€", "漢", "🙂", "a\x00b", "\xff", "<a>é</a>"},
	types.Bytes: {"", "\x00", "\xff "},
	types.Date:  {"1955-05-05", "1970-01-01", "0000-00-00", "2024-02-30", "infinity", "-infinity"},
	types.Time:  {"00:00:00", "24:00:00", "-00:00:00.5", "23:59:59.999999999"},
	types.Timestamp: {
		"1955-05-05 10:00:00", "2024-03-10 02:30:00.5", "2024-03-10 02:30:00+00:00", "2021-06-01 09:00:00.001+09:00",
		"1969-12-31 23:59:59.999999999", "0000-00-00 00:00:00", "infinity", "-infinity",
	},
	types.Opaque: {"\x00\xff", "a"},
	types.UUID:   {"01020304-0506-0708-090a-0b0c0d0e0f10"},
	types.JSON:   {`null`, `[1, "é🙂"] `, `{"a":"\u0000"}`, `{"a":1,"a":2}`, `0.12345678901234567890123`},
}

// longestBuilt keeps the test from building the values of a LONGTEXT.
const longestBuilt = 9000

// boundaryValues returns the edges of t's domain, the awkward values within it, and a dialect's own samples.
func boundaryValues(t types.Type, samples []connector.Sample) *vector.Vector {
	v := vector.New(t)
	texts := append(edges(t), awkward[t.Kind]...)
	for _, sample := range samples {
		if raw, err := hex.DecodeString(sample.Text); err == nil && t.Kind == types.Bytes {
			sample.Text = string(raw)
		}
		texts = append(texts, sample.Text)
	}
	parse := vector.NewParser(t)
	for _, text := range texts {
		parse(v, []byte(text))
	}
	if t.IsTemporal() {
		clock := vector.NewClock(t)
		clock.Append(v, t.Min, 0)
		clock.Append(v, t.Max, 0)
	}
	if t.Special.Has(types.Stray) {
		v.AppendMark("n/a")
	}
	if t.Nullable {
		v.AppendNull()
	}
	return v
}

func edges(t types.Type) (texts []string) {
	switch {
	case t.IsExactNumber() && !t.Unbounded():
		least, greatest := t.Bounds()
		for _, unscaled := range []*big.Int{least, greatest, big.NewInt(-1)} {
			texts = append(texts, unscaled.String()+"e-"+strconv.Itoa(t.Scale))
		}
	case t.Kind == types.Text || t.Kind == types.Bytes:
		length := int(min(t.Length, longestBuilt))
		if length == 0 {
			length = longestBuilt
		}
		for _, character := range []string{"a", "€", "🙂"} {
			for _, unitsEach := range []int{1, 2, len(character)} {
				texts = append(texts, strings.Repeat(character, length/unitsEach))
			}
		}
	}
	return append(texts, t.Labels...)
}

func textAt(t types.Type, v *vector.Vector, row int) string {
	return string(vector.NewFormatter(t)(nil, v, row))
}

// sameMeaning compares two canonical texts without the help of any cast.
func sameMeaning(from, to types.Type, sent, arrived string) bool {
	switch {
	case sent == arrived && from.Kind != types.Float:
		return true
	case from.Kind == types.Float && to.Kind == types.Float:
		a, _ := strconv.ParseFloat(sent, from.Bits)
		b, _ := strconv.ParseFloat(arrived, to.Bits)
		return a == b || sent == "NaN" && arrived == "NaN"
	case to.Kind == types.Float: // it reads back as the same digits, or is exactly that number
		f, _ := strconv.ParseFloat(arrived, to.Bits)
		return number(sent) == number(arrived) || number(sent) == number(strconv.FormatFloat(f, 'f', 1100, 64))
	case from.Kind == types.Float && to.Kind == types.Int: // its exact value, not its shortest digits
		f, _ := strconv.ParseFloat(sent, from.Bits)
		return number(strconv.FormatFloat(f, 'f', 1100, 64)) == number(arrived)
	case to.IsExactNumber():
		return number(sent) == number(arrived)
	case from.Kind == types.UUID && to.Kind == types.Bytes:
		return strings.ReplaceAll(sent, "-", "") == hex.EncodeToString([]byte(arrived))
	case from.Kind == types.Bytes && to.Kind == types.UUID:
		return sameMeaning(to, from, arrived, sent)
	case to.IsTemporal():
		return moment(sent) == moment(arrived)
	}
	return sent == arrived
}

func number(text string) string {
	text = strings.NewReplacer("true", "1", "false", "0").Replace(text)
	if n, ok := new(big.Rat).SetString(text); ok {
		return n.String()
	}
	return text
}

var idleDigits = regexp.MustCompile(`(\.\d*[1-9])0+$|\.0+$`)

func moment(text string) string {
	if instant, err := time.Parse("2006-01-02 15:04:05-07:00", text); err == nil {
		text = instant.UTC().Format("2006-01-02 15:04:05.000000000")
	}
	text = idleDigits.ReplaceAllString(strings.TrimSuffix(text, "+00:00"), "$1")
	return strings.TrimSuffix(text, " 00:00:00")
}
