package postgres

import (
	"strings"

	"github.com/intact-el/intact/internal/sqlgen"
)

var syntax = sqlgen.Syntax{Name: sqlgen.Standard.Name, Text: quoteText}

// quoteText gives a literal that means the same whatever standard_conforming_strings says.
func quoteText(text string) string {
	if !strings.Contains(text, `\`) {
		return sqlgen.Standard.Text(text)
	}
	return "E" + sqlgen.Standard.Text(strings.ReplaceAll(text, `\`, `\\`))
}
