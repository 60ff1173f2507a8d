// Package scenario tests load strategies, evolution, quarantine and gates
// through the command line, from one real server into another.
package scenario
