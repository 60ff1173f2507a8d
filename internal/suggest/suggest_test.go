package suggest

import (
	"io"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/types"
)

func TestHint(t *testing.T) {
	valid := []string{"customer_id", "Größe", "total"}
	for name, want := range map[string]string{"CustomerId": "customer_id", "GRÖSSE": "Größe", "totl": "total", strings.Repeat("total", 1<<20): "total"} {
		if got := Hint(name, valid); got != `; did you mean "`+want+`"?` {
			t.Errorf("%.20s: got %s", name, got)
		}
	}
	if got := Hint("a", nil); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestForType(t *testing.T) {
	_, err := types.ParseLogical("decimel(5,2)")
	if got := ForType(err).Error(); got != `unknown type "decimel"; did you mean "decimal"?` {
		t.Errorf("got %s", got)
	}
	if got := ForType(io.EOF).Error(); got != "EOF" {
		t.Errorf("got %s", got)
	}
}
