package types

import (
	"math/big"
	"slices"
)

// Verdict says what becomes of one type's values in another. Later ones are worse.
type Verdict uint8

const (
	Exact Verdict = iota
	Widened
	// Reencoded values arrive in another form, from which they can be restored.
	Reencoded
	// Guarded values fit except for those that the Guard names.
	Guarded
	// Lossy is never the result of Compare: only a declared policy makes it so.
	Lossy
	Unsupported
)

func (v Verdict) String() string {
	return [...]string{"exact", "widened", "re-encoded", "guarded", "lossy", "unsupported"}[v]
}

// Fit is the result of comparing two domains.
type Fit struct {
	Verdict Verdict
	Guard   Guard
	// Note says how a value is re-encoded, or why it is unsupported.
	Note string
}

// Compare decides whether every value of from can be given to a column of type to.
func Compare(from, to Type) Fit {
	fit := compareValues(from, to)
	if fit.Verdict == Unsupported {
		return fit
	}
	fit.Guard.Null = from.Nullable && !to.Nullable
	if fit.Guard.Any() {
		fit.Verdict = Guarded
	} else if fit.Verdict == Exact && compareValues(to, from).Guard.Any() {
		fit.Verdict = Widened
	}
	return fit
}

func compareValues(from, to Type) Fit {
	switch {
	case from.SameNative(to) && from.Kind == Opaque && to.Kind == Opaque:
		return Fit{}
	case from.SameNative(to) && from.Kind == to.Kind, from.Unwrapped != "" && from.Unwrapped == to.Unwrapped && from.System == to.System:
		guard := Guard{Special: from.Special &^ to.Writable()}
		if from.IsTemporal() { // a range can depend on the server's version
			guard.Range = exceedsMoments(from, to)
		}
		return Fit{Guard: guard}
	case to.Closed && to.Labels == nil:
		return unsupported("a column of type " + to.Native + " takes values only from the same type")
	case to.Kind == Text:
		return intoText(from, to)
	case to.Kind == Bytes:
		return intoBytes(from, to)
	case from.Kind == Text:
		return Fit{Verdict: Reencoded, Guard: Guard{Syntax: true}, Note: "parsed from text"}
	case isNumber(from) && isNumber(to):
		return compareNumbers(from, to)
	case from.IsTemporal() && to.IsTemporal() && (from.Kind == Time) == (to.Kind == Time):
		return compareMoments(from, to)
	case from.Kind == Bytes && to.Kind == UUID:
		return Fit{Verdict: Reencoded, Guard: Guard{Length: !from.Fixed || from.Length != 16, Special: from.Special & Stray}, Note: "16 bytes as a UUID"}
	case from.Kind == to.Kind:
		return Fit{Guard: Guard{Special: from.Special &^ to.Writable()}}
	}
	return unsupported("no conversion from " + from.String() + " to " + to.String() + " keeps a value's meaning")
}

func unsupported(note string) Fit { return Fit{Verdict: Unsupported, Note: note} }

func isNumber(t Type) bool { return t.IsExactNumber() || t.Kind == Float }

func intoText(from, to Type) Fit {
	text := from.AsText()
	fit := Fit{Guard: Guard{
		Special:    text.Special &^ to.Writable(),
		Length:     exceedsLength(text, to),
		Repertoire: text.Repertoire < to.Repertoire || to.CodePage != 0 && to.CodePage != text.CodePage && text.Repertoire != ASCII,
		Labels:     to.Labels != nil && !subset(text.Labels, to.Labels),
		Syntax:     to.XML && !from.XML || to.IP != 0 && to.IP != from.IP,
	}}
	switch from.Kind {
	case Text:
	case Bytes:
		fit.Note = "raw bytes"
	case JSON:
		fit.Verdict, fit.Note = Reencoded, "as JSON text"
	default:
		fit.Verdict, fit.Note = Reencoded, "as canonical text"
	}
	return fit
}

func subset(labels, of []string) bool {
	sorted := slices.Sorted(slices.Values(of))
	return labels != nil && !slices.ContainsFunc(labels, func(label string) bool {
		_, found := slices.BinarySearch(sorted, label)
		return !found
	})
}

func intoBytes(from, to Type) Fit {
	switch from.Kind {
	case Bytes:
		if from.Special.Has(Stray) { // a stray value has any length
			from = NewBytes(0)
		}
		return Fit{Guard: Guard{Length: exceedsLength(from, to)}}
	case UUID:
		sixteen := NewBytes(16)
		sixteen.Fixed = true
		return Fit{Verdict: Reencoded, Guard: Guard{Length: exceedsLength(sixteen, to), Special: from.Special}, Note: "as 16 bytes"}
	case Text, JSON:
		return Fit{Verdict: Reencoded, Guard: Guard{Length: exceedsLength(from.AsText(), to)}, Note: "as UTF-8 bytes"}
	}
	return unsupported(from.String() + " has no form as bytes")
}

func exceedsLength(from, to Type) bool {
	if to.Length == 0 {
		return false
	}
	if to.Fixed {
		return !from.Fixed || from.Length != to.Length || from.Unit != to.Unit && from.Repertoire != ASCII
	}
	return from.Length == 0 || from.LengthIn(to.Unit) > to.Length
}

// LengthIn returns the longest that a bounded Text or Bytes value can be in another unit.
func (t Type) LengthIn(unit Unit) int64 {
	switch {
	case unit == t.Unit || t.Unit == Octets || unit == Characters || t.Repertoire == ASCII:
		return t.Length
	case unit == UTF16Units && t.Repertoire == Unicode:
		return 2 * t.Length
	case unit == UTF16Units:
		return t.Length
	case t.Unit == Characters && t.Repertoire == Unicode:
		return 4 * t.Length
	}
	return 3 * t.Length
}

func compareNumbers(from, to Type) Fit {
	fit := Fit{Guard: Guard{Special: from.Special &^ to.Writable()}}
	switch {
	case to.Unbounded():
		if from.Kind == Float {
			fit.Verdict, fit.Note = Reencoded, "as the shortest decimal that reads back as the same float"
		}
	case to.Kind == Float && from.Kind == Float:
		fit.Guard.Resolution = from.Bits > to.Bits
	case to.Kind == Float:
		fit.Verdict, fit.Note = Reencoded, "as a float that reads back as the same digits"
		fit.Guard.Resolution = from.Unbounded() || from.Digits() > to.SafeDigits()
	case from.Kind == Float || from.Unbounded():
		fit.Guard.Range, fit.Guard.Resolution = true, true
	default:
		fromLeast, fromGreatest := from.scaledBounds()
		toLeast, toGreatest := to.scaledBounds()
		fit.Guard.Range = fromLeast.Cmp(toLeast) < 0 || fromGreatest.Cmp(toGreatest) > 0
		fit.Guard.Resolution = from.Scale > to.Scale
		if from.Kind == Bool && to.Kind != Bool {
			fit.Verdict, fit.Note = Reencoded, "as 0 and 1"
		}
	}
	return fit
}

// SafeDigits returns how many decimal digits always survive in a Float.
func (t Type) SafeDigits() int {
	if t.Bits == 32 {
		return 6
	}
	return 15
}

func (t Type) scaledBounds() (least, greatest *big.Rat) {
	low, high := t.Bounds()
	return new(big.Rat).SetFrac(low, pow10(t.Scale)), new(big.Rat).SetFrac(high, pow10(t.Scale))
}

func compareMoments(from, to Type) Fit {
	fit := Fit{Guard: Guard{
		Special:    from.Special &^ to.Writable(),
		Range:      exceedsMoments(from, to),
		Resolution: from.tick() < to.tick(),
	}}
	switch {
	case from.Zone == WallClock && to.Zone == UTC:
		fit.Note = "the wall clock is kept as UTC, so that no server zone shifts it"
	case from.Zone == WallClock && to.Zone != WallClock:
		return unsupported("a wall clock has no zone, so it names no instant; " +
			"state one with type_fidelity.temporal.naive_timestamp: {mode: utc_instant, timezone: ZONE}")
	case from.Zone != WallClock && to.Zone == WallClock:
		fit.Verdict, fit.Note = Reencoded, "the instant is stored as its clock time in UTC"
	case from.Zone == Offset && to.Zone != Offset:
		fit.Verdict, fit.Note = Reencoded, "the same instant in UTC, without its offset"
	}
	return fit
}

func exceedsMoments(from, to Type) bool {
	return from.Min.Before(to.Min) || to.Max.Before(from.Max.floor(to.tick()))
}

// After returns the domain of from's values once they have been cast to t.
// It keeps a generous logical type from causing guards further on that no value can trip.
func (t Type) After(from Type) Type {
	switch {
	case t.Kind == Text:
		text := from.AsText()
		t.Special &= text.Special
		t.Repertoire = max(t.Repertoire, text.Repertoire)
	case from.Kind != Text && !from.Special.Has(Stray):
		t.Special &= from.Special
		if t.IsTemporal() && from.IsTemporal() {
			if t.Min.Before(from.Min) {
				t.Min = from.Min.floor(t.tick())
			}
			if from.Max.Before(t.Max) {
				t.Max = from.Max.floor(t.tick())
			}
		}
	}
	return t
}
