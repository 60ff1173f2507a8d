package mysql

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
)

// declaration is a column type with its attributes taken apart. Its name is never an alias.
type declaration struct {
	types.Declaration
	unsigned, zerofill bool
	// charset is utf8mb4 unless another is stated; collation is empty unless it is.
	charset, collation string
}

var (
	// MariaDB notes old storage formats and compression in comments.
	commentPattern   = regexp.MustCompile(`/\*.*?\*/`)
	attributePattern = regexp.MustCompile(` (?:(signed|unsigned|zerofill|binary)|(character set|charset|collate) (\w+))\b`)
)

var aliases = map[string]string{
	"bool": "tinyint(1)", "boolean": "tinyint(1)", "serial": "bigint unsigned",
	"int1": "tinyint", "int2": "smallint", "int3": "mediumint", "middleint": "mediumint",
	"int4": "int", "integer": "int", "int8": "bigint",
	"dec": "decimal", "numeric": "decimal", "fixed": "decimal",
	"float4": "float", "float8": "double", "real": "double", "double precision": "double",
	"character": "char", "character varying": "varchar", "char varying": "varchar",
	"nchar": "char charset utf8mb3", "national char": "char charset utf8mb3", "national character": "char charset utf8mb3",
	"nvarchar": "varchar charset utf8mb3", "national varchar": "varchar charset utf8mb3",
	"nchar varying": "varchar charset utf8mb3", "national character varying": "varchar charset utf8mb3",
	"long": "mediumtext", "long varchar": "mediumtext", "long varbinary": "mediumblob",
	"geomcollection": "geometrycollection",
}

// asBytes is what each text type becomes in the character set binary.
var asBytes = map[string]string{
	"char": "binary", "varchar": "varbinary",
	"tinytext": "tinyblob", "text": "blob", "mediumtext": "mediumblob", "longtext": "longblob",
}

func parseDeclaration(text string) (declaration, error) {
	plain, err := types.ParseDeclaration(text)
	if err != nil {
		return declaration{}, err
	}
	d := declaration{Declaration: plain}
	words := commentPattern.ReplaceAllString(d.Name, "")
	d.Name = strings.Join(strings.Fields(attributePattern.ReplaceAllString(words, "")), " ")
	if meaning, ok := aliases[d.Name]; ok {
		args := d.Args
		if d, err = parseDeclaration(meaning); len(args) > 0 {
			d.Args = args
		}
	}
	var statedCharset string
	comparesBytes := false
	for _, match := range attributePattern.FindAllStringSubmatch(words, -1) {
		switch match[1] + match[2] {
		case "zerofill":
			d.zerofill, d.unsigned = true, true
		case "unsigned":
			d.unsigned = true
		case "binary":
			comparesBytes = true
		case "collate":
			d.collation = modernName(match[3])
		case "character set", "charset":
			statedCharset = modernName(match[3])
		}
	}
	d.charset = cmp.Or(statedCharset, charsetOfCollation(d.collation), d.charset, utf8mb4)
	if _, ok := charsets[d.charset]; !ok {
		return d, fmt.Errorf("unknown character set %q%s", d.charset, suggest.Hint(d.charset, slices.Sorted(maps.Keys(charsets))))
	}
	if d.collation != "" && charsetOfCollation(d.collation) != d.charset {
		return d, fmt.Errorf("%s is not a collation of the character set %s", d.collation, d.charset)
	}
	if comparesBytes && d.collation == "" {
		d.collation = d.charset + "_bin"
	}
	if name, ok := asBytes[d.Name]; ok && d.charset == binaryCharset {
		d.Name = name
	}
	return d, err
}

// declarationOf takes apart a type that this package has parsed.
func declarationOf(t types.Type) declaration {
	d, _ := parseDeclaration(t.Native)
	return d
}

func (d declaration) sign() string {
	switch {
	case d.zerofill:
		return " unsigned zerofill"
	case d.unsigned:
		return " unsigned"
	}
	return ""
}

func (d declaration) encoding() string {
	var clause string
	if d.charset != utf8mb4 {
		clause = " CHARACTER SET " + d.charset
	}
	if d.collation != "" {
		clause += " COLLATE " + d.collation
	}
	return clause
}

func sized(name string, size int64) string { return fmt.Sprintf("%s(%d)", name, size) }

var labelEscapes = strings.NewReplacer(`''`, `'`, `\'`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a")

// labels returns the members of an enum or set.
func (d declaration) labels() ([]string, error) {
	labels := make([]string, len(d.Args))
	for i, arg := range d.Args {
		if len(arg) < 2 || arg[0] != '\'' || arg[len(arg)-1] != '\'' {
			return nil, fmt.Errorf("%s takes labels in single quotes, such as %s('a','b')", d.Name, d.Name)
		}
		// The server drops a label's trailing spaces.
		labels[i] = strings.TrimRight(labelEscapes.Replace(arg[1:len(arg)-1]), " ")
	}
	return labels, nil
}
