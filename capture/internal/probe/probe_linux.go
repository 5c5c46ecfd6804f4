package probe

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"madsh/capture/internal/live"
)

// ringSize holds about 21,000 MADs.
const ringSize = 8 << 20

var sendEvents = []string{"ib_mad_ib_send_mad", "ib_mad_send_done_resend"}

var errUnknownLayer = errors.New("this kernel's MAD layer is not one that madsh knows")

// Probe is a [live.Feed] of whole MADs.
type Probe struct {
	// Gaps says what the probe cannot see, and how to mend that.
	Gaps []string

	types     kernelTypes // only while opening
	lost      *ebpf.Map
	recorders []*ebpf.Program // the programs that write records
	links     []link.Link
	owned     []io.Closer
	reader    *ringbuf.Reader
	sample    ringbuf.Record
	record    record
	boot      time.Time

	// Only a probe without BTF has these.
	checker    *checker
	eventLinks []link.Link // the programs on ordinary trace events
}

// Open starts copying the selected MADs. Its error names the cause and the remedy.
func Open(selection live.Selection) (*Probe, error) {
	if err := checkPrivilege(); err != nil {
		return nil, err
	}
	types, typesErr := loadKernelTypes()
	if typesErr == nil {
		p, err := open(types, selection)
		if !errors.Is(err, errUnknownLayer) {
			return p, err
		}
		typesErr = err
	}
	p, err := open(nil, selection)
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", typesErr, err)
	}
	return p, nil
}

// open does without BTF if there are no types.
func open(types kernelTypes, selection live.Selection) (*Probe, error) {
	p := &Probe{types: types, boot: live.BootTime()}
	start := p.start
	if types == nil {
		start = p.startChecked
	}
	if err := start(selection); err != nil {
		p.detach()
		p.Close()
		return nil, explain(err)
	}
	p.types = nil
	return p, nil
}

func checkPrivilege() error {
	var missing []string
	if !live.Capable(unix.CAP_BPF) {
		missing = append(missing, "CAP_BPF")
	}
	if !live.Capable(unix.CAP_PERFMON) {
		missing = append(missing, "CAP_PERFMON")
	}
	if len(missing) == 0 || live.Capable(unix.CAP_SYS_ADMIN) {
		return nil
	}
	program, _ := os.Executable()
	return fmt.Errorf("this process lacks %s; run with sudo, or trust everyone who can run it: "+
		"sudo setcap cap_bpf,cap_perfmon+ep %s",
		strings.Join(missing, " and "), program)
}

func explain(err error) error {
	var refusal *ebpf.VerifierError
	switch {
	case errors.As(err, &refusal) && slices.ContainsFunc(refusal.Log, func(line string) bool {
		return strings.Contains(line, "unknown func bpf_probe_read") ||
			strings.Contains(line, "cannot use helper bpf_probe_read")
	}):
		return errors.New("the kernel does not let eBPF read its memory; if it is locked down, " +
			"boot with lockdown=integrity")
	case errors.Is(err, unix.EPERM):
		return errors.New("the kernel refused eBPF despite this process's capabilities: " +
			"a container's seccomp profile, " +
			"a user namespace or a security module is in the way; run on the host itself")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported):
		return fmt.Errorf("this kernel lacks the eBPF of Linux 5.11 (%w); use a later one", err)
	}
	return err
}

// newMap returns a map that lasts as long as the probe.
func (p *Probe) newMap(spec ebpf.MapSpec) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(&spec)
	if err != nil {
		return nil, fmt.Errorf("cannot create an eBPF map: %w", err)
	}
	p.owned = append(p.owned, m)
	return m, nil
}

// prepare makes the maps that every probe has.
func (p *Probe) prepare(selection live.Selection, ringBytes uint32) (programs, error) {
	// Older kernels count maps against this limit. Where it cannot be raised, they may fit anyway.
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	var maps []*ebpf.Map
	for _, spec := range []ebpf.MapSpec{
		{Name: "madsh_ring", Type: ebpf.RingBuf, MaxEntries: ringBytes},
		{Name: "madsh_lost", Type: ebpf.Array, KeySize: 4, ValueSize: 8, MaxEntries: 1},
		{Name: "madsh_route", Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: uint32(unsafe.Sizeof(overheard{})),
			MaxEntries: 1},
	} {
		m, err := p.newMap(spec)
		if err != nil {
			return programs{}, err
		}
		maps = append(maps, m)
	}
	reader, err := ringbuf.NewReader(maps[0])
	if err != nil {
		return programs{}, err
	}
	p.reader = reader
	p.lost = maps[1]
	p.owned = append(p.owned, reader)
	return programs{selection: selection, ring: maps[0].FD(), lost: maps[1].FD(), overheard: maps[2].FD()}, nil
}

func (p *Probe) start(selection live.Selection) error {
	code, err := p.prepare(selection, ringSize)
	if err != nil {
		return err
	}
	_, noUmad := p.types.structure("ib_umad_packet")
	code.umad = noUmad == nil

	// A tracepoint runs its handlers in the order in which they came, and these must be first.
	if err := p.overhearRoutes(code); err != nil {
		detach(p.links)
		p.links = nil
		p.Gaps = append(p.Gaps,
			"the destinations of the kernel's own MADs are inferred, and missing from CM requests: "+err.Error())
	}
	if err := cmp.Or(
		p.recordAt(code.receive, "ib_mad_recv_done_handler"),
		p.recordAt(code.send, sendEvents...),
		p.recordAt(code.localRequest, "ib_mad_handle_out_ib_smi"),
	); err != nil {
		return err
	}
	const noAnswers = "answers to directed routes that end at this node will not be seen: "
	if noUmad != nil {
		p.Gaps = append(p.Gaps, noAnswers+"the module ib_umad is not loaded, or has no BTF; run: sudo modprobe ib_umad")
	} else if err := p.recordAt(code.localAnswer, "ib_umad_read_recv"); err != nil {
		p.Gaps = append(p.Gaps, noAnswers+err.Error())
	}
	return nil
}

func (p *Probe) load(kind ebpf.ProgramType, write func(*builder)) (*ebpf.Program, error) {
	b := newBuilder(p.types)
	write(b)
	code, err := b.finish()
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errUnknownLayer, err)
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "madsh", Type: kind, Instructions: code, License: "Dual MIT/GPL",
		// The kernel ignores this. Left at zero, it is looked up in /proc/self/mem, which setcap closes.
		KernelVersion: 5 << 16,
	})
	if err != nil {
		return nil, fmt.Errorf("the kernel refused an eBPF program: %w", err)
	}
	p.owned = append(p.owned, program)
	return program, nil
}

func (p *Probe) keep(l link.Link, err error) error {
	if err == nil {
		p.links = append(p.links, l)
	}
	return err
}

func (p *Probe) recordAt(write func(*builder), tracepoints ...string) error {
	program, err := p.load(ebpf.RawTracepoint, write)
	if err != nil {
		return err
	}
	p.recorders = append(p.recorders, program)
	for _, name := range tracepoints {
		err := p.keep(link.AttachRawTracepoint(link.RawTracepointOptions{Name: name, Program: program}))
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the kernel has no tracepoint %s; use an RDMA stack that has the ib_mad trace events",
				name)
		} else if err != nil {
			return fmt.Errorf("cannot attach to %s: %w", name, err)
		}
	}
	return nil
}

// detach closes links side by side, because each waits out a grace period of the kernel's.
func detach(links []link.Link) {
	var group sync.WaitGroup
	for _, l := range links {
		group.Go(func() { l.Close() })
	}
	group.Wait()
}

// detach removes the ordinary events' programs last, since a MAD that has no note counts as lost.
func (p *Probe) detach() {
	detach(p.links)
	detach(p.eventLinks)
}

// Read implements [live.Feed].
func (p *Probe) Read(e *live.Event) error {
	if err := p.reader.ReadInto(&p.sample); errors.Is(err, ringbuf.ErrFlushed) {
		return io.EOF
	} else if err != nil {
		return fmt.Errorf("cannot read the kernel's ring buffer: %w", err)
	}
	if p.checker != nil {
		p.checker.event(p.sample.RawSample, e, p.boot)
		return nil
	}
	live.Fill(&p.record, p.sample.RawSample)
	p.record.event(e, p.boot)
	return nil
}

// Stop implements [live.Feed].
func (p *Probe) Stop() {
	p.detach()
	_ = p.reader.Flush() // fails only once closed
}

// Lost counts the MADs that met a full ring, or a program that was already running on their CPU.
func (p *Probe) Lost() uint64 {
	var lost uint64
	_ = p.lost.Lookup(uint32(0), &lost) // an array's elements always exist
	for _, program := range p.recorders {
		if stats, err := program.Stats(); err == nil {
			lost += stats.RecursionMisses
		}
	}
	return lost
}

// Checked reports whether the probe does without BTF, and so checks each MAD against its trace event.
// Of a MAD that fails, Read gives only the header.
func (p *Probe) Checked() bool { return p.checker != nil }

// Close implements [live.Feed].
func (p *Probe) Close() (err error) {
	for _, c := range p.owned {
		err = errors.Join(err, c.Close())
	}
	return err
}
