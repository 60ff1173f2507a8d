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
	f.Fuzz(func(t *testing.T, document []byte) {
		text, err := appendJSON(nil, bsoncore.Value{Type: bsoncore.TypeEmbeddedDocument, Data: document}, 0)
		if err != nil {
			return
		}
		if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("%q is not JSON", text)
		}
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
