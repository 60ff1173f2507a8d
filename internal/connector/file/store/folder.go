package store

import (
	"context"
	"io"
	"path"
	"strings"
)

// Folder is where a sink keeps files. Names are relative to it, with slashes. It need not
// exist yet, and only a Hold changes it. It is safe for concurrent use.
type Folder interface {
	// Path is File.Path of a name.
	Path(name string) string
	// Location is Store.Location of a name.
	Location(name string) string
	// Find returns the file of a name, or nil if there is none.
	Find(ctx context.Context, name string) (*File, error)
	// Below returns the files in a folder and its subfolders by name, hidden ones too. There may be none.
	Below(ctx context.Context, folder string) (map[string]File, error)
	// Hold keeps other runs off a name until it is released or the process dies, and clears away
	// the drafts of a holder that died. If another run has it, the error's class is fault.Held.
	// Lost is called if the hold ends early.
	Hold(ctx context.Context, name string, lost func(error)) (Hold, error)
	Close() error
}

// Hold is one run's right to change some files of a Folder. It is safe for concurrent use.
type Hold interface {
	// Create starts a file that nobody sees yet. Thousands may be open at once. Ctx bounds the writes.
	Create(ctx context.Context, name string) (Draft, error)
	// Remove deletes a file if it exists.
	Remove(ctx context.Context, name string) error
	// Release leaves no trace of the hold.
	Release()
}

// Swapper is a Hold that can replace a whole folder in one step.
type Swapper interface {
	// Swap gives the folder from the name to. Whatever had that name becomes from.
	Swap(ctx context.Context, from, to string) error
}

// Draft is a file that is being written aside. Its Write need not buffer.
type Draft interface {
	io.Writer
	// Close follows the last Write, and does what it can of storing the bytes while they stay unseen.
	Close() error
	// Commit follows Close. The file appears whole, in place of any of its name, or not at all.
	Commit(ctx context.Context) error
	// Abort leaves nothing of the draft. After a Commit it does nothing.
	Abort()
}

// Destination is what a sink's address names.
type Destination struct {
	Folder Folder
	// Name is a file in Folder, or a pattern such as *.csv. It is empty for the folder itself.
	Name string
	// Stream is set for a pipe, which takes one file and cannot be read back.
	Stream bool
}

// SplitDestination cuts a path with slashes into a folder and a Destination's Name.
// A path names a folder if it ends in a slash, or has no extension.
func SplitDestination(address string) (folder, name string) {
	folder, name = path.Split(address)
	if !strings.Contains(strings.TrimLeft(name, "."), ".") && name != "*" {
		return address, ""
	}
	return folder, name
}
