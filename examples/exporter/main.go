// Exporter serves every port's counters to Prometheus. It sweeps the fabric at each scrape, and never writes to it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	"madsh/umad"
	"madsh/umad/fabric"
	"madsh/umad/ibsim"
)

func main() {
	listen := flag.String("listen", "localhost:9683", "the address at which to serve /metrics")
	simulator := flag.String("ibsim", "", "an ibsim socket to use in place of this host's first active port")
	flag.Parse()

	transport, err := open(*simulator)
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("GET /metrics", handler(umad.NewClient(transport, umad.Options{Retries: 2})))
	server := http.Server{Addr: *listen, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func open(simulator string) (umad.Transport, error) {
	if simulator != "" {
		return ibsim.Dial(simulator, "")
	}
	return umad.Open("", 0)
}

func handler(client *umad.Client) http.HandlerFunc {
	var sweeping sync.Mutex // many scrapers must not flood the fabric
	return func(w http.ResponseWriter, r *http.Request) {
		sweeping.Lock()
		text, err := scrape(r.Context(), client)
		sweeping.Unlock()
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		fmt.Fprint(w, text)
	}
}

// scrape gives no series for what is unknown, since a zero would look like a reset.
func scrape(ctx context.Context, client *umad.Client) (string, error) {
	found, readings, err := fabric.Sweep(ctx, client)
	if err != nil {
		return "", err
	}
	for _, problem := range found.Problems {
		log.Print(problem)
	}
	var read, active, counts, saturated strings.Builder
	for _, r := range readings {
		p := r.Port
		labels := fmt.Sprintf(`node="%s",guid="%s",port="%d"`, escape(p.Node.Description), p.GUID, p.Number)
		fmt.Fprintf(&read, "ib_port_read{%s} %d\n", labels, bit(r.Err == nil))
		if p.State != 0 && p.Number != 0 {
			fmt.Fprintf(&active, "ib_port_active{%s} %d\n", labels, bit(p.State == umad.PortActive))
		}
		for _, c := range r.Counters {
			if c.Saturated { // it has stopped, so its rate would be a false zero
				fmt.Fprintf(&saturated, "ib_port_saturated{%s,counter=%q} 1\n", labels, c.Name)
			} else {
				fmt.Fprintf(&counts, "ib_port_count_total{%s,counter=%q} %d\n", labels, c.Name, c.Value)
			}
		}
	}
	return fmt.Sprintf("# TYPE ib_sweep_problems gauge\nib_sweep_problems %d\n", len(found.Problems)) +
		"# TYPE ib_port_read gauge\n" + read.String() +
		"# TYPE ib_port_active gauge\n" + active.String() +
		"# TYPE ib_port_count_total counter\n" + counts.String() +
		"# TYPE ib_port_saturated gauge\n" + saturated.String(), nil
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// escape makes a label's value of a node's description, which can hold any bytes.
func escape(text string) string { return escaper.Replace(strings.ToValidUTF8(text, "\uFFFD")) }

func bit(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
