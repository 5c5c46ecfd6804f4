package layouts

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

// subject is a MAD, and the bits of it to walk through.
type subject struct {
	name string
	mad  decode.MAD
	bits span
	// ours is counted from the start of the walk.
	ours []fieldSpan
}

// variants has the fields to set for each layout of an attribute that has several.
var variants = map[string][]string{
	"Notice": {"IsGeneric=1 TrapNumber=64", "IsGeneric=1 TrapNumber=68", "IsGeneric=1 TrapNumber=128",
		"IsGeneric=1 TrapNumber=129", "IsGeneric=1 TrapNumber=144", "IsGeneric=1 TrapNumber=145",
		"IsGeneric=1 TrapNumber=256", "IsGeneric=1 TrapNumber=257", "IsGeneric=1 TrapNumber=259"},
	"REQ":             {"", "ServiceID=0x1060000 IPVersion=6"},
	"MultiPathRecord": {"SGIDCount=5 DGIDCount=6"},
}

func attributeSubjects(t *testing.T) []subject {
	var all []subject
	for _, a := range decode.Builtin().Attributes() {
		settings := variants[a.Name()]
		if settings == nil || a.Class() == decode.ClassCC {
			settings = []string{""}
		}
		for _, setting := range settings {
			m := a.NewMAD(decode.MethodGetResp, 0)
			view := a.View(m)
			for assignment := range strings.FieldsSeq(setting) {
				name, text, _ := strings.Cut(assignment, "=")
				if err := view.Get(a.MustField(name)).Set(text); err != nil {
					t.Fatal(err)
				}
			}
			// A NUL would hide the bytes after it.
			for _, f := range a.Leaves() {
				if f.Kind() == decode.KindText {
					view.Get(f).SetBytes(bytes.Repeat([]byte("A"), f.Width()/8))
				}
			}
			// The walk goes a little past our layout, to find a field that we lack.
			end := min(a.Start()+a.Size()+8, a.Class().DataOffset()+len(m.Data()))
			all = append(all, subject{a.Name(), m, span{a.Start() * 8, end * 8}, fieldSpans(view, false)})
		}
	}
	return all
}

func headerSubjects() []subject {
	var all []subject
	for _, class := range []decode.Class{decode.ClassSMP, decode.ClassDirectedSMP, decode.ClassSA} {
		m := decode.NewMAD(class, decode.MethodGetResp, 0x7000, 0)
		end := class.DataOffset()
		if class == decode.ClassSA {
			m.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
		}
		if class == decode.ClassDirectedSMP {
			end = decode.Size
		}
		all = append(all, subject{"header", m, span{0, end * 8}, headerSpans(class)})
	}
	return all
}

// tshark gives the values of the named fields in each MAD, with "," between a field's occurrences.
func tshark(t *testing.T, mads []decode.MAD, fields []string) [][]string {
	var capture bytes.Buffer
	w := pcap.NewWriter(&capture, pcap.FormatPcap)
	for _, m := range mads {
		p := decode.Packet{Src: decode.Address{LID: 1, QP: 1}, Dst: decode.Address{LID: 2, QP: 1}, PKey: decode.DefaultPKey, MAD: m}
		if m.Class().IsSMP() {
			p.Src.QP, p.Dst.QP = 0, 0
		}
		if err := w.WritePacket(&p); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "walk.pcap")
	if err := os.WriteFile(path, capture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"-n", "-r", path, "-T", "fields"}
	for _, name := range fields {
		args = append(args, "-e", name)
	}
	out := rows(t, testenv.Program(t, "tshark"), args...)
	if len(out) != len(mads) {
		t.Fatalf("tshark gave %d lines for %d MADs", len(out), len(mads))
	}
	return out
}

// tsharkFields lists tshark's fields of MAD headers and of attributes, without
// those that stand for a whole payload or for reserved bits. Despite its name,
// sa.drdlid is the whole of an SA MAD.
func tsharkFields(t *testing.T) (headers, attributes []string) {
	for _, row := range rows(t, testenv.Program(t, "tshark"), "-G", "fields") {
		name, isOurs := strings.CutPrefix(row[2], "infiniband.")
		group, _, dotted := strings.Cut(name, ".")
		switch {
		case !isOurs || !dotted || row[3] == "FT_NONE" || strings.Contains(name, "reserved"):
		case slices.Contains([]string{"lrh", "grh", "bth", "deth", "invariant", "variant", "sdp"}, group):
		case slices.Contains([]string{"mad.data", "smplid.smpdata", "sa.drdlid", "sa.subnetadmindata", "rmpp.transferreddata"}, name):
		case slices.Contains([]string{"mad", "rmpp", "smplid", "smpdirected"}, group),
			slices.Contains([]string{"sa.smkey", "sa.attributeoffset", "sa.componentmask"}, name):
			headers = append(headers, row[2])
		default:
			attributes = append(attributes, row[2])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(headers))), slices.Compact(slices.Sorted(slices.Values(attributes)))
}

// knownToTshark drops the subjects and the fields that tshark does not decode, to save time.
func knownToTshark(t *testing.T, subjects []subject, fields []string) (known []subject, used []string) {
	var mads []decode.MAD
	for _, s := range subjects {
		mads = append(mads, s.mad)
	}
	for i, values := range tshark(t, mads, fields) {
		if strings.Join(values, "") != "" {
			known = append(known, subjects[i])
		}
		for column, value := range values {
			if value != "" && !slices.Contains(used, fields[column]) {
				used = append(used, fields[column])
			}
		}
	}
	return known, used
}

// occurrence is one of the times that a field of tshark's is in a MAD.
type occurrence struct{ column, index int }

// movedBits returns the bits that move each value, given tshark's values for a
// MAD and then for the MAD with each bit flipped.
func movedBits(base []string, flipped [][]string) map[occurrence][]int {
	moved := map[occurrence][]int{}
	for bit, values := range flipped {
		for column, value := range values {
			if value == base[column] || value == "" || base[column] == "" {
				continue
			}
			before, after := strings.Split(base[column], ","), strings.Split(value, ",")
			for i := range min(len(before), len(after)) {
				if before[i] != after[i] {
					moved[occurrence{column, i}] = append(moved[occurrence{column, i}], bit)
				}
			}
		}
	}
	return moved
}

func walkTshark(t *testing.T, v *verdict, subjects []subject, fields []string) {
	var mads []decode.MAD
	for _, s := range subjects {
		mads = append(mads, s.mad)
		for bit := s.bits.start; bit < s.bits.end; bit++ {
			m := slices.Clone(s.mad)
			m[bit/8] ^= 0x80 >> (bit % 8)
			mads = append(mads, m)
		}
	}
	out := tshark(t, mads, fields)
	for _, s := range subjects {
		count := s.bits.end - s.bits.start
		for at, bits := range movedBits(out[0], out[1:1+count]) {
			name := strings.TrimPrefix(fields[at.column], "infiniband.")
			key := fmt.Sprintf("%s %s", s.name, name)
			theirs, whole := spanOf(bits)
			switch {
			case !whole:
				v.disagree(key, "the peer has scattered bits: %v", bits)
			case isNamedFlag(s.ours, theirs):
				v.agreed++
			default:
				v.compare(key, name[strings.LastIndex(name, ".")+1:], theirs, s.ours)
			}
		}
		out = out[1+count:]
	}
}

// isNamedFlag reports whether the span is one bit of a flag word, for which we have a name.
func isNamedFlag(ours []fieldSpan, s span) bool {
	return s.end == s.start+1 && slices.ContainsFunc(ours, func(p fieldSpan) bool {
		f := p.value.Field()
		return f.Kind() == decode.KindFlags && s.within(p.span) && wordsFor(f, 1<<(p.end-s.end)) != ""
	})
}

func TestFieldsAgreeWithTshark(t *testing.T) {
	t.Parallel()
	headers, attributes := tsharkFields(t)
	var v verdict
	walkTshark(t, &v, headerSubjects(), headers)
	subjects, attributes := knownToTshark(t, attributeSubjects(t), attributes)
	walkTshark(t, &v, subjects, attributes)
	v.check(t, "tshark", 1000)
}
