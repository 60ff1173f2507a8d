package strategy

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/types"
)

// axis numbers the values of an integer, date or timestamp type, so that neighbours differ by one.
type axis struct{ types.Type }

func (a axis) timed() bool { return a.Kind == types.Date || a.Kind == types.Timestamp }

func (a axis) exists() bool {
	return a.timed() || a.Kind == types.Int || a.Kind == types.Decimal && a.Scale == 0 || a.versions()
}

// versions reports whether the values are row versions: 8 bytes that only the server makes.
func (a axis) versions() bool { return a.Kind == types.Bytes && a.Closed && a.Fixed && a.Length == 8 }

// tick is the time between neighbours.
func (a axis) tick() *big.Int {
	if a.Kind == types.Date {
		return big.NewInt(int64(24 * time.Hour))
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(9-a.Scale)), nil)
}

var second = big.NewInt(int64(time.Second))

func (a axis) ofTime(t time.Time) *big.Int {
	n := new(big.Int).Mul(big.NewInt(t.Unix()), second)
	n.Add(n, big.NewInt(int64(t.Nanosecond())))
	return n.Div(n, a.tick())
}

func (a axis) time(n *big.Int) time.Time {
	seconds, nanos := new(big.Int).DivMod(new(big.Int).Mul(n, a.tick()), second, new(big.Int))
	return time.Unix(seconds.Int64(), nanos.Int64()).UTC()
}

// parse reads a value. A time with no offset is in UTC.
func (a axis) parse(text string) (*big.Int, error) {
	if digits, ok := strings.CutPrefix(text, "0x"); ok && a.versions() {
		if n, err := strconv.ParseUint(digits, 16, 64); err == nil {
			return new(big.Int).SetUint64(n), nil
		}
	}
	if !a.timed() {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return n, nil
		}
		return nil, fmt.Errorf("%q is not a whole number", text)
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "Z07:00", "2006-01-02 15:04"} {
		if t, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return a.ofTime(t), nil
		}
	}
	return nil, fmt.Errorf("%q is not a date or time such as 2024-01-31 or 2024-01-31 12:00:00", text)
}

// text returns a value's canonical text.
func (a axis) text(n *big.Int) string {
	if a.versions() {
		return fmt.Sprintf("0x%016X", n)
	}
	if !a.timed() {
		return n.String()
	}
	layout := time.DateOnly
	if a.Kind == types.Timestamp {
		layout = strings.TrimSuffix(time.DateTime+"."+strings.Repeat("0", a.Scale), ".")
		if a.Zone != types.WallClock {
			layout += "-07:00"
		}
	}
	return a.time(n).Format(layout)
}

func plus(n *big.Int, delta int64) *big.Int { return new(big.Int).Add(n, big.NewInt(delta)) }

var stepPattern = regexp.MustCompile(`^([1-9]\d{0,5}) ?(s|m|h|d|w|mo|y)$`)

// stepper returns the function that gives the start of the nth step from a value.
func (a axis) stepper(from *big.Int, step string) (func(n int) *big.Int, error) {
	size, ok := new(big.Int).SetString(step, 10)
	if a.timed() {
		match := stepPattern.FindStringSubmatch(step)
		if match == nil {
			return nil, fmt.Errorf("%q is not a step such as 6h, 1d, 1w, 1mo or 1y", step)
		}
		count, _ := strconv.Atoi(match[1]) // the pattern has checked it
		if months := map[string]int{"mo": 1, "y": 12}[match[2]]; months > 0 {
			return func(n int) *big.Int { return a.ofTime(addMonths(a.time(from), n*count*months)) }, nil
		}
		seconds := map[string]int64{"s": 1, "m": 60, "h": 3600, "d": types.SecondsPerDay, "w": 7 * types.SecondsPerDay}[match[2]]
		size = new(big.Int).Mul(big.NewInt(int64(count)*seconds), second)
		if size.Div(size, a.tick()).Sign() == 0 {
			return nil, fmt.Errorf("a step of %s is shorter than a day, and the column holds dates", step)
		}
	} else if !ok || size.Sign() <= 0 {
		return nil, fmt.Errorf("%q is not a step such as 100000", step)
	}
	return func(n int) *big.Int {
		offset := new(big.Int).Mul(size, big.NewInt(int64(n)))
		return offset.Add(offset, from)
	}, nil
}

// addMonths stays within the month it arrives in: a month after 31 January is the end of February.
func addMonths(t time.Time, months int) time.Time {
	later := t.AddDate(0, months, 0)
	if later.Day() != t.Day() {
		return later.AddDate(0, 0, -later.Day())
	}
	return later
}
