package manifest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/manifest"
)

func packed(t *testing.T, path, text string) manifest.Portable {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	portable, err := manifest.Pack(path)
	if err != nil {
		t.Fatal(err)
	}
	return portable
}

func TestAManifestTravelsUnlessItSpellsOutASecret(t *testing.T) {
	for text, travels := range map[string]bool{
		"source:\n  url: ${URL}":                                                         true,
		"source: {connection_id: shop}":                                                  true,
		"source:\n  url: postgres://etl:${PASSWORD}@${HOST}:${PORT}/shop":                true,
		"source:\n  url: postgres://etl@db/shop?password=${PASSWORD}":                    true,
		"source:\n  ssh:\n    password: ${PASSWORD}\n    key_file: id_ed25519":           true,
		"source:\n  options:\n    headers:\n      Authorization: Bearer ${TOKEN}":        true,
		"secrets:\n  pepper: ${PEPPER}":                                                  true,
		"tables:\n  - {name: users, exclude_columns: [password], unique_key: [api_key]}": true,

		"source:\n  url: postgres://etl:hunter2@db/shop":                          false,
		"source:\n  url: postgres://etl:hun/ter2@db/shop":                         false,
		"source:\n  url: postgres://etl:${PASSWORD:-hunter2}@db/shop":             false,
		"source:\n  url: postgres://etl:hunter2${REST}@db/shop":                   false,
		"source:\n  url: ${URL:-postgres://etl:hunter2@db/shop}":                  false,
		"source:\n  url: https://api.example.com/v1?access_key=hunter2":           false,
		"source:\n  url: https://hunter2@api.example.com/v1":                      false,
		"source:\n  url: ${URL}\n  # url: postgres://etl:hunter2@db/shop":         false,
		"source: {ssh: {passphrase: hunter2}}":                                    false,
		"source: {options: {auth: {type: api_key, key: hunter2}}}":                false,
		"source: {options: {headers: {X-Session: hunter2}}}":                      false,
		"secrets: {pepper: hunter2}":                                              false,
		"exclude_tables: [&word hunter2]\nsource: {ssh: {password: *word}}":       false,
		"tables:\n  - query: SELECT * FROM dblink('host=db password=hunter2', q)": false,
	} {
		portable := packed(t, filepath.Join(t.TempDir(), "job.yaml"), text)
		if sent, _ := json.Marshal(portable); (portable.Text == text) != travels || strings.Contains(string(sent), "ter2") {
			t.Errorf("%s\nwas packed as %s", text, sent)
		}
	}
}

func TestAManifestThatStaysMustBeTheSameOnBothMachines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.yaml")
	const text = "source: {url: 'postgres://etl:hunter2@db/shop'}\nsink: {url: out.csv}\ntables: [orders]"
	portable := packed(t, path, text)
	for edit, same := range map[[2]string]bool{{"hunter2", "rotated"}: true, {"orders", "users"}: false, {"/shop", "/test"}: false} {
		packed(t, path, strings.Replace(text, edit[0], edit[1], 1))
		if _, err := portable.Open(); (err == nil) != same {
			t.Errorf("with %q: %v", edit, err)
		}
	}
}
