// Package tools groups the programs that contributors run: the benchmark (bench), the generators of the reference
// pages (docgen) and of the sample captures (samples), and the release scripts (release).
//
// Nothing here is linked into the madsh binary.
package tools
