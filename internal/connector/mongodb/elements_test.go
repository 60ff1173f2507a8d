package mongodb

import (
	"bytes"
	"testing"

	"encoding/json/jsontext"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/vector"
)

func FuzzBSONToJSONAndBack(f *testing.F) {
	for _, s := range specimens {
		var document bson.Raw
		if err := bson.UnmarshalExtJSON([]byte(`{"v":`+s.bson+`}`), true, &document); err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(document))
	}
	f.Add([]byte("0000\r\x00\x04\x00\x00\x00\x8000\x000"))           // code that is not UTF-8
	f.Add([]byte("0000\f\x00\x04\x00\x00\x000\"0\x000000000000000")) // a pointer with a quote
	f.Fuzz(func(t *testing.T, document []byte) {
		text, err := appendJSON(nil, bsoncore.Value{Type: bsoncore.TypeEmbeddedDocument, Data: document}, 0)
		if err != nil {
			return
		}
		if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("%q is not JSON", text)
		}
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(`\u2028`), []byte("\u2028")), []byte(`\u2029`), []byte("\u2029")) // which only the driver escapes
		v := vector.New(named("object"))
		v.AppendBytes(text)
		back, kind, err := new(fromJSON).encode(nil, v, 0)
		if err != nil { // as for a repeated key
			return
		}
		if again, err := appendJSON(nil, bsoncore.Value{Type: kind, Data: back}, 0); err != nil || !bytes.Equal(again, text) || bson.Raw(back).Validate() != nil {
			t.Errorf("%s comes back as %s: %v", text, again, err)
		}
	})
}
