package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestClassOf(t *testing.T) {
	for err, want := range map[error]Class{
		io.EOF: Failed,
		fmt.Errorf("reading: %w", context.Canceled): Interrupted,
		context.DeadlineExceeded:                    Failed,
		fmt.Errorf("t: %w", New(Held, "held")):      Held,
		Fail("late: %w", Refuse("no")):              Failed,
	} {
		if got := ClassOf(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}

func TestRemedyFollowsTheCause(t *testing.T) {
	err := Refuse("cannot read %s: %w", "100%", io.EOF).Fix("Try %s.", "again")
	if want := "cannot read 100%: EOF\nTry again."; err.Error() != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, want %q", err, want)
	}
}
