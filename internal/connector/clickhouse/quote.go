package clickhouse

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/sqlgen"
)

var syntax = sqlgen.Syntax{Name: quoting("`"), Text: quoting("'")}

// quoting escapes as the server does, so that an enum's spelling equals the one in its catalog.
func quoting(quote string) func(string) string {
	escape := strings.NewReplacer(quote, `\`+quote, `\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`)
	return func(text string) string { return quote + escape.Replace(text) + quote }
}

var escapes = map[byte]byte{
	'a': '\a', 'b': '\b', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '0': 0,
	'\\': '\\', '\'': '\'', '"': '"', '`': '`', '/': '/', '=': '=',
}

// cutQuoted reads the literal or name that text starts with, in one of the given quotes.
func cutQuoted(text, quotes string) (value, rest string, err error) {
	if text == "" || strings.IndexByte(quotes, text[0]) < 0 {
		return "", "", fmt.Errorf("%q should start with the quote %c", text, quotes[0])
	}
	var out []byte
	for i := 1; i < len(text); i++ {
		c, last := text[i], i == len(text)-1
		switch {
		case c == text[0] && (last || text[i+1] != c):
			return string(out), strings.TrimSpace(text[i+1:]), nil
		case c == text[0]:
			i++
		case c == '\\' && !last:
			if plain, ok := escapes[text[i+1]]; ok {
				c = plain
				i++
			} else if text[i+1] == 'x' && i+3 < len(text) {
				code, err := strconv.ParseUint(text[i+2:i+4], 16, 8)
				if err != nil {
					return "", "", fmt.Errorf(`in %s, \x needs two hexadecimal digits`, text)
				}
				c = byte(code)
				i += 3
			}
		}
		out = append(out, c)
	}
	return "", "", fmt.Errorf("%s lacks its closing quote", text)
}

// textList returns literals, separated by commas.
func textList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = syntax.Text(text)
	}
	return strings.Join(quoted, ", ")
}
