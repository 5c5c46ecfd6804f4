// Package acceptance tests what every command must keep to, whoever wrote it:
// hostile captures take bounded memory, names stay text, keys stay hidden,
// nothing is written without leave, a lossy fabric gives no wrong answer, and a
// kill loses no earlier state. The tests walk the command table, so a new
// command is covered by its examples.
package acceptance
