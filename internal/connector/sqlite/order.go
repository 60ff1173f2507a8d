package sqlite

import (
	"bytes"
	"fmt"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Times and long decimals are stored as text, in spellings that do not sort as their values do.
// Each of these functions returns text that does, or NULL for what it cannot read.
const (
	momentOrder  = "intact_moment"
	decimalOrder = "intact_decimal"
)

// respell, given a value and a declared type, returns the text that a load into that type would store.
const respell = "intact_respell"

func (c *conn) addFunctions() error {
	spellers := map[string]func(string) string{}
	functions := map[string]func(args []sqlite.Value) string{
		momentOrder:  lazily(newMomentKey),
		decimalOrder: lazily(newDecimalKey),
		respell: func(args []sqlite.Value) string {
			native := args[1].Text()
			if spellers[native] == nil {
				t, _ := columnType(native, false)
				spellers[native] = newSpeller(writable(t))
			}
			return spellers[native](args[0].Text())
		},
	}
	for name, function := range functions {
		err := c.CreateFunction(name, &sqlite.FunctionImpl{NArgs: -1, Deterministic: true, Scalar: func(_ sqlite.Context, args []sqlite.Value) (sqlite.Value, error) {
			if len(args) == 0 || name == respell && len(args) < 2 || args[0].Type() == sqlite.TypeNull || args[0].Type() == sqlite.TypeBlob {
				return sqlite.Value{}, nil
			}
			if text := function(args); text != "" {
				return sqlite.TextValue(text), nil
			}
			return sqlite.Value{}, nil
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

func lazily(newKey func() func(string) string) func([]sqlite.Value) string {
	var key func(string) string
	return func(args []sqlite.Value) string {
		if key == nil {
			key = newKey()
		}
		return key(args[0].Text())
	}
}

// reader parses one value after another.
type reader struct {
	types.Type
	value *vector.Vector
	parse vector.Parser
}

func newReader(t types.Type) reader { return reader{t, vector.New(t), vector.NewParser(t)} }

func (r reader) read(text string) bool {
	r.value.Reset()
	return r.parse(r.value, []byte(text)) == vector.Fits
}

// newMomentReader reads a date or timestamp in any spelling. One with no offset is in UTC.
func newMomentReader() func(string) (types.Moment, bool) {
	var readers []reader
	var clocks []*vector.Clock
	for _, t := range []types.Type{
		types.NewTimestamp(6, types.WallClock), types.NewTimestamp(6, types.Instant), types.NewDate(),
		types.SinceEpoch(9, types.WallClock), types.SinceEpoch(9, types.Instant),
	} {
		readers, clocks = append(readers, newReader(t)), append(clocks, vector.NewClock(t))
	}
	return func(text string) (types.Moment, bool) {
		for i, r := range readers {
			if r.read(text) && len(r.value.Marks) == 0 {
				return clocks[i].Moment(r.value.Int(0)), true
			}
		}
		return types.Moment{}, false
	}
}

func newMomentKey() func(string) string {
	read, epoch := newMomentReader(), types.StartOfYear(0).Sec
	return func(text string) string {
		m, ok := read(text)
		if !ok {
			return ""
		}
		return string(vector.AppendPadded(vector.AppendPadded(nil, uint64(m.Sec-epoch), 12), uint64(m.Nano), 9))
	}
}

// newDecimalKey writes the sign, the length of the whole part and the digits. Below zero they count down.
func newDecimalKey() func(string) string {
	r := newReader(types.NewDecimal(0, 0))
	return func(text string) string {
		if !r.read(text) {
			return ""
		}
		digits, negative := bytes.CutPrefix(r.value.Bytes(0), []byte("-"))
		whole, fraction, _ := bytes.Cut(digits, []byte("."))
		whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
		key := fmt.Sprintf("%09d%s%s", len(whole), whole, fraction)
		if !negative || len(whole)+len(fraction) == 0 {
			return "1" + key
		}
		return "0" + strings.Map(func(digit rune) rune { return '0' + '9' - digit }, key) + "~"
	}
}

// newSpeller returns text as a load into a type stores it. What is no value of the type stays as it is.
func newSpeller(t types.Type) func(string) string {
	r, format := newReader(t), storedFormatter(t)
	midnight := " 00:00:00"
	if t.Zone != types.WallClock {
		midnight += "+00:00"
	}
	return func(text string) string {
		if r.read(text) || t.Kind == types.Timestamp && r.read(text+midnight) {
			return string(format(nil, r.value, 0))
		}
		return text
	}
}
