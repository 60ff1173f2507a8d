package vector

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"net/netip"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// check runs a guard on Text, Bytes and JSON values.
type check struct {
	to     types.Type
	guard  types.Guard
	labels map[string]bool
	json   jsonCheck
	// page is nil unless the text is limited to a code page.
	page func(rune) bool
}

func newCheck(to types.Type, guard types.Guard) *check {
	c := &check{to: to, guard: guard, page: inCodePage(to)}
	c.guard.Null = false
	switch to.Kind {
	case types.Text:
		c.guard.Special &= types.NUL | types.InvalidUTF8 | types.TrailingSpace
	case types.JSON:
		c.guard.Special &= types.NUL | types.InvalidUTF8 | types.WideNumber | types.RepeatedKey | types.JSONNull
		if guard.Syntax {
			c.guard.Special = ^to.Writable() & (types.NUL | types.WideNumber | types.RepeatedKey | types.JSONNull)
		}
	default:
		c.guard.Special = 0
	}
	if guard.Labels {
		c.labels = make(map[string]bool, len(to.Labels))
		for _, label := range to.Labels {
			c.labels[label] = true
		}
	}
	return c
}

// clears reports whether one pass over a whole column shows that no value needs a look of its own.
func (c *check) clears(data []byte) bool {
	rest := c.guard
	rest.Special &^= types.NUL
	switch {
	case rest.Any():
		return false
	case !c.guard.Special.Has(types.NUL):
		return true
	case c.to.Kind == types.JSON:
		return !bytes.Contains(data, escapedNUL)
	}
	return bytes.IndexByte(data, 0) < 0
}

func (c *check) value(text []byte) Misfit {
	guard := &c.guard
	switch {
	case guard.Special.Has(types.InvalidUTF8) && !utf8.Valid(text):
		return Misfit(types.InvalidUTF8)
	case c.to.Kind == types.JSON:
		return c.json.value(text, guard)
	case guard.Special.Has(types.NUL) && bytes.IndexByte(text, 0) >= 0:
		return Misfit(types.NUL)
	case guard.Special.Has(types.TrailingSpace) && len(text) > 0 && text[len(text)-1] == ' ':
		return Misfit(types.TrailingSpace)
	case guard.Length && !c.lengthFits(text):
		return badLength
	case guard.Repertoire && !inRepertoire(text, c.to.Repertoire, c.page):
		return foreignCharacter
	case guard.Labels && !c.labels[string(text)]:
		return unknownLabel
	case guard.Syntax && c.to.IP != 0 && !isAddress(text, c.to.IP), guard.Syntax && c.to.XML && !wellFormedXML(text):
		return badSyntax
	}
	return Fits
}

func (c *check) lengthFits(text []byte) bool {
	length := int64(len(text))
	if !c.to.Fixed && length <= c.to.Length { // no unit counts more than bytes do
		return true
	}
	switch c.to.Unit {
	case types.Characters:
		length = int64(utf8.RuneCount(text))
	case types.UTF16Units:
		length = 0
		for _, r := range String(text) {
			length += int64(utf16.RuneLen(r))
		}
	}
	return length == c.to.Length || !c.to.Fixed && length < c.to.Length
}

func inRepertoire(text []byte, repertoire types.Repertoire, page func(rune) bool) bool {
	for _, r := range String(text) {
		if r < utf8.RuneSelf {
			continue
		}
		if repertoire == types.ASCII || r > 0xFFFF || page != nil && !page(r) {
			return false
		}
	}
	return true
}

// isAddress accepts only the spelling that an address is read back in.
func isAddress(text []byte, version int) bool {
	var spelled [len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")]byte
	address, err := netip.ParseAddr(String(text))
	return err == nil && address.Is4() == (version == 4) && address.Zone() == "" && bytes.Equal(address.AppendTo(spelled[:0]), text)
}

func wellFormedXML(text []byte) bool {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The text is already UTF-8, whatever its declaration says.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for {
		if _, err := decoder.Token(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
