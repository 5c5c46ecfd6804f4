package probe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// Registers that helper calls leave alone.
const (
	contextReg = asm.R6 // the program's argument
	outReg     = asm.R7 // the record, or the map value, being filled in
	savedReg   = asm.R8 // a number kept across a read
	spareReg   = asm.R9 // another
)

// A builder assembles a program that reads kernel structures by their members' names.
type builder struct {
	types  kernelTypes
	code   asm.Instructions
	labels int
	stack  int16
	err    error // the first structure or member that the kernel lacks
}

// scratch is the stack slot through which values are read.
const scratch = -8

// exit labels the end of every program.
const exit = "exit"

func newBuilder(types kernelTypes) *builder {
	b := &builder{types: types, stack: scratch}
	b.emit(asm.Mov.Reg(contextReg, asm.R1))
	return b
}

// finish ends the program. Any result but 1 would hide an ordinary trace event from perf.
func (b *builder) finish() (asm.Instructions, error) {
	b.mark(exit)
	b.emit(asm.Mov.Imm(asm.R0, 1), asm.Return())
	return b.code, b.err
}

func (b *builder) emit(code ...asm.Instruction) { b.code = append(b.code, code...) }

func (b *builder) label() string {
	b.labels++
	return "L" + strconv.Itoa(b.labels)
}

// mark puts a label on an instruction that does nothing, and that the kernel removes.
func (b *builder) mark(label string) {
	b.emit(asm.Instruction{OpCode: asm.Ja.Op(asm.ImmSource)}.WithSymbol(label))
}

// A pointer is a kernel address, kept on the program's stack.
type pointer struct {
	slot int16
	to   btf.Type
}

// keep saves R0 as a pointer to the named struct.
func (b *builder) keep(structure string) pointer {
	to, err := b.types.structure(structure)
	if err != nil {
		b.err = cmp.Or(b.err, err)
		to = &btf.Struct{}
	}
	b.stack -= 8
	b.emit(asm.StoreMem(asm.RFP, b.stack, asm.R0, asm.DWord))
	return pointer{b.stack, to}
}

// argument returns a raw tracepoint's nth argument.
func (b *builder) argument(n int16, structure string) pointer {
	b.emit(asm.LoadMem(asm.R0, contextReg, 8*n, asm.DWord))
	return b.keep(structure)
}

// offsetOf returns where a member lies in the named struct.
func (b *builder) offsetOf(structure, name string) int32 {
	s, err := b.types.structure(structure)
	var offset int32
	if err == nil {
		offset, _, err = b.types.member(s, name)
	}
	b.err = cmp.Or(b.err, err)
	return offset
}

// beside returns the struct that lies at some distance from p.
func (b *builder) beside(p pointer, distance int32, structure string) pointer {
	b.emit(asm.LoadMem(asm.R0, asm.RFP, p.slot, asm.DWord), asm.Add.Imm(asm.R0, distance))
	return b.keep(structure)
}

// address puts in R3 the address of a member, such as "port_priv.device.name",
// following pointers on the way. The empty path is the struct itself.
func (b *builder) address(p pointer, path string) btf.Type {
	b.emit(asm.LoadMem(asm.R3, asm.RFP, p.slot, asm.DWord))
	typ := p.to
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if ptr, ok := typ.(*btf.Pointer); ok {
			b.readR3(asm.R3, asm.DWord)
			typ = ptr.Target
		}
		offset, member, err := b.types.member(typ, name)
		if err != nil {
			b.err = cmp.Or(b.err, err)
			return &btf.Int{Size: 8}
		}
		b.emit(asm.Add.Imm(asm.R3, offset))
		typ = member
	}
	return typ
}

// readR3 reads what R3 points at. A bad address reads as zero.
func (b *builder) readR3(dst asm.Register, size asm.Size) {
	b.emit(
		asm.Mov.Reg(asm.R1, asm.RFP), asm.Add.Imm(asm.R1, scratch),
		asm.Mov.Imm(asm.R2, int32(size.Sizeof())),
		asm.FnProbeReadKernel.Call(),
		asm.LoadMem(dst, asm.RFP, scratch, size))
}

// load puts a member's value in R0; of an array, its first element's.
func (b *builder) load(p pointer, path string) {
	typ := b.address(p, path)
	if array, ok := typ.(*btf.Array); ok {
		typ = array.Type
	}
	bytes, _ := btf.Sizeof(typ)
	b.readR3(asm.R0, b.sizeOf(bytes, path))
}

func (b *builder) sizeOf(bytes int, what string) asm.Size {
	for _, size := range []asm.Size{asm.Byte, asm.Half, asm.Word, asm.DWord} {
		if size.Sizeof() == bytes {
			return size
		}
	}
	b.err = cmp.Or(b.err, fmt.Errorf("%s is not a number in this kernel", what))
	return asm.DWord
}

// follow returns a member that points at the named struct.
func (b *builder) follow(p pointer, path, structure string) pointer {
	b.load(p, path)
	return b.keep(structure)
}

// A place is a part of what outReg points at.
type place struct{ offset, size uintptr }

// store writes R0.
func (b *builder) store(to place) {
	b.emit(asm.StoreMem(outReg, int16(to.offset), asm.R0, b.sizeOf(int(to.size), "a record's field")))
}

func (b *builder) set(to place, value int32) {
	b.emit(asm.Mov.Imm(asm.R0, value))
	b.store(to)
}

// put copies a member that is a number, whatever its width in this kernel.
func (b *builder) put(to place, p pointer, path string) {
	b.load(p, path)
	b.store(to)
}

// putBytes fills a place from a member's address.
func (b *builder) putBytes(to place, p pointer, path string) {
	b.address(p, path)
	b.fillFromR3(to)
}

// fillFromR3 fills a place from the address in R3. A bad address reads as zeros.
func (b *builder) fillFromR3(to place) {
	b.emit(
		asm.Mov.Reg(asm.R1, outReg), asm.Add.Imm(asm.R1, int32(to.offset)),
		asm.Mov.Imm(asm.R2, int32(to.size)),
		asm.FnProbeReadKernel.Call())
}

// zero clears a place whose size is a multiple of 8.
func (b *builder) zero(p place) {
	for i := uintptr(0); i < p.size; i += 8 {
		b.set(place{p.offset + i, 8}, 0)
	}
}

// lookup puts in R0 the address of a one-element array's value.
func (b *builder) lookup(mapFD int, orElse string) {
	b.emit(
		asm.StoreImm(asm.RFP, scratch, 0, asm.Word),
		asm.LoadMapPtr(asm.R1, mapFD),
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, scratch),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, orElse))
}

// fetch loads a word of what outReg points at.
func (b *builder) fetch(dst asm.Register, offset uintptr) {
	b.emit(asm.LoadMem(dst, outReg, int16(offset), asm.DWord))
}

// peek puts in R0 the number at an offset from a kernel address.
func (b *builder) peek(base asm.Register, offset int32, size asm.Size) {
	b.emit(asm.Mov.Reg(asm.R3, base), asm.Add.Imm(asm.R3, offset))
	b.readR3(asm.R0, size)
}

// fill fills a place from an offset from a kernel address.
func (b *builder) fill(to place, base asm.Register, offset int32) {
	b.emit(asm.Mov.Reg(asm.R3, base), asm.Add.Imm(asm.R3, offset))
	b.fillFromR3(to)
}

// copyFrom fills a place, whose size is a multiple of 8, from an offset in a map's value.
func (b *builder) copyFrom(to place, value asm.Register, offset uintptr) {
	for i := uintptr(0); i < to.size; i += 8 {
		b.emit(asm.LoadMem(asm.R0, value, int16(offset+i), asm.DWord))
		b.store(place{to.offset + i, 8})
	}
}
