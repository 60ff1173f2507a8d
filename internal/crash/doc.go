// Package crash holds tests that kill the built program, or cut its connections, in the middle of a run.
// They find the steps of a run from outside, so the program has no hooks for them.
package crash
