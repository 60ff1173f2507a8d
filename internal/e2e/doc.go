// Package e2e tests the built program as a user runs it, against real servers,
// and reads what landed with each server's own client.
package e2e
