package transform

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits of one expression.
const (
	MaxLength = 8 << 10
	MaxDepth  = 64
)

type nodeKind uint8

const (
	callNode nodeKind = iota // a function or an operator
	nameNode
	textNode
	numberNode
	wordNode // true, false or null
)

// node is an expression as it was written.
type node struct {
	kind nodeKind
	text string
	args []*node
	// at counts characters from 1.
	at int
}

// String returns a spelling that ignores spaces, parentheses and the case of keywords.
func (n *node) String() string { return fmt.Sprintf("%d%q%v", n.kind, n.text, n.args) }

// errorAt never quotes a literal, which a variable may have filled with a secret.
func errorAt(at int, format string, args ...any) error {
	return fmt.Errorf("at character %d: %w", at, fmt.Errorf(format, args...))
}

type token struct {
	text string
	at   int
}

var tokenPattern = regexp.MustCompile(`^(?:\s+|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" + `|\d+(?:\.\d+)?|[\pL_][\pL\pN_]*|<=|>=|<>|!=|==|\|\||[-+*/%=<>(),])`)

func scan(text string) ([]token, error) {
	var tokens []token
	at := 1
	for text != "" {
		next := tokenPattern.FindString(text)
		switch {
		case next == "" && strings.ContainsRune("'\"`", rune(text[0])):
			return nil, errorAt(at, "this quote is never closed")
		case next == "":
			return nil, errorAt(at, "this character means nothing outside quotes")
		case strings.TrimSpace(next) != "":
			tokens = append(tokens, token{next, at})
		}
		text, at = text[len(next):], at+utf8.RuneCountInString(next)
	}
	return append(tokens, token{"", at}), nil
}

// parser reads SQL's expressions. After an error it sees only the end of the text.
type parser struct {
	tokens []token
	depth  int
	err    error
}

func parse(text string) (*node, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", MaxLength)
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8")
	}
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	n := p.or()
	if p.tokens[0].text != "" {
		p.fail("expected an operator or the end")
	}
	return n, p.err
}

func (p *parser) fail(problem string) {
	if p.err == nil {
		p.err = errorAt(p.tokens[0].at, "%s", problem)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// take returns a call of the next token, if that is one of the words, and otherwise nil.
func (p *parser) take(words ...string) *node {
	next := p.tokens[0]
	word := strings.ToLower(next.text)
	if !slices.Contains(words, word) {
		return nil
	}
	p.tokens = p.tokens[1:]
	return &node{text: word, at: next.at}
}

func (p *parser) expect(word string) {
	if p.take(word) == nil {
		p.fail("expected " + word)
	}
}

func (n *node) of(args ...*node) *node {
	n.args = args
	return n
}

func (p *parser) nested(inner func() *node) *node {
	if p.depth++; p.depth > MaxDepth {
		p.fail(fmt.Sprintf("it nests deeper than %d levels", MaxDepth))
	}
	defer func() { p.depth-- }()
	return inner()
}

func (p *parser) chain(operand func() *node, operators ...string) *node {
	left := operand()
	for operator := p.take(operators...); operator != nil; operator = p.take(operators...) {
		left = operator.of(left, operand())
	}
	return left
}

func (p *parser) or() *node      { return p.chain(p.and, "or") }
func (p *parser) and() *node     { return p.chain(p.not, "and") }
func (p *parser) joined() *node  { return p.chain(p.sum, "||") }
func (p *parser) sum() *node     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *node { return p.chain(p.signed, "*", "/", "%") }

func (p *parser) not() *node {
	if not := p.take("not"); not != nil {
		return not.of(p.nested(p.not))
	}
	return p.comparison()
}

func (p *parser) comparison() *node {
	left := p.joined()
	if operator := p.take("=", "==", "<>", "!=", "<", "<=", ">", ">="); operator != nil {
		operator.text = strings.NewReplacer("==", "=", "!=", "<>").Replace(operator.text)
		return operator.of(left, p.joined())
	}
	test := p.take("is")
	not := p.take("not")
	if test != nil {
		p.expect("null")
		left = test.of(left)
	} else if test = p.take("in"); test != nil {
		p.expect("(")
		left = test.of(append([]*node{left}, p.arguments()...)...)
	} else if not != nil {
		p.fail("expected in")
	}
	if not != nil {
		return not.of(left)
	}
	return left
}

func (p *parser) signed() *node {
	minus := p.take("-")
	if minus == nil {
		return p.primary()
	}
	operand := p.nested(p.signed)
	if operand.kind == numberNode && operand.text[0] != '-' {
		operand.text = "-" + operand.text
		return operand
	}
	minus.text = "*"
	return minus.of(&node{kind: numberNode, text: "-1", at: minus.at}, operand)
}

// arguments reads a list up to its closing parenthesis.
func (p *parser) arguments() []*node {
	args := []*node{p.nested(p.or)}
	for p.take(",") != nil {
		args = append(args, p.nested(p.or))
	}
	p.expect(")")
	return args
}

func (p *parser) primary() *node {
	if word := p.take("true", "false", "null"); word != nil {
		word.kind = wordNode
		return word
	}
	if p.take("(") != nil {
		defer p.expect(")")
		return p.nested(p.or)
	}
	next := p.tokens[0]
	n := &node{kind: nameNode, text: next.text, at: next.at}
	if next.text == "" || strings.ContainsAny(next.text[:1], "-+*/%=<>!|),") {
		p.fail("expected a value")
		return n
	}
	switch p.tokens = p.tokens[1:]; {
	case strings.ContainsAny(next.text[:1], "'\"`"):
		quote := next.text[:1]
		if n.text = strings.ReplaceAll(next.text[1:len(next.text)-1], quote+quote, quote); quote == "'" {
			n.kind = textNode
		}
	case next.text[0]-'0' <= 9:
		n.kind = numberNode
	case p.take("(") != nil:
		n.kind, n.text, n.args = callNode, strings.ToLower(n.text), p.arguments()
	}
	return n
}
