package intact

import "github.com/intact-el/intact/internal/transform"

// Value is a type that a registered function can take or return:
// string, []byte, bool, int64, float64, *big.Rat for exact decimals, or time.Time.
type Value = transform.Native

// Register makes a function callable by name in transforms, computed columns and filters.
// It panics if the name is taken, or is not made of lower-case letters, digits and _.
//
// The function is called from many goroutines, and never with NULL, which gives NULL. It must
// return the same for the same argument, since retries and verification call it again.
// An error or a panic fails that value, as the table's enforcement decides.
func Register[A, R Value](name string, function func(A) (R, error)) {
	must(transform.Register(name, false, function))
}

// Register2 is [Register] for a function of two arguments.
func Register2[A, B, R Value](name string, function func(A, B) (R, error)) {
	must(transform.Register2(name, false, function))
}

// RegisterMask is [Register] for a function that hides its argument.
// The columns that it reads appear in no error, quarantine record or sample.
func RegisterMask[A, R Value](name string, function func(A) (R, error)) {
	must(transform.Register(name, true, function))
}

func must(err error) {
	if err != nil {
		panic("intact: " + err.Error())
	}
}
