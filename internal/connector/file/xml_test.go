package file

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/intact-el/intact/internal/types"
)

const (
	orderElements = `<order id="1"><name>Größe</name><price>1234.50</price><day>2024-04-03</day></order>` +
		`<order id="2"><name>Bo</name><price/><day>2024-04-25</day></order>`
	cleanXML = "<orders>" + orderElements + "</orders>"
)

func TestXMLAsPeopleSaveIt(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanXML) }
	declaring := func(encoding string) string { return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\n" }
	for name, c := range map[string]struct {
		text string
		options
	}{
		"clean":              {text: cleanXML},
		"indented":           {text: "\ufeff" + declaring("UTF-8") + swap("><", ">\r\n  <")},
		"comments and a DTD": {text: `<!DOCTYPE orders SYSTEM "orders.dtd"><?style x?>` + swap("Bo", "B<!-- c -->o") + "<!-- end -->"},
		"CDATA":              {text: swap("Bo", "<![CDATA[Bo]]>", "öß", "&#246;&#xDF;")},
		"nil":                {text: swap("<price/>", `<price xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>`)},
		"left out":           {text: swap("<price/>", "", "<orders>", `<orders xmlns="urn:shop" count="2">`)},
		"attributes":         {text: `<r><row id="1" name="Größe" price="1234.50" day="2024-04-03"/><row id='2' name='Bo' day='2024-04-25'/></r>`},
		"declared Latin-1":   {text: declaring("ISO-8859-1") + swap("öß", "\xf6\xdf")},
		"declared UTF-16":    {text: utf16(declaring("UTF-16")+cleanXML, unicode.BigEndian, unicode.UseBOM)},
		"not UTF-16 at all":  {text: declaring("utf-16") + cleanXML},
		"a path":             {text: "<export><meta><by>x</by></meta>" + cleanXML + "</export>", options: options{RecordsPath: "/export/orders/order"}},
		"the end of a path":  {text: `<s:Body xmlns:s="urn:s">` + swap("order ", "s:order ", "order>", "s:order>") + "</s:Body>", options: options{RecordsPath: "orders.order"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.xml", c.text)
			request{path: "f.xml", options: c.options}.mustGive(t, cleanRows)
		})
	}
}

func TestShapesOfXML(t *testing.T) {
	for text, want := range map[string]string{
		`<r><o><zip>01234</zip><t> x </t><e/></o></r>`:                 "zip string|t string|e string\n01234| x |",
		`<order id="1"><n>x</n><m>y</m></order>`:                       "id bigint|n string|m string\n1|x|y",
		`<r><n>1</n><n>2</n></r>`:                                      "n bigint\n1\n2",
		`<r><o id="1"><id>2</id></o></r>`:                              "@id bigint|id bigint\n1|2",
		`<r><o><t>a</t><t>b</t></o><o><t>c</t></o></r>`:                "t json\n[\"a\",\"b\"]\n\"c\"",
		`<r><o><p c="EUR">1.50</p><a><b>"</b><b/></a></o></r>`:         "p json|a json\n" + `{"@c":"EUR","#text":"1.50"}|{"b":["\"",""]}`,
		`<r><o><id>1</id><p>a <b>b</b> &amp; c</p></o></r>`:            "id bigint|p string\n1|a <b>b</b> &amp; c",
		`<r><o><a><![CDATA[&#xD800;]]></a><b>&amp;#55357;</b></o></r>`: "a string|b string\n&#xD800;|&#55357;",
	} {
		write(t, "f.xml", text)
		request{path: "f.xml"}.mustGive(t, want)
	}
}

func TestXMLRecordsKeptWhole(t *testing.T) {
	write(t, "f.xml", "<r xmlns='urn:r' xmlns:x='a&amp;b'>\n<o  n='1'><x:a>&lt;<!--c--></x:a></o><o xmlns=''/></r>")
	whole := map[string]types.Type{"_xml": types.NewText(0)}
	request{path: "f.xml", declared: whole}.mustGive(t, "_xml xml\n"+`<o xmlns="urn:r" xmlns:x="a&amp;b"  n='1'><x:a>&lt;<!--c--></x:a></o>`+"\n"+`<o xmlns:x="a&amp;b" xmlns=''/>`)
	const document = "<order><id>1</id><line n='1'/><line n='2'/></order>"
	write(t, "f.xml", document)
	request{path: "f.xml", declared: whole}.mustGive(t, "_xml xml\n"+document)
	whole["id"] = types.NewInt(32)
	request{path: "f.xml", declared: whole}.mustFail(t, `the only column, but "id" is declared too`)
}

func TestBadXMLIsExplained(t *testing.T) {
	laughs := `<!ENTITY e0 "lol">`
	for i := range 12 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for name, c := range map[string]struct {
		text string
		want []string
		options
	}{
		"outside entity":   {text: `<!DOCTYPE r [<!ENTITY x SYSTEM "secret.txt">]>` + "\n<r><o><a>&x;</a></o></r>", want: []string{"f.xml, line 2, column 13", "never expanded or fetched"}},
		"growing entities": {text: "<!DOCTYPE r [" + laughs + "]><r><o><a>&e12;</a></o></r>", want: []string{"never expanded or fetched"}},
		"bare ampersand":   {text: "<r><o><a>R & D</a></o></r>", want: []string{"line 1, column 13", "&amp;"}},
		"half a character": {text: "<r><o><a>&#55357;&#56832;</a></o></r>", want: []string{"line 1, column 10", "surrogate"}},
		"crossed":          {text: "<r>\n<o><a>ö</o></a></r>", want: []string{"line 2, column 8: bad XML: </o> stands where <a>"}},
		"cut off":          {text: "<orders>\n" + orderElements + "\n", want: []string{"line 3, column 1", "before <orders> is closed"}},
		"cut off in a tag": {text: "<orders>\n" + orderElements + "\n<ord", want: []string{"line 3, column 5: bad XML"}},
		"Latin-1":          {text: "<r><o><a>\xf6</a></o></r>", want: []string{"line 1, column 10: the text is not UTF-8", "--encoding"}},
		"deep":             {text: strings.Repeat("<a>", 100_000), want: []string{"limit of 1000 levels"}, options: options{RecordsPath: "a"}},
		"unclear":          {text: "<export><meta><by>x</by></meta>" + cleanXML + "</export>", want: []string{"--records-path /export/orders/order"}},
		"a late stranger":  {text: "<orders>" + strings.Repeat(orderElements, 2000) + "\n<refund/></orders>", want: []string{"line 2, column 1: <refund> is not like the records"}},
		"stray text":       {text: "<orders>" + orderElements + "late</orders>", want: []string{"the text is not like the records"}},
		"one name for two": {text: `<r><o a="1" a="2"/></r>`, want: []string{`"a" names two things`}},
		"wrong path":       {text: cleanXML, want: []string{"has no element ordr", "/orders/order"}, options: options{RecordsPath: "ordr"}},
		"empty":            {text: "<orders/>", want: []string{"f.xml is empty"}},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, "f.xml", c.text, "secret.txt", "s3cret")
			request{path: "f.xml", options: c.options}.mustFail(t, c.want...)
		})
	}
}

func TestALateElementArrives(t *testing.T) {
	write(t, "f.xml", "<r>"+strings.Repeat("<o><n>5</n><t>"+strings.Repeat(filler, 10)+"</t></o>", 2600)+`<o rare="true"><n>0042</n></o></r>`)
	if r := (request{path: "f.xml"}).mustLoad(t); r.restarts != 1 || len(r.rows) != 2601 || r.rows[2600] != "0042|∅|true" {
		t.Errorf("after %d restarts, got %.300s", r.restarts, r)
	}
}

func BenchmarkXML(b *testing.B) {
	text := "<orders>" + strings.Repeat(orderElements, 100_000) + "</orders>"
	write(b, "f.xml", text)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		request{path: "f.xml", consume: discard}.mustLoad(b)
	}
}

func TestARecordWithTextAmongItsChildrenKeepsBoth(t *testing.T) {
	write(t, "m.xml", "<r><e><a>1</a></e><e><a>2</a>note</e></r>")
	request{path: "m.xml"}.mustGive(t, "a bigint|e string\n1|∅\n2|<a>2</a>note")
}
