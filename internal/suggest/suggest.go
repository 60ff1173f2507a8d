// Package suggest finds the valid name that a user most likely meant.
package suggest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/intact-el/intact/internal/types"
)

// longestCompared keeps the quadratic distance cheap on absurd input.
const longestCompared = 128

// Nearest returns the valid name closest to name, or "" if there are none.
func Nearest(name string, valid []string) string {
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	// A word of a longer name, such as merge, is further from it than from most others.
	if at := slices.IndexFunc(valid, func(candidate string) bool { return len(name) > 3 && strings.HasSuffix(candidate, "_"+name) }); at >= 0 {
		return valid[at]
	}
	nearest, least := "", math.MaxInt
	for _, candidate := range valid {
		if distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Hint returns `; did you mean "x"?`, ready to end a message, or "" if there are no valid names.
func Hint(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", Nearest(name, valid))
}

// ForType adds the nearest type name to an error about an unknown one.
func ForType(err error) error {
	if unknown, ok := errors.AsType[*types.UnknownError](err); ok {
		return fmt.Errorf("%w%s", err, Hint(typeMeant(unknown), unknown.Known))
	}
	return err
}

// typeMeant finds the type in a name such as "int identity", where no whole name is a slip away.
func typeMeant(unknown *types.UnknownError) string {
	const slip = 3
	name := unknown.Name[:min(len(unknown.Name), longestCompared)]
	if levenshtein.ComputeDistance(name, Nearest(name, unknown.Known)) <= slip {
		return name
	}
	for word := range strings.FieldsSeq(name) {
		if slices.Contains(unknown.Known, word) {
			return word
		}
	}
	return name
}
