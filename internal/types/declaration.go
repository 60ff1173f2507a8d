package types

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxDeclarationDepth bounds the nesting of parentheses in a type.
const MaxDeclarationDepth = 64

// Declaration is a type as SQL spells it. "TIMESTAMP(3) WITH TIME ZONE" has
// the name "timestamp with time zone" and the one argument "3".
type Declaration struct {
	// Name is the words outside parentheses, in lower case, one space apart.
	Name string
	// Args are the trimmed arguments as written; nested types and quotes stay whole.
	Args []string
}

// ParseDeclaration splits a type into its name and arguments.
func ParseDeclaration(text string) (Declaration, error) {
	var (
		d            Declaration
		name         strings.Builder
		depth, start int
		quote        byte
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth > 0 && (c == '\'' || c == '"' || c == '`'):
			quote = c
		case c == '(':
			if depth++; depth == 1 {
				start = i + 1
				name.WriteByte(' ')
			} else if depth > MaxDeclarationDepth {
				return d, fmt.Errorf("the type is nested more than %d deep", MaxDeclarationDepth)
			}
		case depth == 0 && c == ')':
			return d, fmt.Errorf("%q closes a parenthesis that it never opened", text)
		case depth == 0:
			name.WriteByte(c)
		case c == ')' || c == ',':
			if depth == 1 {
				if arg := strings.TrimSpace(text[start:i]); arg != "" || c == ',' || len(d.Args) > 0 {
					d.Args = append(d.Args, arg)
				}
				start = i + 1
			}
			if c == ')' {
				depth--
			}
		}
	}
	if depth > 0 {
		return d, fmt.Errorf("%q lacks a closing parenthesis or quote", text)
	}
	d.Name = strings.ToLower(strings.Join(strings.Fields(name.String()), " "))
	return d, nil
}

// Size returns the only argument, a number from least to most, or fallback if there is none.
func (d Declaration) Size(fallback, least, most int) (int, error) {
	if len(d.Args) == 0 {
		return fallback, nil
	}
	size, err := strconv.Atoi(d.Args[0])
	if err != nil || len(d.Args) > 1 || size < least || size > most {
		return fallback, fmt.Errorf("%s takes one number from %d to %d, such as %s(%d)",
			d.Name, least, most, d.Name, min(max(size, least), most))
	}
	return size, nil
}

// PrecisionAndScale returns the arguments of a decimal, with fallback as the precision if there are none.
func (d Declaration) PrecisionAndScale(fallback, most int) (precision, scale int, err error) {
	if len(d.Args) == 0 {
		return fallback, 0, nil
	}
	precision, err = strconv.Atoi(d.Args[0])
	if err == nil && len(d.Args) > 1 {
		scale, err = strconv.Atoi(d.Args[1])
	}
	if err != nil || len(d.Args) > 2 {
		return 0, 0, fmt.Errorf("%s takes a precision and a scale, such as %s(18,4)", d.Name, d.Name)
	}
	if precision < 1 || precision > most || scale < 0 || scale > precision {
		nearest := min(max(precision, scale, 1), most)
		return 0, 0, fmt.Errorf("%s(%d,%d) is impossible: the precision counts all digits (1 to %d) and the scale "+
			"those after the point (0 to the precision); the nearest valid form is %s(%d,%d)",
			d.Name, precision, scale, most, d.Name, nearest, min(max(scale, 0), nearest))
	}
	return precision, scale, nil
}
