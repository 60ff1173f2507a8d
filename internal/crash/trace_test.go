//go:build linux

package crash

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runTraced is run for a sink with no connection. The steps are system calls, and the blow is a kill before one.
func (tr *trial) runTraced(f fault) (o outcome, steps []step, struck bool) {
	runtime.LockOSThread() // the thread that starts a tracee is its tracer
	defer runtime.UnlockOSThread()
	must := func(err error) {
		tr.Helper()
		if err != nil && !errors.Is(err, unix.ESRCH) { // the thread has been killed
			tr.Fatal(err)
		}
	}
	output, err := os.Create(filepath.Join(tr.dir, "output"))
	must(err)
	defer output.Close()
	cmd := tr.command(tr.Context(), "run")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	must(cmd.Start())
	defer func() { _ = cmd.Wait() }() // which only frees its resources, since the loop has reaped it
	program := cmd.Process.Pid

	const callStop = unix.SIGTRAP | 0x80
	for counted := 0; ; {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-program, &status, unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		must(err)
		signal := status.StopSignal()
		switch {
		case !status.Stopped() && thread == program:
			text, err := os.ReadFile(output.Name())
			must(err)
			return outcome{status.ExitStatus(), string(text)}, steps, struck
		case !status.Stopped() || struck:
			continue
		case signal == unix.SIGTRAP || signal == unix.SIGSTOP: // the start of the program or of a thread
			must(unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL))
			signal = 0
		case signal == callStop:
			signal = 0
			if s, ok := fileCall(thread, tr.sink.Name); ok {
				if steps = append(steps, s); f.anyStep || s.statement != "" {
					counted++
				}
				if struck = f.blow == kill && counted == f.nth+1; struck {
					must(cmd.Process.Kill())
					continue
				}
			}
		}
		must(unix.PtraceSyscall(thread, int(signal)))
	}
}

// fileCall returns the call that a stopped thread is about to make, if it changes a file.
// The durable one is the sync of the database, after which SQLite commits by removing its journal.
func fileCall(thread int, database string) (s step, ok bool) {
	var call struct { // the start of struct ptrace_syscall_info
		op                 uint8
		_                  [23]byte
		number, descriptor uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if errno != 0 || call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return s, false
	}
	switch call.number {
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, call.descriptor)); path == database {
			s.statement = "sync"
		}
		return s, true
	case unix.SYS_PWRITE64, unix.SYS_FTRUNCATE:
		return s, true
	}
	return s, false
}
