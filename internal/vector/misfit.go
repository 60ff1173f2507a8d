package vector

import "github.com/intact-el/intact/internal/types"

// Misfit says why a value cannot be given to a type. The low bits are a types.Special.
type Misfit uint32

// Fits is the Misfit of a value that fits.
const Fits Misfit = 0

const (
	isNull Misfit = 1 << (16 + iota)
	outOfRange
	tooFine
	badLength
	foreignCharacter
	unknownLabel
	badSyntax
	noSuchInstant
	failedTransform
)

// Describe names the kind of value that a column of type to cannot hold.
func (m Misfit) Describe(to types.Type) string {
	if m == noSuchInstant {
		return "a clock time that the stated zone skips or repeats"
	}
	if m == failedTransform {
		return "a value that its transform fails on"
	}
	return types.Guard{
		Null:       m == isNull,
		Range:      m == outOfRange,
		Resolution: m == tooFine,
		Length:     m == badLength,
		Repertoire: m == foreignCharacter,
		Labels:     m == unknownLabel,
		Syntax:     m == badSyntax,
		Special:    types.Special(m),
	}.Describe(to)[0]
}

// IsNull reports whether the value failed for being NULL.
func (m Misfit) IsNull() bool { return m == isNull }

// IsFailure reports whether there is no value, since a transform failed.
func (m Misfit) IsFailure() bool { return m == failedTransform }

// Unfit is a row whose value a cast could not deliver.
type Unfit struct {
	Row int
	Why Misfit
}
