//go:build !linux

package server

import (
	"errors"
	"syscall"
)

func processAttributes(int) *syscall.SysProcAttr { return nil }

func runChDB(string, []string) error {
	return errors.New("the test bed starts ClickHouse on Linux only: use the servers of compose.yaml")
}
