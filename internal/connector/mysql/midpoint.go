package mysql

import (
	"bytes"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// midpoints guesses values about halfway between two of a column's, the likeliest
// first. Only the server knows a collation's order, so it has to try them.
func midpoints(c column, first, last []byte) (guesses [][]byte) {
	switch c.Type.Kind {
	case types.Int, types.Decimal:
		guesses = append(guesses, numberBetween(first, last, c.Type.Scale))
	case types.Date:
		guesses = append(guesses, momentBetween(first, last, time.DateOnly))
	case types.Timestamp:
		guesses = append(guesses, momentBetween(first, last, time.DateTime))
	case types.UUID:
		guesses = append(guesses, uuidBetween(first, last))
	case types.Text, types.Bytes:
		guesses = stringsBetween(first, last, c)
	}
	return slices.DeleteFunc(append(guesses, last), func(guess []byte) bool { return len(guess) == 0 })
}

// wholeNumber reads a number without its point.
func wholeNumber(text []byte) *big.Int {
	n, ok := new(big.Int).SetString(strings.Replace(string(text), ".", "", 1), 10)
	if !ok {
		return new(big.Int)
	}
	return n
}

func numberBetween(first, last []byte, scale int) []byte {
	middle := wholeNumber(first)
	middle.Rsh(middle.Add(middle, wholeNumber(last)).Add(middle, big.NewInt(1)), 1)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return []byte(new(big.Rat).SetFrac(middle, unit).FloatString(scale))
}

func momentBetween(first, last []byte, layout string) []byte {
	from, _ := time.Parse(layout, string(first)) // a zero date counts as the year 1
	to, _ := time.Parse(layout, string(last))
	return time.Unix((from.Unix()+to.Unix()+1)/2, 0).UTC().AppendFormat(nil, layout)
}

// uuidBetween follows MariaDB, which sorts a UUID of the versions 1 to 5 by its last group first.
func uuidBetween(first, last []byte) []byte {
	from, to := strings.Split(string(first), "-"), strings.Split(string(last), "-")
	order := []int{0, 1, 2, 3, 4}
	if len(from) != len(order) || len(to) != len(order) {
		return nil
	}
	if from[2] < "6" {
		slices.Reverse(order)
	}
	for _, group := range order {
		if from[group] != to[group] {
			low, _ := strconv.ParseUint(from[group], 16, 64)
			high, _ := strconv.ParseUint(to[group], 16, 64)
			from[group] = fmt.Sprintf("%0*x", len(from[group]), (low+high+1)/2)
			break
		}
	}
	return []byte(strings.Join(from, "-"))
}

// alphanumerics are in an order that nearly every collation shares.
const alphanumerics = "0123456789abcdefghijklmnopqrstuvwxyz"

// stringsBetween keeps the common start of two strings, and varies the character after it.
func stringsBetween(first, last []byte, c column) (guesses [][]byte) {
	isUnicode := isUTF8(charsetOfCollation(c.collation))
	next := func(text []byte) (rune, int) {
		if isUnicode || len(text) == 0 {
			return utf8.DecodeRune(text)
		}
		return rune(text[0]), 1
	}
	fold := func(r rune) rune {
		if 'A' <= r && r <= 'Z' && strings.HasSuffix(c.collation, "_ci") {
			return r + 'a' - 'A'
		}
		return r
	}
	for common := 0; common < len(last); {
		low, lowSize := next(first)
		high, highSize := next(last[common:])
		if low, high = fold(low), fold(high); lowSize == 0 {
			low = 0
		} else if low == high {
			first, common = first[lowSize:], common+highSize
			continue
		}
		characters := []rune{(low + high + 1) / 2}
		if i, j := strings.IndexRune(alphanumerics, low), strings.IndexRune(alphanumerics, high); i >= 0 && j >= 0 {
			characters = slices.Insert(characters, 0, rune(alphanumerics[(i+j+1)/2]))
		}
		for _, r := range slices.Compact(characters) {
			if start := bytes.Clone(last[:common]); isUnicode {
				guesses = append(guesses, utf8.AppendRune(start, r))
			} else {
				guesses = append(guesses, append(start, byte(r)))
			}
		}
		// The collation may take these two characters as one, and then some longer start of last will do.
		for end, length := common, 1; end < len(last); length++ {
			_, size := next(last[end:])
			if end += size; bits.OnesCount(uint(length)) == 1 {
				guesses = append(guesses, last[:end])
			}
		}
		break
	}
	return guesses
}
