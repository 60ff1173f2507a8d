package transform

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const testKey = "0123456789abcdef"

// oneRow has a column of each kind, as name, type and value.
var oneRow = [][3]string{
	{"id", "bigint", "9223372036854775807"}, {"qty", "int", "3"}, {"price", "decimal(12,2)", "19.99"}, {"ratio", "double", "2.675"},
	{"email", "varchar(40)", "Zoë@Example.com"}, {"nothing", "string", ""}, {"unit price", "int", "-7"}, {"day", "date", "2024-02-29"},
	{"at", "timestamptz(3)", "2024-06-30 23:30:00.125+00:00"}, {"zero", "date", "0000-00-00"}, {"paid", "boolean", "true"},
	{"doc", "json", `{"a": [1, {"b c": "x\ny"}], "n": 12345678901234567890.10, "none": null}`}, {"uid", "uuid", "00000000-0000-0000-0000-0000000000ff"},
}

func sample(t testing.TB, rows int) (connector.SourceTable, *vector.Batch) {
	table, batch := connector.SourceTable{Key: []string{"id"}}, &vector.Batch{Rows: rows}
	for _, c := range oneRow {
		logical, _ := types.ParseLogical(c[1])
		if c[0] == "zero" {
			logical = logical.With(types.ZeroDate)
		}
		values := vector.New(logical)
		for range rows {
			if logical.Nullable = c[2] == ""; logical.Nullable {
				values.AppendNull()
			} else if vector.NewParser(logical)(values, []byte(c[2])) != vector.Fits {
				t.Fatal(c)
			}
		}
		table.Columns, batch.Columns = append(table.Columns, connector.Column{Name: c[0], Type: logical}), append(batch.Columns, values)
	}
	return table, batch
}

func compile(job manifest.Table, table connector.SourceTable) *Program {
	return Compile(&manifest.Manifest{Secrets: map[string]string{"pii": testKey, "short": "abc"}}, job, table)
}

func inputOf(r *Runner, all *vector.Batch) *vector.Batch {
	in := &vector.Batch{Rows: all.Rows}
	for _, column := range r.Input {
		in.Columns = append(in.Columns, all.Columns[r.program.Source.Columns.Index(column.Name)])
	}
	return in
}

// evaluate returns an expression's type and value, or its refusal.
func evaluate(t testing.TB, expression string) string {
	table, batch := sample(t, 1)
	p := compile(manifest.Table{Computed: map[string]string{"x": expression}}, table)
	if err := p.Err(); err != nil {
		return "refused: " + err.Error()
	}
	result := p.Table.Columns[len(table.Columns):]
	r := p.NewRunner(result)
	out, err := r.Apply(inputOf(r, batch))
	if err != nil {
		t.Fatal(err)
	}
	if reason, failed := out.Columns[0].Failure(0); failed && !p.Formula("x").Fallible {
		t.Errorf("%s was planned as one that cannot fail, but: %s", expression, reason)
	}
	if out.Columns[0].IsNull(0) && !result[0].Type.Nullable {
		t.Errorf("%s was planned as never NULL", expression)
	}
	return result[0].Type.String() + " " + vector.Show(result[0].Type, out.Columns[0], 0)
}

var results = map[string]string{
	`price * qty`:                    `decimal(22,2) 59.97`,
	`0.1 + 0.2`:                      `decimal(3,1) 0.3`,
	`price / 100`:                    `decimal(15,4) 0.1999`,
	`round(price / qty * 3, 2)`:      `decimal(38,2) 19.99`,
	`round(-2.5)`:                    `decimal(2,0) -3`,
	`trunc(-price, 1)`:               `decimal(12,1) -19.9`,
	`round(ratio, 2)`:                `decimal(38,2) 2.68`,
	`"unit price" % qty`:             `bigint -1`,
	"abs(`unit price`) - 2 * 3":      `bigint 1`,
	`ratio * 2`:                      `double 5.35`,
	`lower(email)`:                   `varchar(40) "zoë@example.com"`,
	`UPPER(substr(email, 2, 2))`:     `varchar(40) "OË"`,
	`substr(email, -3)`:              `varchar(40) "com"`,
	`length(trim(' é '))`:            `bigint 1`,
	`replace(email, 'E', '''')`:      `string "Zoë@'xample.com"`,
	`split_part(email, '@', 3)`:      `varchar(40) NULL`,
	`day || '/' || price`:            `string "2024-02-29/19.99"`,
	`concat(email, nothing)`:         `string NULL`,
	`coalesce(nothing, 'none')`:      `string "none"`,
	`nullif(qty, 3)`:                 `int NULL`,
	`if(nothing = 'a', 1, price)`:    `decimal(21,2) 19.99`,
	`nothing = 'a' or paid`:          `boolean true`,
	`nothing = 'a' and paid`:         `boolean NULL`,
	`not paid and 1 / (qty - 3) = 0`: `boolean false`,
	`qty not in (1, 2.5)`:            `boolean true`,
	`zero is not null`:               `boolean true`,
	`text(zero)`:                     `varchar(10) "0000-00-00"`,
	`in_zone(at, 'UTC') > '2024-06-30' and at < '2024-07-01 00:00Z'`: `boolean true`,
	`day >= '2024-02-29'`:                                                     `boolean true`,
	`cast('12.50', 'decimal(4,1)')`:                                           `decimal(4,1) 12.5`,
	`uid = '00000000-0000-0000-0000-0000000000FF'`:                            `boolean true`,
	`regex_extract(email, '@(\w+)')`:                                          `varchar(40) "Example"`,
	`regex_replace(email, '(.)@', '@$1')`:                                     `string "Zo@ëExample.com"`,
	`regex_match(email, '^Z') and ends_with(email, 'm')`:                      `boolean true`,
	`json_text(doc, '$.a[1]."b c"')`:                                          `string "x\ny"`,
	`json_get(doc, '$.a[1]')`:                                                 `json "{\"b c\": \"x\\ny\"}"`,
	`cast(json_text(doc, '$.n'), 'decimal(22,2)')`:                            `decimal(22,2) 12345678901234567890.10`,
	`coalesce(json_text(doc, '$.none'), json_text(doc, '$.b'))`:               `string NULL`,
	`parse_date('1 mar 2024', '%d %b %Y')`:                                    `date 2024-03-01`,
	`parse_timestamp('20240301 07:08:09.5+0100', '%Y%m%d %H:%M:%S.%f%z')`:     `timestamptz(6) 2024-03-01 06:08:09.500000+00:00`,
	`format_date(in_zone(at, 'Europe/Berlin'), '2006: %d.%m.%Y %H:%M.%f %%')`: `string "2006: 01.07.2024 01:30.125000 %"`,
	`add_days(date(at), year(day) - 2023)`:                                    `date 2024-07-01`,
	`sha256('abc')`:                                                           `varchar(64) "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`,
	`hmac_sha256(qty, pii)`:                                                   `varchar(64) "2daa7445eadd517308fd7c021a2e36b31558b461a050a579290215c3f7d20797"`,
	`redact(email, 4) || redact('1234567', 4)`:                                `string "****.com****"`,
}

func TestResults(t *testing.T) {
	for expression, want := range results {
		if got := evaluate(t, expression); got != want {
			t.Errorf("%s\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestRefusalsAndFailures(t *testing.T) {
	for expression, want := range map[string]string{
		`lowr(email)`:                          `refused: computed.x: at character 1: there is no function lowr`,
		`lower(emial)`:                         `at character 7: the source has no column "emial"`,
		`lower(qty)`:                           `lower takes text here, not int; convert it with text()`,
		`substr(email)`:                        `write substr(text, first[, count])`,
		`price / 3`:                            `round(a / b, 2)`,
		`text(price / qty)`:                    `round(a / b, 2)`,
		`qty = email`:                          `do not go together`,
		`qty = null`:                           `write IS NULL`,
		`day > 'soon'`:                         `refused`,
		`at > '2024-01-01'`:                    `needs its offset`,
		`(qty`:                                 `at character 5: expected )`,
		`'open`:                                `never closed`,
		`hmac_sha256(email, short)`:            `shorter than 16 bytes`,
		`regex_match(email, '(')`:              `missing closing )`,
		`in_zone(at, 'Local')`:                 `IANA zone`,
		strings.Repeat("(", 100):               `deeper than 64`,
		strings.Repeat("-", 100):               `deeper than 64`,
		strings.Repeat("1+", 5000):             `longer than 8192 bytes`,
		`id + 1`:                               `failed: bigint cannot hold`,
		`round(price / (qty - 3))`:             `failed: /: division by zero, given price = 19.99, qty = 3`,
		`year(zero)`:                           `given zero = 0000-00-00`,
		`cast(price, 'int')`:                   `failed: int cannot hold`,
		`json_text('{"a": 1} x', '$.a')`:       `not valid JSON`,
		`parse_date('30/02/2024', '%d/%m/%Y')`: `no calendar has that date`,
		`parse_date('2024111', '%Y%m%d')`:      `does not match`,
	} {
		if got := evaluate(t, expression); !strings.Contains(got, want) {
			t.Errorf("%.40s\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestNothingSecretIsShown(t *testing.T) {
	if err := Register("quoting", false, func(s string) (string, error) { return "", errors.New("bad " + s) }); err != nil && !strings.Contains(err.Error(), "already") {
		t.Fatal(err)
	}
	if got := evaluate(t, `quoting(email)`); !strings.Contains(got, "bad Zoë") {
		t.Errorf("a Go function's error is missing from %s", got)
	}
	for _, expression := range []string{`sha256(cast(email, 'int'))`, `redact(quoting(email))`, `hmac_sha256(email, 'Zoë')`, `sha256(email) 'Zoë'`} {
		if got := evaluate(t, expression); strings.Contains(got, "Zoë") || !strings.Contains(got, "failed") && !strings.Contains(got, "refused") {
			t.Errorf("%s gave %s", expression, got)
		}
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	table, _ := sample(t, 0)
	digest := func(expression, key string) string {
		return Compile(&manifest.Manifest{Secrets: map[string]string{"k": key}}, manifest.Table{Transforms: map[string]string{"email": expression}}, table).Digest()
	}
	base := digest(`hmac_sha256(email, k)`, testKey)
	if base != digest(`HMAC_SHA256( (email),k )`, testKey) || base == digest(`hmac_sha256(email, k)`, testKey+"!") || base == digest(`hmac_sha256(lower(email), k)`, testKey) {
		t.Error("the digest must change with the key and the expression, and not with its spelling")
	}
}

// Rounding must agree with big.Rat's own, which also rounds half away from zero.
func TestRoundedQuotientsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		a, b, digits := random.Int64N(2e9)-1e9, random.Int64N(400)+1, random.IntN(12)
		want := strings.Replace(big.NewRat(a, b).FloatString(digits), "-0 ", "0", 1)
		if got := evaluate(t, fmt.Sprintf("round(%d / %d, %d)", a, b, digits)); !strings.HasSuffix(got, " "+want) {
			t.Errorf("%d / %d to %d digits is %s, not %s", a, b, digits, want, got)
		}
	}
}

// Whatever is accepted must keep the promises of its plan, which evaluate checks.
func TestRandomExpressionsKeepTheirPromises(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	leaves := strings.Fields(`id qty price ratio email nothing day at zero paid doc uid null true 0 1 -2 0.5 99999999999999999999 '' 'é' '2024-01-01'`)
	shapes := strings.Split(`? + ?;? - ?;? * ?;? / 8;? % ?;? || ?;? = ?;? < ?;? and ?;not ?;? is null;? in (1, 2);if(paid, ?, ?);if(?, ?, ?);coalesce(?, ?);nullif(?, ?);`+
		`round(? / ?, 3);round(?);trunc(?, 40);abs(?);text(?);upper(?);trim(?);substr(?, ?, ?);split_part(?, ?, ?);replace(?, ?, ?);sha256(?);redact(?, 1);json_get(?, '$');`+
		`date(?);year(?);add_days(?, ?);format_date(?, '%Y');cast(?, 'uint8');cast(?, 'float');cast(?, 'decimal');cast(?, 'json');cast(?, 'bytes');cast(?, 'timestamp(9)')`, ";")
	var grow func(depth int) string
	grow = func(depth int) string {
		if depth == 0 || random.IntN(3) == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		text := shapes[random.IntN(len(shapes))]
		for strings.Contains(text, "?") {
			text = strings.Replace(text, "?", grow(depth-1), 1)
		}
		return "(" + text + ")"
	}
	accepted := 0
	for range 20_000 {
		if !strings.HasPrefix(evaluate(t, grow(3)), "refused") {
			accepted++
		}
	}
	if accepted < 5000 {
		t.Errorf("only %d were accepted", accepted)
	}
}

func TestTextTransformsAllocateNothing(t *testing.T) {
	table, batch := sample(t, 1000)
	p := compile(manifest.Table{Transforms: map[string]string{"email": `hmac_sha256(sha256(lower(trim(email)) || redact(substr(email, 2), 2)), pii)`}}, table)
	r := p.NewRunner(p.Table.Columns)
	in := inputOf(r, batch)
	out, _ := r.Apply(in)
	if out.Columns[0] != batch.Columns[0] {
		t.Error("a column with no transform was copied")
	}
	if n := testing.AllocsPerRun(5, func() { _, _ = r.Apply(in) }); n > 0 {
		t.Errorf("%v allocations a batch", n)
	}
}

func FuzzExpression(f *testing.F) {
	for expression := range results {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) { evaluate(t, expression) })
}
