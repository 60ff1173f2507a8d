package editor

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// draft is a manifest file and the edits that have not been saved to it.
type draft struct {
	path string

	mutex sync.Mutex
	saved *version
	// edits are in order, each with the version that it led to.
	edits []step
	// revision counts every change, so that a page knows when to look again.
	revision int
}

// version is a manifest's text, which is valid. It never changes.
type version struct {
	text     []byte
	manifest *manifest.Manifest
}

type step struct {
	change func(*version) ([]byte, error)
	result *version
}

func openDraft(path string) (*draft, error) {
	m, err := manifest.Load(path) // for its refusals, which say more than os.ReadFile's
	if err != nil {
		return nil, err
	}
	if m.Source.URL == "-" || m.Sink.URL == "-" {
		return nil, fault.Refuse("a pipe can be used only once, so its manifest cannot be edited").Fix("Name a file in its place.")
	}
	d := &draft{path: path}
	return d, d.discard()
}

func (d *draft) parse(text []byte, err error) (*version, error) {
	if err != nil {
		return nil, err
	}
	m, err := manifest.Parse(text, d.path, os.LookupEnv)
	return &version{text, m}, err
}

func (d *draft) current() *version {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.last()
}

func (d *draft) last() *version {
	if len(d.edits) == 0 {
		return d.saved
	}
	return d.edits[len(d.edits)-1].result
}

func (d *draft) apply(change func(*version) ([]byte, error)) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	result, err := d.parse(change(d.last()))
	if err == nil && !bytes.Equal(result.text, d.last().text) {
		d.edits, d.revision = append(d.edits, step{change, result}), d.revision+1
	}
	return err
}

func (d *draft) undo() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.edits, d.revision = d.edits[:max(len(d.edits)-1, 0)], d.revision+1
	return nil
}

// discard reads the file again, and drops the edits.
func (d *draft) discard() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.reload(nil)
}

// reapply reads the file again, and makes the same edits to it.
func (d *draft) reapply() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.reload(d.edits)
}

func (d *draft) reload(edits []step) error {
	saved, err := d.parse(os.ReadFile(d.path))
	var redone []step
	for last := saved; err == nil && len(redone) < len(edits); {
		change := edits[len(redone)].change
		last, err = d.parse(change(last))
		redone = append(redone, step{change, last})
	}
	if err == nil {
		d.saved, d.edits, d.revision = saved, redone, d.revision+1
	}
	return err
}

func (d *draft) changedOnDisk() bool {
	text, err := os.ReadFile(d.path)
	return err != nil || !bytes.Equal(text, d.saved.text)
}

type draftStatus struct {
	File     string `json:"file"`
	Revision int    `json:"revision"`
	Edits    int    `json:"edits"`
	// Conflict says why the file's change on disk has not been taken over.
	Conflict string `json:"conflict"`
}

var errChanged = errors.New("the file has changed on disk since it was read")

// status follows a file that has changed, unless that would lose edits.
func (d *draft) status() draftStatus {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var conflict string
	if changed := d.changedOnDisk(); changed && len(d.edits) > 0 {
		conflict = errChanged.Error()
	} else if changed {
		if err := d.reload(nil); err != nil {
			conflict = fault.WithoutPasswords(err.Error())
		}
	}
	return draftStatus{File: filepath.Base(d.path), Revision: d.revision, Edits: len(d.edits), Conflict: conflict}
}

// onDisk returns the manifest, if the file says the same.
func (d *draft) onDisk() (*manifest.Manifest, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case len(d.edits) > 0:
		return nil, errors.New("save the edits first, since a run follows the file")
	case d.changedOnDisk():
		return nil, errChanged
	}
	return d.saved.manifest, nil
}

// save writes the version that has been checked.
func (d *draft) save(checked *version) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case checked != d.last():
		return errors.New("it was edited while it was being checked; save again")
	case d.changedOnDisk():
		return errChanged
	}
	if err := replaceFile(d.path, checked.text); err != nil {
		return err
	}
	d.saved, d.edits, d.revision = checked, nil, d.revision+1
	return nil
}

// replaceFile leaves the old text or the new, and keeps the file's mode and any link to it.
func replaceFile(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".intact-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Chmod(old.Mode()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
