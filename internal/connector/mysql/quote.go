package mysql

import (
	"strings"

	"github.com/intact-el/intact/internal/sqlgen"
)

// syntax holds under the sql_mode that every session sets.
var syntax = sqlgen.Syntax{Name: sqlgen.Doubling("`"), Text: quoteText}

var textEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

func quoteText(text string) string { return "'" + textEscapes.Replace(text) + "'" }
