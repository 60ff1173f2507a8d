package infer

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// Column gathers what the values of one column show.
type Column struct {
	notation Notation
	// declared has Kind 0 where the type is to be inferred.
	declared types.Type

	profile profile
	values  int64
	// witnesses holds the first value of each class, and then the first that looks like a code.
	witnesses  [classCount + 1]Witness
	classifier *classifier
}

// Witness is a value, perhaps shortened, and where it stands.
type Witness struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Value string `json:"value"`
}

func (w Witness) compare(other Witness) int {
	return cmp.Or(cmp.Compare(w.File, other.File), cmp.Compare(w.Line, other.Line))
}

// NewColumn returns a column with no values. Declared is a contract's type, or the zero Type.
func NewColumn(notation Notation, declared types.Type) *Column {
	return &Column{notation: notation, declared: declared}
}

// Observe takes in the values at one index of a block's records.
func (c *Column) Observe(b *Block, index int) {
	if c.classifier == nil {
		c.classifier = newClassifier(c.notation)
	}
	for row, line := range b.Lines {
		cell := b.Cells[row*len(b.Names)+index]
		if cell.Form == Null && c.notation.omitsNulls() {
			continue
		}
		text := b.Text(cell)
		if c.notation.nullness(text, cell.Form) != null {
			c.values++
		}
		// Under a declared type, strays must not hide the values that show how the rest are spelled.
		if c.parsesAsDeclared() {
			if cell.Form == Number && c.notation.sheet { // its point is the file's, not the writer's
				continue
			}
			cell.Form = declaredForm(cell.Form)
		} else if c.profile.has(isText) && cell.Form != Nested {
			continue
		}
		value := c.classifier.profile(text, cell.Form)
		if fresh := value.traits &^ c.profile.traits; fresh.has(classes | codeLike) {
			c.witness(fresh, Witness{File: b.File, Line: line, Value: shorten(text)})
		}
		c.profile.join(value)
	}
}

func (c *Column) witness(fresh traits, w Witness) {
	if fresh.has(codeLike) {
		c.witnesses[classCount] = w
	}
	if fresh.has(classes) {
		c.witnesses[bits.TrailingZeros64(uint64(fresh))] = w
	}
}

func shorten(text []byte) string {
	const longest = 40
	if len(text) <= longest {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:longest]), "") + "…"
}

// Merge takes in what another observer has seen of the same column.
func (c *Column) Merge(other *Column) {
	c.profile.join(other.profile)
	c.values += other.values
	for i, w := range other.witnesses {
		if w.Line != 0 && (c.witnesses[i].Line == 0 || w.compare(c.witnesses[i]) < 0) {
			c.witnesses[i] = w
		}
	}
}

// parsesAsDeclared is false for text, bytes and JSON, which are read as text and guarded by the plan.
func (c *Column) parsesAsDeclared() bool {
	kind := c.declared.Kind
	return kind != 0 && kind != types.Text && kind != types.Bytes && kind != types.JSON
}

// declaredForm lets a string be whatever a contract says that it is.
func declaredForm(form Form) Form {
	if form == String {
		return Quoted
	}
	return form
}

// Declared reports whether a contract gave the type.
func (c *Column) Declared() bool { return c.declared.Kind != 0 }

// Type returns the type that the values are read as. It is always nullable.
func (c *Column) Type() types.Type {
	switch {
	case c.parsesAsDeclared():
		return c.declared.With(types.Stray).OrNull(true)
	case c.declared.Whole, c.declared.Kind == types.JSON && c.notation.nests:
		return c.declared.OrNull(true)
	case c.Declared():
		return types.NewText(0).OrNull(true)
	}
	return c.profile.read(&c.notation).OrNull(true)
}

// Evidence is why a column has its type.
type Evidence struct {
	// Values counts what is not NULL.
	Values int64 `json:"values"`
	// Examples are the first value of each sort that the column has, in order.
	Examples []Witness `json:"examples"`
	// Note says why values that look typed stay text, or how they are read.
	Note string `json:"note,omitempty"`
}

// Evidence explains Type.
func (c *Column) Evidence() Evidence {
	r := c.profile.read(&c.notation)
	e := Evidence{Values: c.values, Examples: []Witness{}, Note: r.doubt}
	for _, w := range c.witnesses {
		if w.Line != 0 && !slices.Contains(e.Examples, w) {
			e.Examples = append(e.Examples, w)
		}
	}
	slices.SortFunc(e.Examples, Witness.compare)
	// What follows the first plain text is not looked at by every observer.
	if i := slices.Index(e.Examples, c.witnesses[0]); i >= 0 {
		e.Examples = e.Examples[:i+1]
		if nested := c.witnesses[bits.TrailingZeros64(uint64(isNested))]; nested.Line != 0 && !slices.Contains(e.Examples, nested) {
			e.Examples = append(e.Examples, nested)
		}
	}
	switch word := c.witnesses[0].Value; {
	case r.Kind == types.JSON:
	case slices.Contains([]string{"NULL", "null", `\N`, "NA", "N/A", "n/a", "#N/A", "None", "-"}, word):
		e.Note = "if " + word + " means no value, list it in --null-values (null_values)"
	case strings.Count(word, ",") == 1 && c.notation.mark == point && isCommaNumber(word):
		e.Note = "if the comma is a decimal mark, --decimal-mark , (decimal_mark) reads them as numbers"
	case r.Kind == types.Text:
	case c.profile.only(onlyWithMark) == comma:
		e.Note = "with a decimal comma"
	case c.profile.only(onlyInOrder) == dayFirst:
		e.Note = "with the day first"
	case c.profile.only(onlyInOrder) == monthFirst:
		e.Note = "with the month first"
	}
	return e
}

func isCommaNumber(word string) bool {
	var n numeral
	n.scan([]byte(word), comma)
	return n.valid
}

// LooksTyped reports whether text reads as a number, a date, a time, a UUID, true or false.
func LooksTyped(text []byte) bool {
	p := newClassifier(Notation{mark: undecided, order: undecided}).profile(text, Bare)
	return p.has(finite | isDate | isTime | isUUID | wordsTrueFalse)
}
