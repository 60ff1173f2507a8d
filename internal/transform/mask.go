package transform

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// bindHash hashes a value's canonical text, with a key if there is one.
func bindHash(b *binder, args []*expr) (*expr, error) {
	text, err := b.spelled(args[0])
	if err != nil {
		return nil, err
	}
	hash, sum := sha256.New(), make([]byte, 0, sha256.Size)
	if len(args) > 1 {
		hash = hmac.New(sha256.New, args[1].constant.text)
	}
	return b.strict(types.NewASCII(2*sha256.Size), []*expr{text}, func(out *value, in []*value) error {
		hash.Reset()
		hash.Write(in[0].text)
		out.text = hex.AppendEncode(out.text, hash.Sum(sum))
		return nil
	}), nil
}

// redacted has one length, so that it does not tell a value's.
const redacted = "****"

// bindRedact keeps a value's last characters, but never more than half of it.
func bindRedact(b *binder, args []*expr) (*expr, error) {
	text, err := b.spelled(args[0])
	if err != nil {
		return nil, err
	}
	kept := 0
	if len(args) > 1 {
		kept = int(args[1].constant.number.Num().Int64())
	}
	return b.strict(types.NewText(int64(len(redacted)+kept)), []*expr{text}, func(out *value, in []*value) error {
		out.text = append(out.text, redacted...)
		if length := utf8.RuneCount(in[0].text); length >= 2*kept {
			out.text = append(out.text, after(in[0].text, length-kept)...)
		}
		return nil
	}), nil
}
