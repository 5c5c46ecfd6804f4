// Package model groups what madsh knows about a fabric: nodes, cables and their files (topology), the names of
// nodes (names), and the fields of the attributes that describe them (smp).
//
// A package belongs here if it only holds or describes such facts. Code that sends MADs belongs under internal/fabric.
package model
