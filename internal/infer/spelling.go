package infer

// Spelling is what a column's values have shown of how they are written. It is stored, so its bits never change.
type Spelling uint8

// clues has the trait of each bit.
var clues = [...]traits{onlyWithMark << point, onlyWithMark << comma, onlyInOrder << dayFirst, onlyInOrder << monthFirst}

// Spelling returns what the column has observed and recalled.
func (c *Column) Spelling() (s Spelling) {
	for bit, clue := range clues {
		if c.profile.has(clue) {
			s |= 1 << bit
		}
	}
	return s
}

// Recall has values read as if earlier ones, with that spelling, stood among them. An option overrules it.
func (c *Column) Recall(s Spelling) {
	for bit, clue := range clues {
		stated := clue.has(both(onlyWithMark)) && c.notation.markStated || clue.has(both(onlyInOrder)) && c.notation.order != undecided
		if s&(1<<bit) != 0 && !stated {
			c.profile.traits |= clue
		}
	}
}
