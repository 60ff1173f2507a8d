package types

// The constructors return the usual domain of each kind, without NULL.
// Dialects narrow or extend it to match their system.

func NewBool() Type         { return Type{Kind: Bool} }
func NewInt(bits int) Type  { return Type{Kind: Int, Bits: bits} }
func NewUint(bits int) Type { return Type{Kind: Int, Bits: bits, Unsigned: true} }
func NewUUID() Type         { return Type{Kind: UUID} }

// NewDecimal returns an exact number; a precision of 0 is unbounded.
func NewDecimal(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// NewFloat returns an IEEE 754 number, NaN and the infinities included.
func NewFloat(bits int) Type { return Type{Kind: Float, Bits: bits, Special: NaN | Infinity} }

// NewText returns valid Unicode of at most length characters; 0 is unbounded.
func NewText(length int64) Type {
	return Type{Kind: Text, Length: length, Special: NUL | TrailingSpace}
}

// NewBytes returns at most length bytes; 0 is unbounded.
func NewBytes(length int64) Type { return Type{Kind: Bytes, Length: length, Unit: Octets} }

// NewJSON returns any valid JSON text.
func NewJSON() Type { return Type{Kind: JSON, Special: NUL | WideNumber | RepeatedKey | JSONNull} }

// NewDate returns the days of the years 1 to 9999.
func NewDate() Type { return Type{Kind: Date}.Between(StartOfYear(1), EndOfYear(9999)) }

// NewTime returns the times of one day, with scale digits after the second.
func NewTime(scale int) Type {
	return Type{Kind: Time, Scale: scale}.Between(Moment{}, Moment{SecondsPerDay - 1, lastNano})
}

// NewTimestamp returns the times of the years 1 to 9999, with scale digits after the second.
func NewTimestamp(scale int, zone Zone) Type {
	return Type{Kind: Timestamp, Scale: scale, Zone: zone}.Between(StartOfYear(1), EndOfYear(9999))
}

// AsText returns the domain of t's values in their canonical text form.
func (t Type) AsText() Type {
	text := Type{Kind: Text, Nullable: t.Nullable}
	switch {
	case t.Special.Has(Stray):
		return text.With(NUL | InvalidUTF8 | TrailingSpace)
	case t.Kind == Text:
		t.Origin, t.Unwritable = Origin{}, 0
		return t
	case t.Kind == Bytes:
		text.Length, text.Unit = t.Length, Octets
		return text.With(NUL | InvalidUTF8 | TrailingSpace)
	case t.Kind == JSON:
		return text.With(TrailingSpace | t.Special&InvalidUTF8)
	}
	text.Repertoire, text.Length = ASCII, t.textLength()
	return text
}

func (t Type) textLength() int64 {
	const (
		longestFloat   = len("-0.0000012345678901234567")
		longestSpecial = len("-Infinity")
	)
	fraction := 0
	if t.Scale > 0 {
		fraction = 1 + t.Scale
	}
	day := max(len("2006"), t.Min.yearLength(), t.Max.yearLength()) + len("-01-02")
	length := 0
	switch t.Kind {
	case Bool:
		length = len("false")
	case Int:
		least, greatest := t.Bounds()
		length = max(len(least.String()), len(greatest.String()))
	case Decimal:
		if t.Unbounded() {
			return 0
		}
		length = len("-") + max(t.Precision-t.Scale, 1) + fraction
		if t.Special != 0 {
			length = max(length, longestSpecial)
		}
	case Float:
		length = longestFloat
	case Date:
		length = day
	case Time:
		length = len("15:04:05") + fraction
		if !t.WithinDay() {
			length = max(len("-838:59:59"), len(t.describeMoment(t.Min)), len(t.describeMoment(t.Max))) + fraction
		}
	case Timestamp:
		length = day + len(" 15:04:05") + fraction
		if t.Zone != WallClock {
			length += len("+00:00")
		}
	case UUID:
		length = 36
	}
	return int64(length)
}
