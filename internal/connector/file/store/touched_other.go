//go:build !linux && !darwin

package store

import "io/fs"

func touched(fs.FileInfo) int64 { return 0 }
