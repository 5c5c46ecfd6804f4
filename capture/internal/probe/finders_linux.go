package probe

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/cilium/ebpf/asm"

	"madsh/capture/internal/tracefs"
	"madsh/decode"
)

// finders writes the programs that do without BTF. They only gather [evidence], and judge none of it.
type finders struct {
	programs
	// The maps of notes. A thread may move to another CPU between a write and its local request.
	notesByCPU, notesByThread int
}

var (
	notePlace        = place{unsafe.Offsetof(evidence{}.note), unsafe.Sizeof(note{})}
	seenAtPlace      = place{unsafe.Offsetof(evidence{}.nanoseconds), 8}
	addressPlace     = place{unsafe.Offsetof(evidence{}.address), 8}
	backLinkPlace    = place{unsafe.Offsetof(evidence{}.backLink), 8}
	segmentPlace     = place{unsafe.Offsetof(evidence{}.segment), 4}
	pointerAtPlace   = place{unsafe.Offsetof(evidence{}.pointerAt), 2}
	listAtPlace      = place{unsafe.Offsetof(evidence{}.listAt), 2}
	distancePlace    = place{unsafe.Offsetof(evidence{}.distance), 2}
	sitePlace        = place{unsafe.Offsetof(evidence{}.site), 1}
	routeAnswerPlace = place{unsafe.Offsetof(evidence{}.answer), unsafe.Sizeof(answer{})}
	beforePlace      = place{unsafe.Offsetof(evidence{}.before), unsafe.Sizeof(evidence{}.before)}
	contextPlace     = place{unsafe.Offsetof(evidence{}.context), unsafe.Sizeof(evidence{}.context)}
	foundMADPlace    = place{unsafe.Offsetof(evidence{}.mad), decode.Size}
	freshPlace       = place{unsafe.Offsetof(note{}.fresh), 1}
)

// Offsets in a MAD.
const (
	classOffset        = 1
	methodOffset       = 3
	hopCountOffset     = 7
	attributeOffset    = 16
	directedLIDsOffset = 32
	bothPermissive     = -1 // DrSLID and DrDLID, read as one word
)

// A notedField is a trace event's field, and its place in a note.
type notedField struct {
	name string
	to   place
}

// notedFields lists what is taken from a site's event. It keeps the header's fields in the wire's byte order.
func notedFields(s site) []notedField {
	var (
		status = place{4, 2}
		lid    = place{unsafe.Offsetof(note{}.lid), 4}
		qp     = place{unsafe.Offsetof(note{}.qp), 4}
		qkey   = place{unsafe.Offsetof(note{}.qkey), 4}
		length = place{unsafe.Offsetof(note{}.length), 4}
		sl     = place{unsafe.Offsetof(note{}.sl), 1}
	)
	fields := []notedField{
		{"base_version", place{0, 1}}, {"mgmt_class", place{classOffset, 1}}, {"class_version", place{2, 1}},
		{"method", place{methodOffset, 1}}, {"class_specific", place{6, 2}}, {"tid", place{8, 8}},
		{"attr_id", place{attributeOffset, 2}}, {"attr_mod", place{20, 4}},
		{"dev_index", place{unsafe.Offsetof(note{}.device), 4}}, {"port_num", place{unsafe.Offsetof(note{}.port), 1}},
	}
	switch s {
	case atSend, atResend:
		return append(fields, []notedField{
			{"status", status}, {"length", length}, {"sl", sl}, {"dlid", lid}, {"rqpn", qp}, {"rqkey", qkey}}...)
	case atReceive:
		return append(fields, []notedField{
			{"status", status}, {"length", length}, {"sl", sl}, {"slid", lid}, {"src_qp", qp}}...)
	}
	return append(fields, notedField{"mad_status", status})
}

// takeNote runs on a site's ordinary trace event.
func (f finders) takeNote(b *builder, s site, format map[string]tracefs.Field) {
	b.emit(asm.Mov.Reg(outReg, asm.RFP), asm.Add.Imm(outReg, scratch-int32(notePlace.size)))
	b.zero(notePlace)
	for _, wanted := range notedFields(s) {
		field, ok := format[wanted.name]
		if !ok {
			b.err = cmp.Or(b.err, fmt.Errorf("a trace event has no field %s", wanted.name))
			return
		}
		b.emit(asm.LoadMem(asm.R0, contextReg, field.Offset, b.sizeOf(int(field.Size), wanted.name)))
		b.store(wanted.to)
	}
	b.set(freshPlace, 1)
	f.noteKey(b, s)
	b.emit(asm.Mov.Reg(asm.R3, outReg), asm.Mov.Imm(asm.R4, 0), asm.FnMapUpdateElem.Call())
}

// noteKey puts in R1 and R2 the map and key of a site's note. Each site has its
// own, because an interrupt can send a MAD between another site's two programs.
func (f finders) noteKey(b *builder, s site) {
	notes := f.notesByCPU
	if s == atLocalRequest {
		notes = f.notesByThread
		b.emit(asm.FnGetCurrentPidTgid.Call())
	} else {
		b.emit(asm.Mov.Imm(asm.R0, int32(s)))
	}
	b.emit(
		asm.StoreMem(asm.RFP, scratch, asm.R0, asm.Word),
		asm.LoadMapPtr(asm.R1, notes), asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, scratch))
}

// gather runs on a site's raw tracepoint. The arguments are as for the programs with BTF.
func (f finders) gather(b *builder, s site) {
	argument := int16(0)
	if s == atReceive || s == atLocalAnswer {
		argument = 2
	}
	b.emit(asm.LoadMem(savedReg, contextReg, 8*argument, asm.DWord))
	if s == atLocalRequest || s == atLocalAnswer {
		keepLocal(b, s)
	}
	f.beginEvidence(b, s)
	switch s {
	case atSend, atResend:
		f.takeAnswer(b)
		findSend(b)
	case atReceive:
		b.fill(foundMADPlace, savedReg, 0)
		b.fill(beforePlace, savedReg, -int32(beforePlace.size))
		b.emit(asm.LoadMem(asm.R3, contextReg, 8, asm.DWord))
		b.fillFromR3(place{contextPlace.offset, completionEnd})
	default:
		b.fill(foundMADPlace, savedReg, 0)
	}
	submit(b)
}

// keepLocal leaves the program unless the MAD at savedReg is a directed-route SMP that never left this node.
func keepLocal(b *builder, s site) {
	b.peek(savedReg, classOffset, asm.Byte)
	b.emit(asm.JNE.Imm(asm.R0, int32(decode.ClassDirectedSMP), exit))
	b.peek(savedReg, hopCountOffset, asm.Byte)
	b.emit(asm.JNE.Imm(asm.R0, 0, exit))
	b.peek(savedReg, directedLIDsOffset, asm.Word)
	b.emit(asm.JNE.Imm32(asm.R0, bothPermissive, exit))
	b.peek(savedReg, methodOffset, asm.Byte)
	if s == atLocalRequest {
		b.emit(asm.JGE.Imm(asm.R0, responseBit, exit))
	} else {
		b.emit(asm.JLT.Imm(asm.R0, responseBit, exit))
	}
}

// beginEvidence is as begin, but goes by the note. A MAD that has none is lost.
func (f finders) beginEvidence(b *builder, s site) {
	missing := b.label()
	noted := b.label()
	f.noteKey(b, s)
	b.emit(
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, missing),
		asm.Mov.Reg(spareReg, asm.R0),
		asm.LoadMem(asm.R0, spareReg, int16(freshPlace.offset), asm.Byte), asm.JNE.Imm(asm.R0, 0, noted))
	b.mark(missing)
	f.lose(b)
	b.mark(noted)
	b.emit(asm.StoreImm(spareReg, int16(freshPlace.offset), 0, asm.Byte))
	f.keepSelected(b,
		func() { b.emit(asm.LoadMem(asm.R0, spareReg, classOffset, asm.Byte)) },
		func() { b.emit(asm.LoadMem(asm.R0, spareReg, attributeOffset, asm.Half)) })

	f.reserve(b, unsafe.Sizeof(evidence{}))
	b.zero(place{0, routeAnswerPlace.offset + handlePlace.size}) // as far as the answer's handle
	b.copyFrom(notePlace, spareReg, 0)
	b.emit(asm.FnKtimeGetNs.Call())
	b.store(seenAtPlace)
	b.set(sitePlace, int32(s))
}

// takeAnswer adds what the driver told the trace event.
func (f finders) takeAnswer(b *builder) {
	done := b.label()
	b.lookup(f.overheard, done)
	b.emit(asm.Mov.Reg(spareReg, asm.R0))
	b.copyFrom(routeAnswerPlace, spareReg, unsafe.Offsetof(overheard{}.answer))
	forgetHandle(b)
	b.mark(done)
}

// findSend copies the MAD of the send at savedReg. The MAD layer allocates a
// send right behind its MAD, or behind only the headers if the data is in
// segments. So send_buf.mad is the word that points that far back.
func findSend(b *builder) {
	const searched = 128
	found := b.label()
	done := b.label()
	b.emit(asm.Mov.Reg(asm.R0, savedReg))
	b.store(addressPlace)
	b.fill(place{contextPlace.offset, sendHead}, savedReg, 0)
	for offset := uintptr(0); offset < searched; offset += 8 {
		b.set(pointerAtPlace, int32(offset))
		b.fetch(asm.R1, contextPlace.offset+offset)
		b.emit(asm.Mov.Reg(asm.R0, savedReg), asm.Sub.Reg(asm.R0, asm.R1), asm.JEq.Imm(asm.R0, decode.Size, found))
		for _, headers := range rmppHeaderSizes {
			b.emit(asm.JEq.Imm(asm.R0, int32(headers), found))
		}
	}
	b.emit(asm.Ja.Label(done))

	b.mark(found)
	b.store(distancePlace)
	segmented := b.label()
	b.emit(asm.JNE.Imm(asm.R0, decode.Size, segmented))
	b.fill(foundMADPlace, savedReg, -decode.Size)
	b.emit(asm.Ja.Label(done))

	b.mark(segmented)
	findSegment(b, done)
	for _, headers := range rmppHeaderSizes {
		next := b.label()
		b.emit(
			asm.LoadMem(asm.R0, outReg, int16(distancePlace.offset), asm.Half),
			asm.JNE.Imm(asm.R0, int32(headers), next))
		b.fill(place{foundMADPlace.offset, headers}, savedReg, -int32(headers))
		b.fill(place{foundMADPlace.offset + headers, decode.Size - headers}, spareReg, segmentData)
		b.mark(next)
	}
	b.mark(done)
}

// findSegment points spareReg at the segment being sent. The members rmpp_list,
// last_ack_seg and cur_seg are the only four pointers in a row after send_buf.
// It tells a pointer by its high bits, so that no other number is ever followed.
func findSegment(b *builder, orElse string) {
	const first, lowBits = 128, 48
	found := b.label()
	b.fill(contextPlace, savedReg, 0)
	for offset := uintptr(first); offset+listEnd <= contextPlace.size; offset += 8 {
		next := b.label()
		for word := uintptr(0); word <= listCurrentSegment; word += 8 {
			b.fetch(asm.R0, contextPlace.offset+offset+word)
			b.emit(asm.Xor.Reg(asm.R0, savedReg), asm.RSh.Imm(asm.R0, lowBits), asm.JNE.Imm(asm.R0, 0, next))
		}
		b.set(listAtPlace, int32(offset))
		b.fetch(asm.R3, contextPlace.offset+offset)
		b.fetch(spareReg, contextPlace.offset+offset+listCurrentSegment)
		b.emit(asm.Ja.Label(found))
		b.mark(next)
	}
	b.emit(asm.Ja.Label(orElse))
	b.mark(found)
	b.fill(backLinkPlace, asm.R3, listPrevious)
	b.fill(segmentPlace, spareReg, segmentNumber)
}

// keepAnswer is what [programs.queryReturn] keeps: the answer, the address handle, and the handle's source GID.
func keepAnswer(b *builder) {
	b.fetch(asm.R3, answerAtPlace.offset)
	b.fillFromR3(attributesPlace)
	b.fetch(asm.R3, askedHandlePlace.offset)
	b.fillFromR3(handleBytesPlace)
	b.fetch(asm.R3, handleBytesPlace.offset+handleSourceGID)
	b.fillFromR3(sourceGIDPlace)
}
