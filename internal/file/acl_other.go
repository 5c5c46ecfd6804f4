//go:build !linux

package file

import "os"

func copyACL(*os.File, string) error { return nil }
