package infer

import (
	"errors"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Parser fills vectors of a column's type. It is not safe for concurrent use.
type Parser struct {
	*classifier
	t        types.Type
	declared bool
	// seen is what the column had shown, and allowed the traits that leave its type as it is.
	seen, allowed traits
	// complete is set where the column has observed every value.
	complete bool
	// verbatim is set once the column is text whatever follows, and takesNested if that is so even for a nested value.
	verbatim, takesNested bool

	// quick takes the common spellings of cells whose form is in quickForms, or leaves v as it is.
	quick      func(v *vector.Vector, text []byte) bool
	quickForms [Nested + 1]bool
	exact      vector.Parser
	clock      *vector.Clock
}

// Parser returns a parser for c's present type. Complete says that c has observed every value.
func (c *Column) Parser(complete bool) *Parser {
	p := &Parser{
		classifier: newClassifier(c.notation), t: c.Type(), declared: c.parsesAsDeclared(),
		seen: c.profile.traits, allowed: c.profile.traits | c.profile.read(&c.notation).harmless, complete: complete,
	}
	if p.t.Kind == types.Text || p.t.Kind == types.JSON {
		p.verbatim, p.takesNested = c.Declared() || p.seen.textForGood(), c.Declared()
		return p
	}
	if p.exact = vector.NewParser(p.t); p.t.IsTemporal() {
		p.clock = vector.NewClock(p.t)
	}
	p.chooseQuick()
	return p
}

func (p *Parser) chooseQuick() {
	switch mark := p.seen.decimalMark(&p.Notation); {
	case (p.t.Kind == types.Int || p.t.Kind == types.Decimal) && vector.Width(p.t) > 0:
		var known byte
		if mark != undecided {
			known = marks[mark]
		}
		p.quick, p.quickForms[Number] = plainNumberParser(p.t, known), mark != comma
	case p.t.Kind == types.Float && mark == point:
		p.quick, p.quickForms[Number] = p.quickFloat, true
	case p.t.IsTemporal():
		p.quick, p.quickForms[String] = p.quickMoment, p.seen.has(unquoted)
	case p.t.Kind == types.Bool:
		p.quick, p.quickForms[Boolean] = p.quickBool, p.declared || p.seen.has(unquoted)
	default:
		return
	}
	p.quickForms[Quoted], p.quickForms[Bare] = true, p.declared || p.seen.has(unquoted)
	if len(p.nulls) > 0 {
		quick := p.quick
		p.quick = func(v *vector.Vector, text []byte) bool { return p.nullness(text, Bare) == notNull && quick(v, text) }
	}
}

func (p *Parser) quickMoment(v *vector.Vector, text []byte) bool {
	t := p.moment.scan(text, &p.Notation)
	return t != 0 && p.allowed.all(t) && p.appendMoment(v, t)
}

func (p *Parser) quickFloat(v *vector.Vector, text []byte) bool {
	n := &p.numerals[point]
	n.scan(text, point)
	return n.valid && !n.grouped() && !n.couldBeCode() && n.wholeDigits <= doubleDigits && p.exact(v, text) == vector.Fits
}

func (p *Parser) quickBool(v *vector.Vector, text []byte) bool {
	t := boolean(text)
	return t != 0 && p.allowed.all(t) && appendBool(v, t)
}

// ErrMisfit reports a value that its column has to observe before it can be read.
var ErrMisfit = errors.New("a value does not fit the inferred type")

// Append adds to v the values at one index of a block's records. After an error v is partly filled.
// Under a declared type, what does not parse is marked as a stray.
func (p *Parser) Append(v *vector.Vector, b *Block, index int) error {
	for i, width := index, len(b.Names); i < len(b.Cells); i += width {
		cell := b.Cells[i]
		text := b.Text(cell)
		if p.declared {
			cell.Form = declaredForm(cell.Form)
		}
		switch {
		case p.t.Kind == types.JSON:
			p.appendJSON(v, text, cell.Form)
		case p.verbatim && (cell.Form != Nested || p.takesNested):
			p.appendText(v, text, cell.Form)
		case cell.Form == Null && (p.omitsNulls() || p.quickForms[Bare]):
			v.AppendNull()
		case len(text) > 0 && p.quickForms[cell.Form] && p.quick(v, text):
		case !p.declared:
			if !p.appendInferred(v, text, cell.Form) {
				return ErrMisfit
			}
		case p.appendDeclared(v, text, cell.Form):
		case p.complete:
			return p.ambiguity(b.File, b.Lines[i/width], b.Names[index], text)
		default:
			return ErrMisfit
		}
	}
	return nil
}

func (p *Parser) ambiguity(file string, line int, column string, text []byte) error {
	err := fault.Fail("%s, line %d, column %q: %q can be read in two ways, and the other values do not settle which", file, line, column, text)
	if p.t.IsTemporal() {
		return err.Fix("Say which comes first with --date-format DD/MM/YYYY or --date-format MM/DD/YYYY (date_format).")
	}
	return err.Fix("Name the decimal mark with --decimal-mark . or --decimal-mark , (decimal_mark).")
}

func (p *Parser) appendText(v *vector.Vector, text []byte, form Form) {
	if p.nullness(text, form) == null {
		v.AppendNull()
		return
	}
	v.Data = append(v.Data, text...)
	v.EndValue()
}

func (p *Parser) appendJSON(v *vector.Vector, text []byte, form Form) {
	switch {
	case p.t.Whole:
		v.AppendBytes(text)
	case form == Number || form == Boolean || form == Nested || p.nullness(text, form) == null:
		p.appendText(v, text, form)
	default:
		v.Data, _ = jsontext.AppendQuote(v.Data, text) // a cell is valid UTF-8
		v.EndValue()
	}
}

func (p *Parser) appendInferred(v *vector.Vector, text []byte, form Form) bool {
	if form == Nested {
		return false
	}
	value := p.profile(text, form)
	if p.t.Kind == types.Text {
		p.verbatim = (p.seen | value.traits).textForGood()
		p.appendText(v, text, form)
		return p.verbatim || p.allowed.all(value.traits)
	}
	switch {
	case !p.allowed.all(value.traits):
		return false
	case !value.has(classes):
		v.AppendNull()
		return true
	case p.t.Kind == types.Decimal:
		// Trailing zeros would parse, but they count towards the scale.
		size := value.digits[max(p.seen.decimalMark(&p.Notation), point)]
		if size.scale > p.t.Scale || size.whole > p.t.Precision-p.t.Scale {
			return false
		}
	}
	return p.appendValue(v, trim(text), value.traits)
}

// appendDeclared reports false where the column's clues to its spelling do not settle the value.
func (p *Parser) appendDeclared(v *vector.Vector, text []byte, form Form) bool {
	value := p.profile(text, form).traits
	if !value.has(classes) {
		v.AppendNull()
		return true
	}
	if p.ambiguous(value) || !p.complete && (p.contradicts(value, onlyWithMark) || p.contradicts(value, onlyInOrder)) {
		return false
	}
	if !p.appendValue(v, trim(text), value) {
		// A cast tries a stray's text once more, and would take 1.500 for one and a half.
		if p.numeric() && p.markOf(value) == comma && value.has(groupsWithMark<<comma) {
			text = p.numerals[comma].appendCanonical(nil)
		}
		v.AppendMark(string(text))
	}
	return true
}

// ambiguous reports whether a value needs a clue to its spelling that the column has not given.
func (p *Parser) ambiguous(value traits) bool {
	if !p.numeric() {
		return p.t.IsTemporal() && value.has(orderMatters) && p.seen.only(onlyInOrder) == undecided
	}
	mark := p.markOf(value)
	if mark == undecided {
		return value.has(markMatters | both(groupsWithMark))
	}
	return value.has(groupsWithMark<<mark) && !(p.seen|value).groupsAreThousands(mark, &p.Notation)
}

// contradicts reports whether a value undoes the clue by which others have been read.
func (p *Parser) contradicts(value, pair traits) bool {
	return p.seen.only(pair) != undecided && (p.seen | value).all(both(pair))
}

func (p *Parser) numeric() bool {
	return p.t.Kind == types.Int || p.t.Kind == types.Decimal || p.t.Kind == types.Float
}

func (p *Parser) markOf(value traits) choice {
	if mark := value.only(onlyWithMark); mark != undecided {
		return mark
	}
	return p.seen.decimalMark(&p.Notation)
}

// appendValue adds the value that the classifier has just profiled, if the type holds it exactly.
func (p *Parser) appendValue(v *vector.Vector, text []byte, value traits) bool {
	switch {
	case p.t.Kind == types.Bool && value.has(isBool):
		return appendBool(v, value)
	case p.t.IsTemporal() && value.has(isDate|isTime):
		return p.appendMoment(v, value)
	case p.t.Kind == types.Date && len(text) == len("20060102") && countDigits(text) == len(text):
		p.canonical = append(p.canonical[:0], text[0], text[1], text[2], text[3], '-', text[4], text[5], '-', text[6], text[7])
		text = p.canonical
	case value.has(finite):
		if n := &p.numerals[max(p.markOf(value), point)]; n.valid {
			p.canonical = n.appendCanonical(p.canonical[:0])
			text = p.canonical
		}
	}
	return p.exact(v, text) == vector.Fits
}

func appendBool(v *vector.Vector, value traits) bool {
	if value.has(sawTrue) {
		v.AppendInt(1)
	} else {
		v.AppendInt(0)
	}
	return true
}

func (p *Parser) appendMoment(v *vector.Vector, value traits) bool {
	order := p.seen.only(onlyInOrder)
	// A zone is never dropped or assumed; only a UTC column holds a wall clock as it is.
	zoneFits := p.t.Zone == types.UTC || value.has(zoned) == (p.t.Zone != types.WallClock)
	if !zoneFits || value.has(isTime) != (p.t.Kind == types.Time) || value.has(orderMatters) && order == undecided {
		return false
	}
	return p.clock.Append(v, p.moment.at(max(order, dayFirst)), int16(p.moment.minutes)) == vector.Fits
}
