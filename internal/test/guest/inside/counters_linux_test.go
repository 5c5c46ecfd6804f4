package inside

import "testing"

func TestCountersComeFromSysfsWithoutRoot(t *testing.T) {
	// The emulated adapter's symbol errors are a hundred times its LID.
	contains(t, run(t, "madsh counters 2 --json -t 5000"), `"lid":2,"port":1,`, `"SymbolErrorCounter":200,`, `"data_bits":64`)
	contains(t, startWith(t, nobody(), "madsh counters --sysfs -C ibp1 --json").exits(0), `"lid":2,"port":1,`, `"SymbolErrorCounter":200,`, `"data_bits":64`)

	unasked := startWith(t, nobody(), "madsh counters self -C ibp0 --json")
	contains(t, unasked.exits(0), `"SymbolErrorCounter":100,`)
	contains(t, unasked.output(), "from sysfs instead")
}
