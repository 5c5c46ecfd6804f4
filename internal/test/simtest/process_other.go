//go:build !linux

package simtest

import "os/exec"

func dieWithParent(*exec.Cmd) {}
