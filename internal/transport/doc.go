// Package transport groups the implementations of umad.Transport that need no adapter: demo (a fabric in memory),
// ibsim (the simulator's socket protocol) and replay (answers from a capture). Package inbox is their receive queue.
//
// A package belongs here if it carries or answers MADs. Timeouts, retries and write permission belong to the
// client in package umad.
package transport
