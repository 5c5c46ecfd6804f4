// Package layouts holds the tests that compare package decode's table with
// libibmad, tshark, OpenSM's header and the kernel's headers. Each disagreement
// must have its row in docs/verification.md, and each row must still be true.
package layouts
