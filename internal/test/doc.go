// Package test groups the tests that span packages (acceptance, guest and peers), and the helpers that tests and
// benchmarks share (fabrictest, simtest and testenv).
//
// A test of one package stays in that package. Nothing here is linked into the madsh binary.
package test
