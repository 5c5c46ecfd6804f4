package counters

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"

	"madsh/internal/fabric"
	"madsh/internal/text"
	"madsh/umad"
)

const metricPrefix = "madsh_port_"

// WritePrometheus writes samples in Prometheus' text format. A counter that a
// port lacks has no series. A port's labels leave out its LID, which can change.
func WritePrometheus(w io.Writer, samples []Sample, namer fabric.Namer) error {
	m := metrics{out: bufio.NewWriterSize(w, 64<<10), samples: samples, labels: make([]string, len(samples))}
	for i := range samples {
		p := samples[i].Port
		port := "sum"
		if samples[i].Terms == nil {
			port = strconv.Itoa(int(p.Number))
		}
		m.labels[i] = with(label("node", namer.Node(p.Node)), "guid", IDOf(p).GUID.String(), "port", port)
	}
	m.family("up", "gauge", "Whether the port's counters could be read.", func(s *Sample, series seriesFunc) {
		series("", oneIf(s.Err == nil), 1)
	})
	m.links("link_up", "Whether the link is Active.", func(s *Sample) uint64 {
		return oneIf(s.State == umad.PortActive)
	})
	m.links("link_state", "1 Down, 2 Init, 3 Armed, 4 Active.", func(s *Sample) uint64 { return uint64(s.State) })
	m.links("physical_state", "2 Polling, 3 Disabled, 5 LinkUp, and so on, as in PortInfo.", func(s *Sample) uint64 {
		return uint64(s.Physical)
	})
	const infoHelp = "The port's LID, and the other end of its cable if that is known."
	m.family("info", "gauge", infoHelp, func(s *Sample, series seriesFunc) {
		if errors.Is(s.Err, errAbsent) {
			return
		}
		more := with("", "lid", strconv.Itoa(int(s.Port.EndPort().LID)), "type", s.Port.Node.Type.String())
		if peer := s.Port.Peer; peer != nil && s.Terms == nil {
			more = with(more, "peer", namer.Node(peer.Node), "peer_port", strconv.Itoa(int(peer.Number)))
		}
		series(more, 1, 1)
	})
	const capacityHelp = "The most that the link carries each way."
	m.family("capacity_bytes_per_second", "gauge", capacityHelp, func(s *Sample, series seriesFunc) {
		if s.Capacity > 0 {
			series("", uint64(s.Capacity), 1)
		}
	})
	for counter := range AllCounters.All() {
		scale := uint64(1)
		help := counter.String() + "."
		if Data.Has(counter) {
			scale = WordSize
			help = counter.String() + ", in bytes."
		}
		m.family(metricName(counter), "counter", help, func(s *Sample, series seriesFunc) {
			if s.Err == nil && s.Has.Has(counter) {
				series("", s.Values[counter], scale)
			}
		})
	}
	m.marks("saturated", "The counter has stopped at its maximum, so its rate is unknown.",
		func(s *Sample) CounterSet { return s.Saturated })
	m.marks("lower_bound", "The counter has missed counts, so its true value may be greater.",
		func(s *Sample) CounterSet { return s.LowerBound })
	return m.out.Flush()
}

func oneIf(is bool) uint64 {
	if is {
		return 1
	}
	return 0
}

type metrics struct {
	out     *bufio.Writer // keeps its first error for Flush
	samples []Sample
	labels  []string
}

// seriesFunc writes one line, whose value is a count times a scale.
type seriesFunc func(moreLabels string, count, scale uint64)

// family writes all of one metric's series together, as the format demands.
func (m *metrics) family(name, kind, help string, each func(*Sample, seriesFunc)) {
	name = metricPrefix + name
	head := "# HELP " + name + " " + help + "\n# TYPE " + name + " " + kind + "\n"
	var labels string
	var line []byte
	series := func(more string, count, scale uint64) {
		line = append(append(append(line[:0], head...), name...), '{')
		line = append(append(append(line, labels...), more...), "} "...)
		if value := count * scale; value/scale == count {
			line = strconv.AppendUint(line, value, 10)
		} else {
			line = strconv.AppendFloat(line, float64(count)*float64(scale), 'g', -1, 64)
		}
		line = append(line, '\n')
		head = ""
		_, _ = m.out.Write(line)
	}
	for i := range m.samples {
		labels = m.labels[i]
		each(&m.samples[i], series)
	}
}

// links writes a gauge for each port whose link's state is known.
func (m *metrics) links(name, help string, value func(*Sample) uint64) {
	m.family(name, "gauge", help, func(s *Sample, series seriesFunc) {
		if s.State != 0 {
			series("", value(s), 1)
		}
	})
}

func (m *metrics) marks(name, help string, which func(*Sample) CounterSet) {
	m.family(name, "gauge", help, func(s *Sample, series seriesFunc) {
		for counter := range which(s).All() {
			series(","+label("counter", metricName(counter)), 1, 1)
		}
	})
}

// label first makes the text printable, which leaves no newline and no invalid UTF-8.
func label(name, value string) string {
	value = text.Printable(value)
	return name + `="` + strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`) + `"`
}

// metricName turns PortXmitData into xmit_bytes_total, and VL15Dropped into vl15_dropped_total.
func metricName(counter Counter) string {
	name := strings.TrimSuffix(strings.TrimPrefix(counter.String(), "Port"), "Counter")
	name = strings.Replace(strings.Replace(name, "Data", "Bytes", 1), "Pkts", "Packets", 1)
	var snake []rune
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) && !unicode.IsUpper(rune(name[i-1])) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake) + "_total"
}
