package ledger

import (
	"reflect"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// format1 is what users have stored, so it never changes.
const format1 = "files/1:VFNbTxNBFD5nd7vdVojGRB5NTDTRxNAIhhjfFKw2bCuyFoyEh+l2KBO2M8vOLFJfRLzh/YbIg7/VMWdXQ307c853vu/cZuWZi+hrozLeR7sH6KO3yEca7T5gJRJPuUb7EtCPDBumGu1rwOqCGHBtNNoDQC9k2pToh6OU0PsAMGWfO4jB2ro2mZCDIj4BcM6+cBCra+tCmrnrBbFH4FclOBfSzM4UGj6535y4CX1QuJt2D52JhpA9tdtg07HeOa1nbzYaCdvijR690amfQcevoVMFxIpRhiWIk30eiyFLLl+7cXXmCkzZn1TKvEryodRojwHtOwD7y76liZR+cmEdvQ4bcpwA9KhFtB8Ag5bc4BkNzQGs3eWSZ8yUr/o9phf4BssTQ8HJW7lRLRlnfMhl4TlFnm7a/5dQbck+3y2TJ0OlNL+znbNEmBGh/VDoEgjwG8G+d3Gsjin0FoXsow8YdPIkYb2EU5Z3WxiNHmDQlVoMZEGAXjNhAwrXljIeCy2UJEwlilnCyfJDLgdmk0yvK4Uh3kpT/C2uvsxTnhklMk4BP2Q9nhQbR/dROyRIZXVTlRU4rSWicdtCov0E6LbZbmF4j5Us8oNQxcxQDROA1SjlsWAJBepd+SQTpuiFdO5nYkAsXwDgkv1I+2mrYprE56Ab8Zi0vA6Tii4KjP3s4ngiBuhHI234kMT8DjNip1hpJdpkaWHVSJWlKe/Ty59PlC7bDlZ41mNGDKlBf4XLvsrQfgMMlvl2LjI6+iMAmLNfXfwP4GJlPmFaE6HXVFkhXl9V2RbLVC5JCOCC/eEgnl1bN/R/phf4hpCiGIs9ArSHAFfsdxexPh45BHRO7tKNHoQF13l7PHbydCkX0asBQgUAEf4MAA=="

func TestFormat1OpensWhole(t *testing.T) {
	want := Ledger{
		Files:   map[string]Entry{"/inbox/a.csv": {Size: 5, Stamp: 6, Digest: 7}, "s3://lake/b.csv": {Size: 8, Stamp: 9}},
		Columns: connector.Columns{{Name: "total", Type: types.NewDecimal(18, 2).OrNull(true), Inferred: true}},
		Last:    []string{"total"},
	}
	for _, position := range []string{format1, want.Position()} {
		if got, err := Parse(position); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", position, got, err)
		}
	}
	if _, err := Parse(format1[:len(format1)/2]); err == nil {
		t.Error("half a position was read")
	}
}
