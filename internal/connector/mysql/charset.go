package mysql

import (
	"strings"

	"github.com/intact-el/intact/internal/types"
)

const (
	utf8mb4       = "utf8mb4"
	utf8mb3       = "utf8mb3"
	binaryCharset = "binary"
)

// charset is what a character set holds, and the most bytes that it takes for a character.
type charset struct {
	repertoire types.Repertoire
	maxBytes   int64
}

var charsets = func() map[string]charset {
	all := map[string]charset{}
	add := func(repertoire types.Repertoire, maxBytes int64, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = charset{repertoire, maxBytes}
		}
	}
	add(types.Unicode, 4, "utf8mb4 utf16 utf16le utf32 gb18030")
	add(types.BMP, 3, "utf8mb3 ujis eucjpms")
	add(types.BMP, 2, "ucs2 big5 cp932 euckr gb2312 gbk sjis")
	add(types.BMP, 1, "armscii8 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 dec8 geostd8 greek hebrew hp8 "+
		"keybcs2 koi8r koi8u latin2 latin5 latin7 macce macroman swe7 tis620")
	add(types.Windows1252, 1, "latin1")
	add(types.ASCII, 1, "ascii")
	add(types.Unicode, 1, binaryCharset)
	return all
}()

func isUTF8(charset string) bool { return charset == utf8mb4 || charset == utf8mb3 }

// modernName gives the character set utf8, or one of its collations, its unambiguous name.
func modernName(name string) string {
	if name == "utf8" || strings.HasPrefix(name, "utf8_") {
		return utf8mb3 + name[len("utf8"):]
	}
	return name
}

func charsetOfCollation(collation string) string {
	name, _, _ := strings.Cut(collation, "_")
	return name
}

// collations are those that a server has.
type collations struct {
	byID map[uint16]string
	// isDefault has every collation, and is true for the default one of each character set.
	isDefault map[string]bool
}

func (c *collations) has(collation string) bool {
	if c == nil {
		return true
	}
	_, ok := c.isDefault[collation]
	return ok
}

// clause spells a column's collation, and leaves out what a new table gives it anyway.
func (c *collations) clause(collation string) string {
	switch collation = modernName(collation); {
	case collation == "" || collation == binaryCharset:
		return ""
	case c.isDefault[collation]:
		return " CHARACTER SET " + charsetOfCollation(collation)
	}
	return " COLLATE " + collation
}

// comparesLoosely reports whether a collation takes some distinct values of t as equal.
func comparesLoosely(t types.Type, collation string) bool {
	if t.Kind != types.Text || t.Closed || collation == "" || collation == binaryCharset {
		return false
	}
	pads := !strings.Contains(collation, "_0900_") && !strings.Contains(collation, "_nopad_")
	return !strings.HasSuffix(collation, "_bin") || pads && t.Special.Has(types.TrailingSpace)
}
