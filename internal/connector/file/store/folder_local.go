package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/lockfile"
)

// LocalDestination returns the file, folder or named pipe of a path, or standard output for "-".
func LocalDestination(name string) Destination {
	if name == "-" {
		return streamTo("stdout", func() (io.WriteCloser, error) { return keptOpen{os.Stdout}, nil })
	}
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return streamTo(name, func() (io.WriteCloser, error) { return os.OpenFile(name, os.O_WRONLY, 0) })
	}
	folder, base := SplitDestination(filepath.ToSlash(name))
	if err == nil && !info.IsDir() {
		folder, base = filepath.Split(name)
	}
	return Destination{Folder: &diskFolder{root: cmp.Or(filepath.FromSlash(folder), ".")}, Name: base}
}

type diskFolder struct {
	root string
	// made is the highest folder that a hold had to make.
	made atomic.Pointer[string]
}

func (f *diskFolder) Path(name string) string     { return filepath.Join(f.root, filepath.FromSlash(name)) }
func (f *diskFolder) Location(name string) string { return "file:" + absolute(f.Path(name)) }

// Close removes the folders that were made for a run that wrote nothing.
func (f *diskFolder) Close() error {
	if made := f.made.Load(); made != nil {
		prune(absolute(f.root), filepath.Dir(*made))
	}
	return nil
}

// prune removes a folder and those above it while they are empty, and stops at keep.
func prune(folder, keep string) {
	for folder != keep && syscall.Rmdir(folder) == nil {
		folder = filepath.Dir(folder)
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (f *diskFolder) Find(_ context.Context, name string) (*File, error) {
	if info, err := os.Stat(f.Path(name)); isAbsent(err) || err == nil && info.IsDir() {
		return nil, nil
	}
	file, err := stat(f.Path(name))
	return &file, err
}

func (f *diskFolder) Below(ctx context.Context, folder string) (map[string]File, error) {
	files := map[string]File{}
	if info, err := os.Stat(f.Path(folder)); isAbsent(err) || err == nil && !info.IsDir() {
		return files, nil
	}
	return files, fs.WalkDir(os.DirFS(f.Path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return unreadable(err)
		}
		if name = folder + "/" + name; !entry.IsDir() {
			files[name], err = stat(f.Path(name))
		}
		return errors.Join(err, ctx.Err())
	})
}

func (f *diskFolder) Hold(ctx context.Context, name string, _ func(error)) (Hold, error) {
	var missing *string
	for folder := absolute(f.root); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = new(folder)
	}
	f.made.CompareAndSwap(nil, missing)
	if err := os.MkdirAll(f.root, 0o777); err != nil {
		return nil, unwritable(f.root, err)
	}
	h := &diskHold{folder: f, drafts: f.Path(fmt.Sprintf(".%s%016x", connector.OwnPrefix, xxh3.HashString(strings.ToLower(name))))}
	var err error
	if h.unlock, err = lockfile.Take(ctx, h.drafts+".lock"); errors.Is(err, lockfile.ErrTaken) {
		return nil, fault.New(fault.Held, "another run is writing %s", f.Path(name)).Fix("Wait for it to end, or stop it.")
	} else if err != nil {
		return nil, unwritable(f.root, err)
	}
	if err := errors.Join(os.RemoveAll(h.drafts), os.Mkdir(h.drafts, 0o700)); err != nil {
		h.Release()
		return nil, unwritable(f.root, err)
	}
	return h, nil
}

func unwritable(name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if detail, ok := errors.AsType[*fs.PathError](err); ok {
		err = detail.Err
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.Fail("cannot write %s: %w", name, err).Fix("Free some space. The new file needs room beside the old one.")
	}
	return fault.Fail("cannot write %s: %w", name, err).Fix("Check the path, and that this user may write in its folder.")
}

type diskHold struct {
	folder *diskFolder
	// drafts is a hidden folder on the same disk, so that a commit is a rename.
	drafts  string
	created atomic.Int64
	unlock  func()
}

func (h *diskHold) Release() {
	_ = os.RemoveAll(h.drafts) // or else the next holder will
	h.unlock()
}

func (h *diskHold) Create(_ context.Context, name string) (Draft, error) {
	file, err := os.Create(filepath.Join(h.drafts, fmt.Sprint(h.created.Add(1))))
	if err != nil {
		return nil, unwritable(h.folder.Path(name), err)
	}
	return &diskDraft{file: file, path: h.folder.Path(name)}, nil
}

func (h *diskHold) Remove(_ context.Context, name string) error {
	path := h.folder.Path(name)
	if err := os.Remove(path); err != nil && !isAbsent(err) {
		return unwritable(path, err)
	}
	prune(filepath.Dir(path), filepath.Clean(h.folder.root))
	return nil
}

func (h *diskHold) Swap(_ context.Context, from, to string) error {
	from, to = h.folder.Path(from), followLinks(h.folder.Path(to))
	old, err := os.Stat(to)
	if err != nil {
		err = os.Rename(from, to)
	} else if err = os.Chmod(from, old.Mode()); err == nil && exchange(from, to) != nil {
		aside := from + ".old"
		if err = os.Rename(to, aside); err == nil {
			err = errors.Join(os.Rename(from, to), os.Rename(aside, from))
		}
	}
	syncFolder(filepath.Dir(to))
	return unwritable(to, err)
}

func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// syncFolder makes a rename outlast a power cut, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

type diskDraft struct {
	file *os.File
	path string
}

func (d *diskDraft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, unwritable(d.path, err)
}

func (d *diskDraft) Close() error {
	return unwritable(d.path, cmp.Or(d.file.Sync(), d.file.Close()))
}

func (d *diskDraft) Commit(context.Context) error {
	path := followLinks(d.path)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if old, absent := os.Stat(path); absent == nil { // a private file stays private
		err = os.Chmod(d.file.Name(), old.Mode().Perm())
	}
	if err == nil {
		err = os.Rename(d.file.Name(), path)
	}
	syncFolder(filepath.Dir(path))
	return unwritable(d.path, err)
}

func (d *diskDraft) Abort() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}
