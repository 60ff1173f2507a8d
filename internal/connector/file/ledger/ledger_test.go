package ledger

import (
	"reflect"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// format1 is what users have stored, so it never changes.
const format1 = "files/1:VFPbbhxFEK0zMzt7iS0QEn4GCSQioaxIUIR4AxuDydqEDI4Rlh96Z8vrVnq7J929weaFEG6532+/kJ9MRzWbKM5bddWpc+rW9Z85UIboPE+QrhK6KM7xUUC6RuhU+g8OSP8QyiqqWROQ/iN0d7yOke3isaanHGJAuk4oRirEReovR42kXiOilfRXBvR290L02k7b+BLRh+nvDOju7mkbz37ZqhQC/ncBnmsbz5xuNUpx///WLejrrfvHdBXZ0lDbsTscqlN1uPJeOPP1cGjUJR6O5Y1s8D6yso+sIGRdAjrRRWWA5QnXeqbMZ1989fnpk7SSnkk5q87MZzYgPSekm0TpRbohI1r4xYUTKLbUjLFEKKRNpNuE3obdZy9TzAi9qmFjpNeS0P+eLXsVF6HBDyqs8b6amyjI5W/m0W3Y2vOMbes5IZ7tZvImobthJ3y4SF4eORf4u8tzZXQ8EnQ50mEBJHoJSrdyHCtqBcU5bSdSRW9rbowaG5as4lsdAwpCb9sGPbUtAYp1o6YS7p/3XOugnRVMp6qVYbHKEdtpPBCz2LY6Cm9nXb8ubnCBG/bRac8SKEdqzKY9AeS/bo4E0tk5cIsKso3zQpNvaot0l5BvqsPWKH5zts3vjVytotSwROhWDddaGQkMtu3vXse2F9H5yeupsNwnok/THVnWpmunKXwZ8opr0Sq2lHVyYhTTvRzHE9FDWR2FyDMRK7dU1Ffa/XaqA9W0Vl9UVdPwRF7lqnHh9a4vsh+rqGfSYHmR7cR5pIeE3gW+PNdefsFTIjqbHuR4B5Cjs2pUCEJYrDvfig92nL+kvJtbESL6OD3JgA9296J8qFNrvK+tbseSnhLSY6KT6VEODI5HHhOyt0eaVz+PWq6P0vNj9y+X8gmKPoE6RAAyejUA"

func TestFormat1OpensWhole(t *testing.T) {
	want := Ledger{
		Files:   map[string]Entry{"/inbox/a.csv": {Size: 5, Stamp: 6, Written: 4, Digest: 7}, "s3://lake/b.csv": {Size: 8, Stamp: 9}},
		Columns: connector.Columns{{Name: "total", Type: types.NewDecimal(18, 2).OrNull(true), Inferred: true, Spelling: 2}},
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
