package server

import (
	"errors"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// processAttributes keeps Ctrl-C from reaching a server before the tests have
// ended, and the server from outliving the test bed.
func processAttributes(owner int) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if owner != 0 {
		attributes.Credential = &syscall.Credential{Uid: uint32(owner), Gid: uint32(owner)}
	}
	return attributes
}

// runChDB calls the library's clickhouse-local with args, and returns when that ends.
func runChDB(library string, args []string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	var (
		commandLine func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	purego.RegisterLibFunc(&commandLine, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, handle, "chdb_result_error")
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	result := commandLine(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	return errors.New("clickhouse-local ended: " + resultError(result))
}
