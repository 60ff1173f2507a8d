package verify

import (
	"bufio"
	"io"
	"math"
	"os"
)

const fileBuffer = 32 << 10

// tempFile is a file that only this process can reach.
type tempFile struct {
	*os.File
	linked bool
}

// newTempFile unlinks the file at once where the system allows it, so that not even a killed process leaves it behind.
func newTempFile(folder string) (tempFile, error) {
	file, err := os.CreateTemp(folder, "intact-verify-")
	if err != nil {
		return tempFile{}, err
	}
	return tempFile{file, os.Remove(file.Name()) != nil}, nil
}

func (f tempFile) fromStart() *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f.File, 0, math.MaxInt64), fileBuffer)
}

// close does nothing for the zero value.
func (f tempFile) close() {
	if _ = f.Close(); f.linked {
		_ = os.Remove(f.Name())
	}
}
