package rest

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzRecords(f *testing.F) {
	for _, body := range []string{
		`[{"a":1}, 2, null]`, `{"data": {"items": [{}]}, "meta": {"next": "x"}}`, "{\"a\":1}\n{\"a\":1,\"a\":2}", `{"a": [ ], "links": [1]}`,
		"\ufeff[]", `{"data": null}`, `{"next": "\ud800"}`, `[1,`, ``,
	} {
		f.Add([]byte(body), "")
		f.Add([]byte(body), "data.items")
	}
	f.Fuzz(func(t *testing.T, body []byte, dotted string) {
		path := strings.FieldsFunc(dotted, func(r rune) bool { return r == '.' })
		records, err := recordsOf(body, path)
		if err != nil {
			return
		}
		for _, record := range records {
			if !record.IsValid(asWritten) || !bytes.Contains(body, record) {
				t.Errorf("%q is no value of the page", record)
			}
		}
		if sign := signOfMore(body); sign != "" && !strings.Contains(string(body), ":") {
			t.Errorf("%q is no member of the page", sign)
		}
		textAt(body, path)
	})
}
