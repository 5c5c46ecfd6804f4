package repl_test

import (
	"fmt"

	"madsh/repl"
)

// Run one command of the shell, here on its demo fabric. A program's main passes the status to os.Exit.
func Example() {
	status := repl.Main([]string{"--demo", "--json", "sa", "get", "PathRecord", "SLID=2", "DLID=3", "--fields", "MTU"})
	fmt.Println("status", status)
	// Output:
	// {"MTU":4}
	// status 0
}
