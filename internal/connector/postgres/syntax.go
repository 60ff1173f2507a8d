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

// block returns procedural code as a statement, between quotes that it does not hold.
func block(code string) string {
	quote := "$$"
	for strings.Contains(code, quote) {
		quote = "$_" + quote[1:]
	}
	return "DO " + quote + " " + code + " " + quote
}

// unlessExists runs a CREATE where lookup, such as to_regtype, finds no name. Unlike IF NOT EXISTS
// it needs no privilege for what is there, and it bears with a run that creates the same at once.
func unlessExists(lookup, name, create string) string {
	return block("BEGIN\n  IF " + lookup + "(" + quoteText(name) + ") IS NULL THEN\n    " + create +
		";\n  END IF;\nEXCEPTION WHEN unique_violation OR duplicate_object OR duplicate_schema OR duplicate_table THEN NULL;\nEND")
}

// objectName returns stem and suffix as a name that the server will not cut.
func objectName(stem, suffix string) string {
	return strings.ToValidUTF8(stem[:min(len(stem), maxNameBytes-len(suffix))], "") + suffix
}
