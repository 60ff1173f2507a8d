package transform

import (
	"errors"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/types"
)

func bindParseTime(kind types.Kind) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		format, err := parseLayout(string(args[1].constant.text))
		t := types.NewTimestamp(6*count(format.has("f")), types.WallClock)
		switch {
		case err != nil:
			return nil, err
		case !format.has("Y") || !format.has("mbB") || !format.has("d"):
			return nil, errors.New("its format needs a year, a month and a day, such as '%d/%m/%Y'")
		case kind == types.Date && format.has("HMSfNz"):
			return nil, errors.New("its format has a time, which a date would lose; write date(parse_timestamp(...))")
		case kind == types.Date:
			t = types.NewDate()
		case format.has("N"):
			t = types.NewTimestamp(9, types.WallClock)
		}
		if format.has("z") {
			t.Zone = types.Instant
		}
		return b.fallibly(t, args[:1], func(out *value, in []*value) (err error) {
			out.time, err = format.parse(in[0].text)
			return err
		}), nil
	}
}

func bindFormatTime(b *binder, args []*expr) (*expr, error) {
	format, err := parseLayout(string(args[1].constant.text))
	if format.has("z") && args[0].Zone == types.WallClock {
		return nil, errors.New("%z needs an instant, and this value has no zone")
	}
	return b.strict(types.NewText(0), args[:1], func(out *value, in []*value) error {
		out.text = format.append(out.text, in[0].time)
		return nil
	}), err
}

// onClock returns what a clock shows at a time, as a time in UTC.
func onClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

func bindDate(b *binder, args []*expr) (*expr, error) {
	return b.fallibly(types.NewDate(), args, func(out *value, in []*value) error {
		out.time = onClock(in[0].time).Truncate(24 * time.Hour)
		return nil
	}), nil
}

func bindInZone(b *binder, args []*expr) (*expr, error) {
	name := string(args[1].constant.text)
	zone, err := time.LoadLocation(name)
	switch {
	case err != nil || name == "" || strings.EqualFold(name, "Local") || strings.EqualFold(name, "localtime"):
		return nil, errors.New("it takes an IANA zone, such as 'Europe/Berlin'")
	case args[0].Zone == types.WallClock:
		return nil, errors.New("it takes an instant, and this value has no zone")
	}
	return b.fallibly(types.NewTimestamp(args[0].Scale, types.WallClock), args[:1], func(out *value, in []*value) error {
		out.time = onClock(in[0].time.In(zone))
		return nil
	}), nil
}

func bindAddDays(b *binder, args []*expr) (*expr, error) {
	t := types.NewTimestamp(args[0].Scale, args[0].Zone)
	if args[0].Kind == types.Date {
		t = types.NewDate()
	}
	return b.fallibly(t, args, func(out *value, in []*value) error {
		days, err := whole(&in[1].number)
		out.time = in[0].time.AddDate(0, 0, days)
		return err
	}), nil
}

func bindField(field func(time.Time) int) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		return b.strict(types.NewInt(32), args, func(out *value, in []*value) error {
			out.number.SetInt64(int64(field(in[0].time)))
			return nil
		}), nil
	}
}
