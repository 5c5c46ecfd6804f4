// Package model is what madsh knows of a fabric, and when it learnt it.
//
// A [State] is the fabric at one moment: its nodes and cables, and the last value of each attribute that a node gave.
// A [Tracker] builds one from the frames of a capture, and reports each [Change] on the way.
//
// A node is its GUID. A LID, a route and a name are things that it has for a while. What was not seen is unknown,
// which is neither absent nor zero: a port with no peer has no cable only if its PortInfo says that it is down.
//
// Under it are the files that describe a topology (topology), the names of nodes (names), handles to common fields
// (smp), and analyses of a state, which follow routes on a [SwitchGraph]. Code that sends MADs belongs under
// internal/fabric.
package model
