package transform

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// noLonger returns the type of a text with no more characters than another. No unit counts fewer than characters do.
func noLonger(than *expr) types.Type { return types.NewText(than.Length) }

// bindCase leaves bytes that are not UTF-8 as they are.
func bindCase(change func(rune) rune) bindFunc {
	var ascii [utf8.RuneSelf]byte
	for c := range ascii {
		ascii[c] = byte(change(rune(c)))
	}
	return func(b *binder, args []*expr) (*expr, error) {
		return b.strict(noLonger(args[0]), args, func(out *value, in []*value) error {
			changed := out.text
			for text, size := in[0].text, 0; len(text) > 0; text = text[size:] {
				var r rune
				if size = 1; text[0] < utf8.RuneSelf {
					changed = append(changed, ascii[text[0]])
				} else if r, size = utf8.DecodeRune(text); size == 1 {
					changed = append(changed, text[0])
				} else {
					changed = utf8.AppendRune(changed, change(r))
				}
			}
			out.text = changed
			return nil
		}), nil
	}
}

func bindTrim(b *binder, args []*expr) (*expr, error) {
	return b.strict(noLonger(args[0]).Without(types.TrailingSpace), args, func(out *value, in []*value) error {
		out.text = append(out.text, bytes.TrimSpace(in[0].text)...)
		return nil
	}), nil
}

func bindLength(b *binder, args []*expr) (*expr, error) {
	return b.strict(types.NewInt(64), args, func(out *value, in []*value) error {
		out.number.SetInt64(int64(utf8.RuneCount(in[0].text)))
		return nil
	}), nil
}

// after returns a text without its first characters.
func after(text []byte, characters int) []byte {
	for ; characters > 0 && len(text) > 0; characters-- {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text
}

// counting notes that a call fails on a count that is out of range, unless all are positive literals.
func (b *binder) counting(counts []*expr) {
	for _, c := range counts {
		b.fallible = b.fallible || c.constant == nil || c.constant.number.Sign() <= 0 || c.constant.number.Num().BitLen() > 31
	}
}

func bindSubstr(b *binder, args []*expr) (*expr, error) {
	b.counting(args[1:])
	return b.strict(noLonger(args[0]), args, func(out *value, in []*value) error {
		first, err := whole(&in[1].number)
		if err != nil || first == 0 {
			return errors.New("characters count from 1, or back from -1")
		}
		if first < 0 {
			first += utf8.RuneCount(in[0].text) + 1
		}
		text := after(in[0].text, first-1)
		if len(in) > 2 {
			n, err := whole(&in[2].number)
			if err != nil || n < 0 {
				return errors.New("its count is negative or too large")
			}
			text = text[:len(text)-len(after(text, n))]
		}
		out.text = append(out.text, text...)
		return nil
	}), nil
}

func bindReplace(b *binder, args []*expr) (*expr, error) {
	return b.strict(types.NewText(0), args, func(out *value, in []*value) error {
		rest, old := in[0].text, in[1].text
		for at := bytes.Index(rest, old); at >= 0 && len(old) > 0; at = bytes.Index(rest, old) {
			if out.text, rest = append(append(out.text, rest[:at]...), in[2].text...), rest[at+len(old):]; len(out.text) > maxText {
				return errTooLong
			}
		}
		out.text = append(out.text, rest...)
		return nil
	}), nil
}

func bindSplitPart(b *binder, args []*expr) (*expr, error) {
	b.counting(args[2:])
	return b.strict(noLonger(args[0]).OrNull(true), args, func(out *value, in []*value) error {
		n, err := whole(&in[2].number)
		if err != nil || n < 1 {
			return errors.New("parts count from 1")
		}
		for part := range bytes.SplitSeq(in[0].text, in[1].text) {
			if n--; n == 0 {
				out.text = append(out.text, part...)
				return nil
			}
		}
		out.null = true
		return nil
	}), nil
}

func bindConcat(b *binder, args []*expr) (_ *expr, err error) {
	for i, arg := range args {
		if args[i], err = b.spelled(arg); err != nil {
			return nil, err
		}
	}
	return b.strict(types.NewText(0), args, func(out *value, in []*value) error {
		for _, part := range in {
			if out.text = append(out.text, part.text...); len(out.text) > maxText {
				return errTooLong
			}
		}
		return nil
	}), nil
}

func bindSearch(has func(text, part string) bool) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		return b.strict(types.NewBool(), args, func(out *value, in []*value) error {
			out.truth = has(vector.String(in[0].text), vector.String(in[1].text))
			return nil
		}), nil
	}
}

func withPattern(bind func(*binder, []*expr, *regexp.Regexp) *expr) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		pattern, err := regexp.Compile(string(args[1].constant.text))
		if invalid, ok := errors.AsType[*syntax.Error](err); ok {
			return nil, fmt.Errorf("its pattern is not valid: %s", invalid.Code)
		}
		return bind(b, args, pattern), err
	}
}

func bindRegexMatch(b *binder, args []*expr, pattern *regexp.Regexp) *expr {
	return b.strict(types.NewBool(), args, func(out *value, in []*value) error {
		out.truth = pattern.Match(in[0].text)
		return nil
	})
}

func bindRegexExtract(b *binder, args []*expr, pattern *regexp.Regexp) *expr {
	group := 2 * min(pattern.NumSubexp(), 1)
	return b.strict(noLonger(args[0]).OrNull(true), args, func(out *value, in []*value) error {
		match := pattern.FindSubmatchIndex(in[0].text)
		if out.null = match == nil || match[group] < 0; !out.null {
			out.text = append(out.text, in[0].text[match[group]:match[group+1]]...)
		}
		return nil
	})
}

func bindRegexReplace(b *binder, args []*expr, pattern *regexp.Regexp) *expr {
	return b.strict(types.NewText(0), args, func(out *value, in []*value) error {
		text, done := in[0].text, 0
		for _, match := range pattern.FindAllSubmatchIndex(text, -1) {
			if out.text, done = pattern.Expand(append(out.text, text[done:match[0]]...), in[2].text, text, match), match[1]; len(out.text) > maxText {
				return errTooLong
			}
		}
		out.text = append(out.text, text[done:]...)
		return nil
	})
}
