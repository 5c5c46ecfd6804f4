package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// historyMemory holds at both lengths, since the fabric is the same.
const historyMemory = 48 << 20

// Histories runs timeline and explain beside decode, on so many MADs of a subnet manager's sweeps, and then on ten
// times as many.
func Histories(madsh, dir string, mads, runs int, report func(Row)) error {
	path := filepath.Join(dir, largeCapture)
	for _, length := range []int{mads, 10 * mads} {
		if err := writeFile(path, WriteHistory, length); err != nil {
			return err
		}
		command := func(name string) func() (Run, error) {
			return func() (Run, error) { return measure(name, exec.Command(madsh, name, path), 0, 3) }
		}
		times, err := inTurn(runs, time.Minute, command("decode"), command("timeline"), command("explain"))
		if err != nil {
			return err
		}
		for _, ours := range times[1:] {
			report(Row{
				Work: fmt.Sprintf("%s, %d MADs of sweeps", ours.Name, length), Ours: ours, Theirs: times[0],
				MaxSlowdown: 4, MaxMemory: historyMemory,
			})
		}
	}
	return nil
}
