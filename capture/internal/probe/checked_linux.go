package probe

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"madsh/capture/internal/live"
	"madsh/capture/internal/tracefs"
)

// checkedRingSize holds about 18,000 MADs with their evidence.
const checkedRingSize = 16 << 20

// A watch is the pair of events through which one site is seen without BTF.
type watch struct {
	site site
	// group and event name the ordinary trace event, which comes first.
	group, event string
	// tracepoint is the raw one.
	tracepoint string
}

var (
	wireWatches = []watch{
		{atReceive, "ib_mad", "ib_mad_recv_done_handler", "ib_mad_recv_done_handler"},
		{atSend, "ib_mad", "ib_mad_ib_send_mad", "ib_mad_ib_send_mad"},
		{atResend, "ib_mad", "ib_mad_send_done_resend", "ib_mad_send_done_resend"},
	}
	localWatches = []watch{
		// This tracepoint's own event names no port, so the write that led to it stands in.
		{atLocalRequest, "ib_umad", "ib_umad_write", "ib_mad_handle_out_ib_smi"},
		{atLocalAnswer, "ib_umad", "ib_umad_read_recv", "ib_umad_read_recv"},
	}
)

// startChecked is start for a kernel that does not describe its MAD layer.
func (p *Probe) startChecked(selection live.Selection) error {
	dir, err := live.TracefsDir()
	if err != nil {
		return err
	}
	common, err := p.prepare(selection, checkedRingSize)
	if err != nil {
		return err
	}
	const noteSize = uint32(unsafe.Sizeof(note{}))
	byCPU, cpuErr := p.newMap(ebpf.MapSpec{
		Name: "madsh_notes", Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: noteSize, MaxEntries: uint32(sites)})
	byThread, threadErr := p.newMap(ebpf.MapSpec{
		Name: "madsh_writes", Type: ebpf.LRUHash, KeySize: 4, ValueSize: noteSize, MaxEntries: 4096})
	if err := cmp.Or(cpuErr, threadErr); err != nil {
		return err
	}
	code := finders{programs: common, notesByCPU: byCPU.FD(), notesByThread: byThread.FD()}
	p.checker = &checker{adapters: tracefs.ListAdapters()}

	if err := p.probeQueries(common, keepAnswer); err != nil {
		p.Gaps = append(p.Gaps, "the GIDs of sent MADs are inferred or missing: "+err.Error())
	}
	for _, w := range wireWatches {
		if err := p.watch(code, dir, w); err != nil {
			return err
		}
	}
	for _, w := range localWatches {
		if err := p.watch(code, dir, w); err != nil {
			p.Gaps = append(p.Gaps, "directed routes that end at this node will not be seen: "+err.Error())
			break
		}
	}
	return nil
}

// watch attaches a site's two programs. A tracepoint runs its handlers in the order in which they came.
func (p *Probe) watch(code finders, tracefsDir string, w watch) error {
	format, err := os.ReadFile(filepath.Join(tracefsDir, "events", w.group, w.event, "format"))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return errors.New("doing without BTF takes trace events, which this user may not read; run with sudo")
	case errors.Is(err, fs.ErrNotExist) && w.group == "ib_umad":
		return errors.New("the module ib_umad is not loaded, or has no trace events; run: sudo modprobe ib_umad")
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the kernel has no trace event %s; use an RDMA stack that has the ib_mad trace events",
			w.event)
	case err != nil:
		return err
	}
	fields := tracefs.ParseFormat(string(format))
	program, err := p.load(ebpf.TracePoint, func(b *builder) { code.takeNote(b, w.site, fields) })
	if err != nil {
		return err
	}
	eventLink, err := link.Tracepoint(w.group, w.event, program, nil)
	if err != nil {
		return fmt.Errorf("cannot attach to %s: %w", w.event, err)
	}
	p.eventLinks = append(p.eventLinks, eventLink)
	return p.recordAt(func(b *builder) { code.gather(b, w.site) }, w.tracepoint)
}
