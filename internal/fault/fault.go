// Package fault gives errors a class, which decides the exit code, and a remedy.
package fault

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// Class is how a command ended. Its value is the exit code.
type Class int

const (
	// Failed is a run that started and did not finish.
	Failed Class = 1
	// Refused is a call, manifest or plan that was turned down before anything was written.
	Refused Class = 2
	// Differs is a check that found a difference, or a gate that failed.
	Differs Class = 3
	// Held means that another run holds the target.
	Held Class = 4
	// Interrupted is a run that the user stopped.
	Interrupted Class = 130
)

// Error is a cause and what the user can do about it.
type Error struct {
	Class Class
	Cause error
	// Remedy is a sentence or two, and any flags or manifest lines to paste.
	Remedy string

	transient bool
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Cause.Error()
	}
	return e.Cause.Error() + "\n" + e.Remedy
}

func (e *Error) Unwrap() error { return e.Cause }

// New returns an error of a class. Its arguments are those of fmt.Errorf.
func New(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Cause: fmt.Errorf(format, args...)}
}

// Refuse returns an error of the class Refused.
func Refuse(format string, args ...any) *Error { return New(Refused, format, args...) }

// Fail returns an error of the class Failed.
func Fail(format string, args ...any) *Error { return New(Failed, format, args...) }

// Fix sets the remedy. Its arguments are those of fmt.Sprintf.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// ClassOf returns the class of the outermost Error in err, or else Failed.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	return Failed
}

// Transient marks a failure that may pass by itself: a lost connection, a deadlock, a server that is full or restarting.
func (e *Error) Transient() *Error {
	e.transient = true
	return e
}

// IsTransient reports whether trying again may help.
func IsTransient(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.transient || e.Class == Failed && IsTransient(e.Cause)
	}
	_, network := errors.AsType[*net.OpError](err)
	return network
}
