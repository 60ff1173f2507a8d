// Package version says which build of intact this is.
package version

import "runtime/debug"

// stamped is set by the linker, for a release.
var stamped string

// String returns the release, or else what the Go command knew of the checkout.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
