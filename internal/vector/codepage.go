package vector

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/intact-el/intact/internal/types"
)

var codePages = map[int]encoding.Encoding{
	437: charmap.CodePage437, 850: charmap.CodePage850, 874: charmap.Windows874,
	932: japanese.ShiftJIS, 936: simplifiedchinese.GBK, 949: korean.EUCKR, 950: traditionalchinese.Big5,
	1250: charmap.Windows1250, 1251: charmap.Windows1251, 1252: charmap.Windows1252, 1253: charmap.Windows1253, 1254: charmap.Windows1254,
	1255: charmap.Windows1255, 1256: charmap.Windows1256, 1257: charmap.Windows1257, 1258: charmap.Windows1258,
}

// CodePage returns the encoding that a type's text is limited to, or nil.
func CodePage(t types.Type) encoding.Encoding {
	if t.Repertoire == types.Windows1252 {
		return charmap.Windows1252
	}
	return codePages[t.CodePage]
}

func inCodePage(t types.Type) func(rune) bool {
	switch page := CodePage(t).(type) {
	case nil:
		return nil
	case *charmap.Charmap:
		return func(r rune) bool {
			_, ok := page.EncodeRune(r)
			return ok
		}
	default:
		encoder := page.NewEncoder()
		var in, out [4]byte
		return func(r rune) bool {
			_, _, err := encoder.Transform(out[:], in[:copy(in[:], string(r))], true)
			return err == nil
		}
	}
}
