// Package afpacket captures RoCE's MADs from a network interface, behind a
// kernel filter that passes nothing else.
package afpacket

import (
	"errors"
	"math"

	"golang.org/x/net/bpf"

	"madsh/capture/internal/live"
)

// snapLength holds a MAD behind any headers that the filter accepts.
const snapLength = 512

// filter returns a socket filter that passes the Ethernet frames that carry a
// selected MAD to QP 1, perhaps in one tunnel. Register X walks from header to header.
func filter(s live.Selection) ([]bpf.Instruction, error) {
	a := assembler{pending: map[string][]int{}}
	a.emit(bpf.LoadConstant{Dst: bpf.RegX, Val: 12})
	a.skipHeaders()
	a.skipTunnel()
	a.skipHeaders()
	a.mark("GRE") // a second tunnel
	a.mark("VXLAN")
	a.mark(drop) // the program's end may be too far for a jump
	a.emit(bpf.RetConstant{})

	a.mark("BTH")
	a.load(0, 1)
	a.oneOf(drop, opcodeUDSend)
	a.load(4, 4)
	a.emit(bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xffffff})
	a.oneOf(drop, 1)
	a.advance(12 + 8) // BTH and DETH

	a.load(1, 1)
	a.oneOf(drop, numbers(s.Classes)...)
	for _, class := range s.Except {
		a.jumpIf(bpf.JumpEqual, uint32(class), drop)
	}
	a.load(16, 2)
	a.oneOf(drop, numbers(s.Attributes)...)
	a.emit(bpf.RetConstant{Val: snapLength})
	a.mark(drop)
	a.emit(bpf.RetConstant{})
	return a.code, a.err
}

// The scratch registers: the protocol that a header names as the next, and GRE's flags.
const (
	savedProtocol = iota
	savedFlags
)

// skipHeaders starts with X at an Ethernet header's EtherType. It jumps to "BTH", "GRE" or "VXLAN" with X there.
func (a *assembler) skipHeaders() {
	for range 2 { // the kernel may or may not have taken the outer VLAN tag off
		a.load(0, 2)
		a.oneOf("network", 0x8100, 0x88a8, 0x9100)
		a.advance(4)
	}
	a.load(0, 2)
	a.mark("network") // A has the EtherType
	a.oneOf("not IPv4", 0x0800)
	a.load(2+9, 1)
	a.save(savedProtocol)
	a.load(2+6, 2)
	a.jumpIf(bpf.JumpBitsSet, 0x1fff, drop) // a later fragment
	a.load(2, 1)
	a.emit(bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xf}, bpf.ALUOpConstant{Op: bpf.ALUOpMul, Val: 4})
	a.emit(bpf.ALUOpX{Op: bpf.ALUOpAdd}, bpf.TAX{})
	a.advance(2)
	a.jump("after IP")

	a.mark("not IPv4")
	a.oneOf("not RoCE v1", 0x8915)
	a.advance(2 + 40)
	a.jump("BTH")

	a.mark("not RoCE v1")
	a.oneOf(drop, 0x86dd)
	a.load(2+6, 1)
	a.save(savedProtocol)
	a.advance(2 + 40)

	a.mark("after IP")
	a.restore(savedProtocol)
	a.jumpIf(bpf.JumpEqual, protocolGRE, "GRE")
	a.oneOf(drop, protocolUDP)
	a.load(2, 2)
	a.jumpIf(bpf.JumpEqual, portVXLAN, "VXLAN")
	a.oneOf(drop, portRoCE)
	a.advance(8)
	a.jump("BTH")
}

// skipTunnel leaves X at the EtherType of the frame inside a tunnel.
func (a *assembler) skipTunnel() {
	const hasChecksum, hasKey, hasSequence = 0x80, 0x20, 0x10
	a.mark("VXLAN")
	a.advance(8 + 8) // UDP and VXLAN
	a.jump("Ethernet")

	a.mark("GRE")
	a.load(0, 1)
	a.save(savedFlags)
	a.load(2, 2)
	a.save(savedProtocol)
	a.advance(4)
	for _, flag := range []uint32{hasChecksum, hasKey, hasSequence} {
		a.restore(savedFlags)
		a.advanceIfSet(flag, 4)
	}
	a.restore(savedProtocol)
	a.jumpIf(bpf.JumpEqual, 0x6558, "Ethernet")
	a.oneOf("not ERSPAN I or II", 0x88be)
	a.restore(savedFlags)
	a.advanceIfSet(hasSequence, 8) // only type II has a header
	a.jump("Ethernet")

	a.mark("not ERSPAN I or II")
	a.oneOf("not ERSPAN III", 0x22eb)
	a.load(11, 1)
	a.advanceIfSet(1, 8) // the optional subheader
	a.advance(12)
	a.jump("Ethernet")

	a.mark("not ERSPAN III")
	a.emit(bpf.TXA{}, bpf.ALUOpConstant{Op: bpf.ALUOpSub, Val: 2}, bpf.TAX{}) // as if an EtherType came first
	a.restore(savedProtocol)
	a.jump("network")

	a.mark("Ethernet")
	a.advance(12)
}

const (
	protocolUDP  = 17
	protocolGRE  = 47
	portVXLAN    = 4789
	portRoCE     = 4791
	opcodeUDSend = 0x64
	drop         = "drop"
)

func numbers[T ~uint8 | ~uint16](values []T) (out []uint32) {
	for _, value := range values {
		out = append(out, uint32(value))
	}
	return out
}

// An assembler gives classic BPF, whose jumps all go forward, labels.
type assembler struct {
	code    []bpf.Instruction
	pending map[string][]int // the jumps to each label that is still to come
	err     error
}

func (a *assembler) emit(code ...bpf.Instruction) { a.code = append(a.code, code...) }

func (a *assembler) load(offset uint32, size int) { a.emit(bpf.LoadIndirect{Off: offset, Size: size}) }

func (a *assembler) advance(bytes uint32) {
	a.emit(bpf.TXA{}, bpf.ALUOpConstant{Op: bpf.ALUOpAdd, Val: bytes}, bpf.TAX{})
}

func (a *assembler) advanceIfSet(bits, bytes uint32) {
	a.jumpIf(bpf.JumpBitsNotSet, bits, "not set")
	a.advance(bytes)
	a.mark("not set")
}

func (a *assembler) save(register int) { a.emit(bpf.StoreScratch{Src: bpf.RegA, N: register}) }

func (a *assembler) restore(register int) { a.emit(bpf.LoadScratch{Dst: bpf.RegA, N: register}) }

func (a *assembler) jumpIf(test bpf.JumpTest, value uint32, label string) {
	a.pending[label] = append(a.pending[label], len(a.code))
	a.emit(bpf.JumpIf{Cond: test, Val: value})
}

func (a *assembler) jump(label string) { a.jumpIf(bpf.JumpGreaterOrEqual, 0, label) }

// oneOf jumps to orElse unless A is one of the values, if there are any.
func (a *assembler) oneOf(orElse string, values ...uint32) {
	for i, value := range values {
		if left := len(values) - 1 - i; left > 0 {
			a.emit(bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: a.skip(left)})
		} else {
			a.jumpIf(bpf.JumpNotEqual, value, orElse)
		}
	}
}

func (a *assembler) mark(label string) {
	for _, at := range a.pending[label] {
		jump := a.code[at].(bpf.JumpIf)
		jump.SkipTrue = a.skip(len(a.code) - at - 1)
		a.code[at] = jump
	}
	delete(a.pending, label)
}

func (a *assembler) skip(instructions int) uint8 {
	if instructions > math.MaxUint8 {
		a.err = errors.New("too many classes and attributes for a socket filter")
	}
	return uint8(instructions)
}
