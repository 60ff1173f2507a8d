package types

import "strings"

// Add registers a maker under each of its names.
func (c Catalog) Add(maker Maker, names ...string) {
	for _, name := range names {
		c[strings.ToLower(name)] = maker
	}
}

// AddPlain registers a system's type that takes no arguments, under its canonical name and its aliases.
func (c Catalog) AddPlain(system, native string, t Type, aliases ...string) {
	c.Add(Plain(t.Named(system, native)), append(aliases, native)...)
}

// AnyArguments is the maker of a type whose domain is the same whatever its arguments.
func AnyArguments(t Type) Maker {
	return func(Declaration) (Type, error) { return t, nil }
}

// AsClosed returns t as a type that takes values only from itself.
func (t Type) AsClosed() Type {
	t.Closed = true
	return t
}

// AsVendor returns t as a closed type that needs a policy to land in another system.
func (t Type) AsVendor(class, form, workaround string) Type {
	t.Vendor = &Vendor{Class: class, Form: form, Workaround: workaround}
	return t.AsClosed()
}

// NewASCII returns at most length printable ASCII characters; 0 is unbounded.
func NewASCII(length int64) Type { return Type{Kind: Text, Length: length, Repertoire: ASCII} }

// WithinDay reports whether a Time is a time of day, 24:00:00 included, and not a duration.
func (t Type) WithinDay() bool { return t.Min.Sec >= 0 && t.Max.Sec <= SecondsPerDay }

// SinceEpoch returns the timestamps that a signed 64-bit count of 10^-scale seconds from 1970 holds.
func SinceEpoch(scale int, zone Zone) Type {
	const greatest = 1<<63 - 1
	perSecond, nanosPerTick := pow10(scale).Int64(), pow10(9-scale).Int64()
	seconds, ticks := greatest/perSecond, greatest%perSecond
	first := Moment{-seconds - 1, int32((perSecond - ticks - 1) * nanosPerTick)}
	return NewTimestamp(scale, zone).Between(first, Moment{seconds, int32(ticks * nanosPerTick)})
}

// AngleBrackets rewrites array<int> as array(int), which ParseDeclaration reads.
func AngleBrackets(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "<", "("), ">", ")")
}
