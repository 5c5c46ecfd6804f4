package probe

import (
	"unsafe"

	"github.com/cilium/ebpf/asm"

	"madsh/capture/internal/live"
	"madsh/decode"
)

// programs writes the programs of one probe.
type programs struct {
	selection live.Selection
	// The maps' file descriptors.
	ring, lost, overheard int
	// umad says that the kernel's types include ib_umad's.
	umad bool
}

const (
	permissiveLID = int32(decode.PermissiveLID)
	responseBit   = 0x80
	grhFlag       = 1 // both IB_WC_GRH and IB_AH_GRH
)

// rmppHeaderSizes are the lengths of a segment's headers: vendor, SA and device classes.
var rmppHeaderSizes = []uintptr{40, 56, 64}

// send runs on (struct ib_mad_send_wr_private *, struct ib_mad_qp_info *).
func (p programs) send(b *builder) {
	wr := b.argument(0, "ib_mad_send_wr_private")
	qp := b.argument(1, "ib_mad_qp_info")
	mad := b.follow(wr, "send_buf.mad", "ib_mad_hdr")
	p.begin(b, mad, decode.Sent)
	b.put(portPlace, qp, "port_priv.port_num")
	b.putBytes(adapterPlace, qp, "port_priv.device.name")
	b.put(remoteQPPlace, wr, "send_wr.remote_qpn")
	b.put(pkeyIndexPlace, wr, "send_wr.pkey_index")
	p.destination(b, wr)

	// An RMPP segment's data lies apart from its headers, which have one of three lengths.
	done := b.label()
	b.load(wr, "send_buf.seg_count")
	b.emit(asm.JEq.Imm(asm.R0, 0, done))
	b.load(wr, "send_buf.hdr_len")
	for _, headers := range rmppHeaderSizes {
		next := b.label()
		b.emit(asm.JNE.Imm(asm.R0, int32(headers), next))
		b.putBytes(place{madPlace.offset + headers, decode.Size - headers}, wr, "cur_seg.data")
		b.emit(asm.Ja.Label(done))
		b.mark(next)
	}
	b.mark(done)
	submit(b)
}

// destination fills in a send's route, if it can be had.
func (p programs) destination(b *builder, wr pointer) {
	notOverheard := b.label()
	done := b.label()
	b.load(wr, "send_wr.ah")
	b.emit(asm.Mov.Reg(savedReg, asm.R0))
	b.lookup(p.overheard, notOverheard)
	b.emit(
		asm.Mov.Reg(spareReg, asm.R0),
		asm.LoadMem(asm.R1, spareReg, int16(handlePlace.offset), asm.DWord),
		asm.JNE.Reg(asm.R1, savedReg, notOverheard))
	b.copyFrom(routePlace, spareReg, 0)
	forgetHandle(b)
	b.emit(asm.Ja.Label(done))

	b.mark(notOverheard)
	if p.umad {
		// The sender's context is a packet of ib_umad's if it points back at this send.
		packet := b.follow(wr, "send_buf.context", "ib_umad_packet")
		b.address(wr, "send_buf")
		b.emit(asm.Mov.Reg(savedReg, asm.R3))
		b.load(packet, "msg")
		b.emit(asm.JNE.Reg(asm.R0, savedReg, done))
		b.put(lidPlace, packet, "mad.hdr.lid")
		b.set(lidOrderPlace, 1)
		b.put(slPlace, packet, "mad.hdr.sl")
		b.put(pathBitsPlace, packet, "mad.hdr.path_bits")
		b.put(hasGRHPlace, packet, "mad.hdr.grh_present")
		b.putBytes(dgidPlace, packet, "mad.hdr.gid")
	}
	b.mark(done)
	b.putBytes(sgidPlace, wr, "send_wr.ah.sgid_attr.gid")
}

// forgetHandle marks what was overheard, at spareReg, as used.
// A freed handle's address is soon another's, so each answer serves once.
func forgetHandle(b *builder) {
	b.emit(asm.Mov.Imm(asm.R0, 0), asm.StoreMem(spareReg, int16(handlePlace.offset), asm.R0, asm.DWord))
}

// receive runs on (struct ib_mad_qp_info *, struct ib_wc *, struct ib_mad_hdr *).
func (p programs) receive(b *builder) {
	qp := b.argument(0, "ib_mad_qp_info")
	wc := b.argument(1, "ib_wc")
	mad := b.argument(2, "ib_mad_hdr")
	p.begin(b, mad, decode.Received)
	b.put(portPlace, qp, "port_priv.port_num")
	b.putBytes(adapterPlace, qp, "port_priv.device.name")
	b.put(remoteQPPlace, wc, "src_qp")
	b.put(pkeyIndexPlace, wc, "pkey_index")
	b.put(lidPlace, wc, "slid")
	b.put(slPlace, wc, "sl")
	b.put(pathBitsPlace, wc, "dlid_path_bits")
	b.load(wc, "wc_flags")
	b.emit(asm.And.Imm(asm.R0, grhFlag))
	b.store(hasGRHPlace)
	b.putBytes(grhPlace, receiveBuffer(b, mad), "grh")
	submit(b)
}

func receiveBuffer(b *builder, mad pointer) pointer {
	return b.beside(mad, -b.offsetOf("ib_mad_private", "mad"), "ib_mad_private")
}

// localRequest runs on (struct ib_smp *), for every directed-route SMP that is
// posted. It keeps the requests whose route has no hop left to take.
func (p programs) localRequest(b *builder) {
	smp := b.argument(0, "ib_smp")
	b.load(smp, "method")
	b.emit(asm.JSet.Imm(asm.R0, responseBit, exit))
	local := b.label()
	b.load(smp, "hop_cnt")
	b.emit(asm.Mov.Reg(savedReg, asm.R0))
	b.load(smp, "hop_ptr")
	b.emit(asm.Sub.Reg(asm.R0, savedReg), asm.JEq.Imm(asm.R0, 1, local), asm.JNE.Imm(asm.R0, 0, exit))
	b.load(smp, "dr_slid")
	b.emit(asm.JNE.Imm(asm.R0, permissiveLID, exit))
	b.mark(local)

	p.begin(b, b.beside(smp, 0, "ib_mad_hdr"), decode.Sent)
	b.set(lidPlace, permissiveLID)
	// The MAD layer allocates a send's bookkeeping right behind its bytes.
	done := b.label()
	wr := b.beside(smp, decode.Size, "ib_mad_send_wr_private")
	b.load(wr, "send_buf.mad")
	b.emit(asm.LoadMem(asm.R1, asm.RFP, smp.slot, asm.DWord), asm.JNE.Reg(asm.R0, asm.R1, done))
	b.put(portPlace, wr, "send_buf.mad_agent.port_num")
	b.putBytes(adapterPlace, wr, "send_buf.mad_agent.device.name")
	b.mark(done)
	submit(b)
}

// localAnswer runs on (struct ib_umad_file *, struct ib_user_mad_hdr *, struct
// ib_mad_hdr *), for every MAD that a process reads. It keeps the responses
// that came from no receive queue. A local SM also reads requests, which
// localRequest has shown.
func (p programs) localAnswer(b *builder) {
	file := b.argument(0, "ib_umad_file")
	mad := b.argument(2, "ib_mad_hdr")
	b.load(receiveBuffer(b, mad), "header.recv_wc.recv_buf.grh")
	b.emit(asm.JNE.Imm(asm.R0, 0, exit))
	b.load(mad, "mgmt_class")
	b.emit(asm.JNE.Imm(asm.R0, int32(decode.ClassDirectedSMP), exit))
	b.load(mad, "method")
	b.emit(asm.JLT.Imm(asm.R0, responseBit, exit))

	p.begin(b, mad, decode.Received)
	b.set(lidPlace, permissiveLID)
	b.put(portPlace, file, "port.port_num")
	b.putBytes(adapterPlace, file, "port.ib_dev.name")
	submit(b)
}

// keepRoute is what [programs.queryReturn] keeps where there is BTF.
func keepRoute(b *builder) {
	b.fetch(asm.R0, answerAtPlace.offset)
	attr := b.keep("rdma_ah_attr")
	b.put(lidPlace, attr, "ib.dlid")
	b.put(pathBitsPlace, attr, "ib.src_path_bits")
	b.put(slPlace, attr, "sl")
	b.load(attr, "ah_flags")
	b.emit(asm.And.Imm(asm.R0, grhFlag))
	b.store(hasGRHPlace)
	b.putBytes(dgidPlace, attr, "grh.dgid")
}

// begin leaves the program unless the MAD is wanted and there is room for it.
// Otherwise it starts a record, which the program must submit.
func (p programs) begin(b *builder, mad pointer, direction decode.Direction) {
	p.keepSelected(b, func() { b.load(mad, "mgmt_class") }, func() { b.load(mad, "attr_id") })
	p.reserve(b, unsafe.Sizeof(record{}))
	b.zero(place{0, adapterPlace.offset + 8})
	b.emit(asm.FnKtimeGetNs.Call())
	b.store(timePlace)
	b.set(directionPlace, int32(direction))
	b.putBytes(madPlace, mad, "")
}

// keepSelected leaves the program unless the MAD is wanted. The two functions put its fields in R0.
func (p programs) keepSelected(b *builder, loadClass, loadAttribute func()) {
	if len(p.selection.Classes)+len(p.selection.Except) > 0 {
		loadClass()
		for _, class := range p.selection.Except {
			b.emit(asm.JEq.Imm(asm.R0, int32(class), exit))
		}
		oneOf(b, p.selection.Classes, func(class decode.Class) int32 { return int32(class) })
	}
	if len(p.selection.Attributes) > 0 {
		loadAttribute()
		oneOf(b, p.selection.Attributes, live.InWireOrder)
	}
}

// reserve points outReg at new room in the ring, or else loses the MAD.
func (p programs) reserve(b *builder, size uintptr) {
	reserved := b.label()
	b.emit(
		asm.LoadMapPtr(asm.R1, p.ring), asm.Mov.Imm(asm.R2, int32(size)), asm.Mov.Imm(asm.R3, 0),
		asm.FnRingbufReserve.Call(),
		asm.JNE.Imm(asm.R0, 0, reserved))
	p.lose(b)
	b.mark(reserved)
	b.emit(asm.Mov.Reg(outReg, asm.R0))
}

// lose counts a lost MAD and leaves the program.
func (p programs) lose(b *builder) {
	b.lookup(p.lost, exit)
	b.emit(asm.Mov.Imm(asm.R1, 1), asm.StoreXAdd(asm.R0, asm.R1, asm.DWord), asm.Ja.Label(exit))
}

// oneOf leaves the program unless R0 is one of the values, if there are any.
func oneOf[T any](b *builder, values []T, wire func(T) int32) {
	if len(values) == 0 {
		return
	}
	found := b.label()
	for _, value := range values {
		b.emit(asm.JEq.Imm(asm.R0, wire(value), found))
	}
	b.emit(asm.Ja.Label(exit))
	b.mark(found)
}

func submit(b *builder) {
	b.emit(asm.Mov.Reg(asm.R1, outReg), asm.Mov.Imm(asm.R2, 0), asm.FnRingbufSubmit.Call())
}
