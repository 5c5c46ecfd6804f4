package inside

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"madsh/decode"
)

// BenchmarkBurst sends 100,000 MADs as fast as one process can, while madsh
// sniffs. It fails if any is lost. Its memory is read after each quarter.
func BenchmarkBurst(b *testing.B) {
	const burst = 100_000
	overIB, overRoCE := decode.Address{LID: 2, QP: 1}, decode.Address{GID: roceGID(2), QP: 1}
	for _, c := range []struct {
		name, flags, from string
		to                decode.Address
		sightings         int // of each MAD
	}{
		{"eBPF-to-text", "", "ibp0", overIB, 2},
		{"eBPF-to-file", "-w FILE", "ibp0", overIB, 2},
		{"interface", "-i eth0", "rxe0", overRoCE, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			file := filepath.Join(b.TempDir(), "burst.pcap")
			const quarters = 4
			want := (burst + 2*(quarters+1)) * c.sightings // each flood ends with a query
			sniffer := startSniffer(b, nil, fmt.Sprint(strings.Replace(c.flags, "FILE", file, 1), " -c ", want))
			transport := open(b, c.from)
			began := time.Now()
			for quarter := 1; quarter <= quarters; quarter++ {
				flood(b, transport, c.to, burst/quarters)
				b.ReportMetric(sniffer.kilobytes("VmRSS")/1024, fmt.Sprintf("MiB@%d/%d", quarter, quarters))
			}
			elapsed := time.Since(began)
			flood(b, transport, c.to, 0)
			if !eventually(sniffer.ended) { // it is waiting for MADs that it lost
				<-sniffer.signal(os.Interrupt).done
			}
			seen := strings.Count(sniffer.stdout.String(), "\n")
			if strings.Contains(c.flags, "FILE") {
				_, seen = readCapture(b, file)
			}
			if seen != want {
				b.Errorf("%d MADs seen of %d, in %v:\n%s", seen, want, elapsed, sniffer.stderr.String())
			}
			b.ReportMetric(float64(seen), "seen")
			b.ReportMetric(float64(burst*c.sightings)/elapsed.Seconds(), "seen/s")
		})
	}
}

// kilobytes reads a line of the process's status.
func (p *process) kilobytes(name string) (n float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	check(p.t, err)
	_, value, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(value, &n)
	check(p.t, err)
	return n
}
