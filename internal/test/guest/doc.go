// Package guest tests madsh on a real Linux kernel, in a virtual machine. It
// has no code but tests.
//
// fetch-kernels.sh unpacks Debian's kernels into a cache. TestGuest boots each
// once under QEMU, with software emulation and no network, on an initramfs that
// holds busybox, the built madsh, its peers, and the test binary of package
// inside. That binary's results come back over a serial port, as subtests:
//
//	internal/test/guest/fetch-kernels.sh
//	go test ./internal/test/guest
//	go test ./internal/test/guest -v -run TestGuest/6.12/Sniff
//	go test ./internal/test/guest -run '^$' -bench Guest -benchtime 1x
//
// With -foreign it boots arm64 and ppc64le kernels instead, and runs the tests
// that need no peer. That takes minutes, so CI leaves it out:
//
//	internal/test/guest/fetch-kernels.sh 6.12-arm64 6.12-powerpc64le
//	go test ./internal/test/guest -foreign -timeout 30m
//
// The guest has two InfiniBand adapters cabled back to back (testdata/ibpair)
// and two soft-RoCE devices (testdata/roce). To add a test, write an ordinary one
// in package inside; if it needs another program, add that to the list in
// image_test.go.
package guest
