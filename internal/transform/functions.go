package transform

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/intact-el/intact/internal/types"
)

// function is a function or an operator.
type function struct {
	// usage names the parameters. It is empty for an operator.
	usage  string
	params []*param
	// The last optional params may be left out; with variadic, the last may be repeated.
	optional int
	variadic bool
	// masks keeps the values of the columns in its arguments out of all that intact shows or stores.
	masks bool
	bind  bindFunc
}

type bindFunc func(b *binder, args []*expr) (*expr, error)

// param is what an argument may be.
type param struct {
	name, hint string
	accepts    func(*expr) bool
	// quotients is set where it may be unrounded.
	quotients bool
}

func ofKind(kinds ...types.Kind) func(*expr) bool {
	return func(e *expr) bool { return slices.Contains(kinds, e.Kind) }
}

var (
	anything  = &param{name: "any value", quotients: true, accepts: func(*expr) bool { return true }}
	aValue    = &param{name: "a value", accepts: func(e *expr) bool { return e.Kind != 0 }}
	anOperand = &param{name: "a value", hint: "; write IS NULL", quotients: true, accepts: aValue.accepts}
	aText     = &param{name: "text", hint: "; convert it with text()", accepts: ofKind(types.Text)}
	aJSON     = &param{name: "JSON or text", accepts: ofKind(types.JSON, types.Text)}
	aTruth    = &param{name: "a condition", accepts: ofKind(types.Bool)}
	aNumber   = &param{name: "a number", hint: "; convert it with cast()", quotients: true, accepts: ofKind(types.Int, types.Decimal, types.Float)}
	aCount    = &param{name: "an integer", accepts: ofKind(types.Int)}
	aDay      = &param{name: "a date or timestamp", accepts: ofKind(types.Date, types.Timestamp)}
	aSecret   = &param{name: "the name of a secret"}

	aQuotedText = &param{name: "text in single quotes", accepts: func(e *expr) bool { return e.Kind == types.Text && e.constant != nil }}
	aDigitCount = &param{name: "a literal from 0 to 76", accepts: func(e *expr) bool {
		return e.Kind == types.Int && e.constant != nil && e.constant.number.Num().IsUint64() && e.constant.number.Num().Uint64() <= types.MaxFixedPrecision
	}}
)

func takes(params ...*param) []*param { return params }

var builtins = sync.OnceValue(func() map[string]function {
	all := map[string]function{
		"and": {params: takes(aTruth, aTruth), bind: bindConnective(false)},
		"or":  {params: takes(aTruth, aTruth), bind: bindConnective(true)},
		"not": {params: takes(aTruth), bind: bindNot},
		"is":  {params: takes(anything), bind: bindIsNull},
		"in":  {params: takes(anOperand, anOperand), variadic: true, bind: bindIn},
		"||":  {params: takes(aValue, aValue), bind: bindConcat},

		"if":       {usage: "condition, then, else", params: takes(aTruth, anything, anything), bind: bindIf},
		"coalesce": {usage: "value, other, ...", params: takes(anything, anything), variadic: true, bind: bindCoalesce},
		"nullif":   {usage: "value, other", params: takes(aValue, aValue), bind: bindNullIf},
		"cast":     {usage: "value, 'type'", params: takes(aValue, aQuotedText), bind: bindCast},
		"text":     {usage: "value", params: takes(aValue), bind: func(b *binder, args []*expr) (*expr, error) { return b.spelled(args[0]) }},

		"round": {usage: "number[, digits]", params: takes(aNumber, aDigitCount), optional: 1, bind: bindRounding(true)},
		"trunc": {usage: "number[, digits]", params: takes(aNumber, aDigitCount), optional: 1, bind: bindRounding(false)},
		"abs":   {usage: "number", params: takes(aNumber), bind: bindAbs},

		"lower":       {usage: "text", params: takes(aText), bind: bindCase(unicode.ToLower)},
		"upper":       {usage: "text", params: takes(aText), bind: bindCase(unicode.ToUpper)},
		"trim":        {usage: "text", params: takes(aText), bind: bindTrim},
		"length":      {usage: "text", params: takes(aText), bind: bindLength},
		"substr":      {usage: "text, first[, count]", params: takes(aText, aCount, aCount), optional: 1, bind: bindSubstr},
		"replace":     {usage: "text, old, new", params: takes(aText, aText, aText), bind: bindReplace},
		"split_part":  {usage: "text, separator, n", params: takes(aText, aText, aCount), bind: bindSplitPart},
		"concat":      {usage: "value, ...", params: takes(aValue), variadic: true, bind: bindConcat},
		"contains":    {usage: "text, part", params: takes(aText, aText), bind: bindSearch(strings.Contains)},
		"starts_with": {usage: "text, part", params: takes(aText, aText), bind: bindSearch(strings.HasPrefix)},
		"ends_with":   {usage: "text, part", params: takes(aText, aText), bind: bindSearch(strings.HasSuffix)},

		"regex_match":   {usage: "text, 'pattern'", params: takes(aText, aQuotedText), bind: withPattern(bindRegexMatch)},
		"regex_extract": {usage: "text, 'pattern'", params: takes(aText, aQuotedText), bind: withPattern(bindRegexExtract)},
		"regex_replace": {usage: "text, 'pattern', new", params: takes(aText, aQuotedText, aText), bind: withPattern(bindRegexReplace)},

		"json_get":  {usage: "json, 'path'", params: takes(aJSON, aQuotedText), bind: bindJSON(types.NewJSON())},
		"json_text": {usage: "json, 'path'", params: takes(aJSON, aQuotedText), bind: bindJSON(types.NewText(0))},

		"parse_date":      {usage: "text, 'format'", params: takes(aText, aQuotedText), bind: bindParseTime(types.Date)},
		"parse_timestamp": {usage: "text, 'format'", params: takes(aText, aQuotedText), bind: bindParseTime(types.Timestamp)},
		"format_date":     {usage: "date, 'format'", params: takes(aDay, aQuotedText), bind: bindFormatTime},
		"date":            {usage: "timestamp", params: takes(aDay), bind: bindDate},
		"in_zone":         {usage: "instant, 'zone'", params: takes(aDay, aQuotedText), bind: bindInZone},
		"add_days":        {usage: "date, days", params: takes(aDay, aCount), bind: bindAddDays},
		"year":            {usage: "date", params: takes(aDay), bind: bindField(time.Time.Year)},
		"month":           {usage: "date", params: takes(aDay), bind: bindField(func(t time.Time) int { return int(t.Month()) })},
		"day":             {usage: "date", params: takes(aDay), bind: bindField(time.Time.Day)},

		"sha256":      {usage: "value", params: takes(aValue), masks: true, bind: bindHash},
		"hmac_sha256": {usage: "value, secret", params: takes(aValue, aSecret), masks: true, bind: bindHash},
		"redact":      {usage: "value[, kept]", params: takes(aValue, aDigitCount), optional: 1, masks: true, bind: bindRedact},
	}
	for name, holds := range comparisons {
		all[name] = function{params: takes(anOperand, anOperand), bind: bindComparison(holds)}
	}
	for _, name := range []string{"+", "-", "*", "/", "%"} {
		all[name] = function{params: takes(aNumber, aNumber), bind: bindArithmetic}
	}
	return all
})

func lookup(name string) (function, bool) {
	if f, ok := builtins()[name]; ok {
		return f, true
	}
	registry.RLock()
	defer registry.RUnlock()
	f, ok := registry.functions[name]
	return f, ok
}

// FunctionNames lists the functions, built in and registered.
func FunctionNames() []string {
	registry.RLock()
	defer registry.RUnlock()
	var names []string
	for _, functions := range []map[string]function{builtins(), registry.functions} {
		for name, f := range functions {
			if f.usage != "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// Usages lists how each function is called, such as "round(number[, digits])".
func Usages() []string {
	usages := FunctionNames()
	for i, name := range usages {
		f, _ := lookup(name)
		usages[i] = name + "(" + f.usage + ")"
	}
	return usages
}
