// Package peers checks madsh against programs that we did not write: ibsim,
// OpenSM, infiniband-diags, libibmad and tshark. It holds only tests, one file a topic.
package peers
