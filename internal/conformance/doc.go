// Package conformance is the one suite that every connector passes. It takes its connectors from
// package builtin, and fails for any that can read or write but has no line in beds_test.go.
package conformance
