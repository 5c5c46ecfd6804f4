package probe

import (
	"errors"
	"io/fs"
	"runtime"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"madsh/capture/internal/live"
)

// overheard is what rdma_query_ah last said on one CPU: a route where there is BTF, and otherwise an answer.
// The answer's handle serves both.
type overheard struct {
	_ route // at the same place as a record's
	answer
	// The arguments of the call that is under way.
	askedHandle, answerAt uint64
}

var (
	handlePlace      = place{unsafe.Offsetof(overheard{}.handle), 8}
	attributesPlace  = place{unsafe.Offsetof(overheard{}.attributes), unsafe.Sizeof(answer{}.attributes)}
	handleBytesPlace = place{unsafe.Offsetof(overheard{}.handleBytes), unsafe.Sizeof(answer{}.handleBytes)}
	sourceGIDPlace   = place{unsafe.Offsetof(overheard{}.sourceGID), unsafe.Sizeof(answer{}.sourceGID)}
	askedHandlePlace = place{unsafe.Offsetof(overheard{}.askedHandle), 8}
	answerAtPlace    = place{unsafe.Offsetof(overheard{}.answerAt), 8}
)

var kprobeRegisters, hasKprobes = registersOf(runtime.GOARCH)

var errNoKprobes = errors.New("madsh has no kprobes for " + runtime.GOARCH)

// overhearRoutes switches on the ordinary send events, and listens to what the driver tells them.
func (p *Probe) overhearRoutes(code programs) (err error) {
	if !hasKprobes {
		return errNoKprobes
	}
	if _, err := live.TracefsDir(); err != nil {
		return err
	}
	defer func() {
		if errors.Is(err, fs.ErrPermission) {
			err = errors.New("reading them takes kprobes and tracefs; run as root to have them")
		}
	}()
	trigger, err := p.load(ebpf.TracePoint, func(*builder) {})
	if err != nil {
		return err
	}
	for _, name := range sendEvents {
		if err := p.keep(link.Tracepoint("ib_mad", name, trigger, nil)); err != nil {
			return err
		}
	}
	return p.probeQueries(code, keepRoute)
}

// probeQueries runs two programs around each call of rdma_query_ah.
func (p *Probe) probeQueries(code programs, keep func(*builder)) error {
	if !hasKprobes {
		return errNoKprobes
	}
	onEntry, err := p.load(ebpf.Kprobe, code.queryEntry)
	if err != nil {
		return err
	}
	onReturn, err := p.load(ebpf.Kprobe, func(b *builder) { code.queryReturn(b, keep) })
	if err != nil {
		return err
	}
	if err := p.keep(link.Kprobe("rdma_query_ah", onEntry, nil)); err != nil {
		return err
	}
	return p.keep(link.Kretprobe("rdma_query_ah", onReturn, nil))
}

// queryEntry runs on the call rdma_query_ah(struct ib_ah *, struct rdma_ah_attr *).
func (p programs) queryEntry(b *builder) {
	b.lookup(p.overheard, exit)
	b.emit(asm.Mov.Reg(outReg, asm.R0))
	b.set(handlePlace, 0)
	b.emit(asm.LoadMem(asm.R0, contextReg, kprobeRegisters.firstArgument, asm.DWord))
	b.store(askedHandlePlace)
	b.emit(asm.LoadMem(asm.R0, contextReg, kprobeRegisters.secondArgument, asm.DWord))
	b.store(answerAtPlace)
}

// queryReturn runs when that call returns. Trace events cannot be preempted, so it is on the same CPU.
func (p programs) queryReturn(b *builder, keep func(*builder)) {
	b.emit(asm.LoadMem(asm.R0, contextReg, kprobeRegisters.returnValue, asm.DWord), asm.JNE.Imm32(asm.R0, 0, exit))
	b.lookup(p.overheard, exit)
	b.emit(asm.Mov.Reg(outReg, asm.R0))
	keep(b)
	b.fetch(asm.R0, askedHandlePlace.offset)
	b.store(handlePlace)
}
