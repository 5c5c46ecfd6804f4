package export_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/export"
	"madsh/internal/test/testenv"
)

func tshark(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Program(t, "tshark"), append([]string{"-n"}, args...)...).Output()
	must(t, err)
	return string(out)
}

func TestScrub(t *testing.T) {
	const key = 0xa1a2a3a4a5a6a7a8
	record := decode.MustAttribute(decode.ClassSA, "PortInfoRecord")
	fill := func(key uint64) func(int, decode.View) {
		return func(i int, v decode.View) {
			v.SetUint(record.MustField("M_Key"), key)
			v.SetUint(record.MustField("EndportLID"), uint64(i+1))
		}
	}
	get := query(7)
	get.MAD.SetKey(key)
	// With 30 records, a key lies at every offset that it can, across two segments too.
	path, result := exported(t, "keys.pcap", export.Options{Keys: export.Keys{Keep: true}}, conversation(t, append(table("PortInfoRecord", 1, 30, fill(key)), get)...), all)
	if !slices.Equal(result.Notices, []string{"the capture holds a real key in 12 MADs: before you share it, copy it with `decode FILE -w OUT`"}) {
		t.Errorf("notices: %q", result.Notices)
	}
	keyed := readCapture(t, path)
	scrubbed, result := exported(t, "clean.pcap", export.Options{Scrub: true}, keyed, all)
	never, _ := exported(t, "never.pcap", export.Options{}, conversation(t, append(table("PortInfoRecord", 1, 30, fill(0)), query(7))...), all)
	if !bytes.Equal(contents(t, scrubbed), contents(t, never)) || !slices.Equal(result.Notices, []string{"removed the keys from 12 MADs"}) {
		t.Errorf("the scrubbed capture, CRCs included, is not one that never had keys; notices: %q", result.Notices)
	}
	if !decode.Builtin().HasSecret(keyed[0].MAD) {
		t.Error("scrubbing changed its source's bytes")
	}
}

// identifiers asks tshark, which knows nothing of our layouts, what in a capture identifies a site.
func identifiers(t *testing.T, path string) map[string][]byte {
	found := map[string][]byte{}
	pattern := regexp.MustCompile(`^ *<field name="(?:infiniband\.\S*(?:guid|gid|nodestring|ip[46])|eth\.(?:src|dst)|sll\.src\.eth|ip(?:v6)?\.(?:src|dst))" .* show="([^"]+)"`)
	for line := range strings.Lines(tshark(t, "-r", path, "-T", "pdml", "-Y", "infiniband.mad && !(infiniband.rmpp.segmentnumber > 1)")) {
		match := pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		text := match[1]
		raw := []byte(text)
		if mac, err := net.ParseMAC(text); err == nil && len(mac) == 6 {
			raw = mac
		} else if ip := net.ParseIP(text); ip.To4() != nil {
			raw = ip.To4()
		} else if ip != nil {
			raw = ip[8:]
		} else if number, err := hex.DecodeString(strings.TrimPrefix(text, "0x")); err == nil {
			raw = number
		}
		if len(bytes.Trim(raw, "\x00\xff")) >= 3 {
			found[text] = raw
		}
	}
	return found
}

func TestAnonymizeLeavesNothingThatTsharkFinds(t *testing.T) {
	t.Parallel()
	var frames []*capture.Frame
	for _, name := range []string{"public-ib-2008", "public-ib-rping", "public-roce-nvme", "public-roce-two-connections", "kernel-cm-ipv6", "opensm-bringup", "opensm-diags"} {
		frames = append(frames, shared(t, name)...)
	}
	// The summary shows all that it is given.
	summary := func(b []byte, f *capture.Frame) []byte {
		return fmt.Appendf(b, "% x", slices.Concat(f.MAD, f.Message, f.Asked, f.Src.GID[:], f.Dst.GID[:], f.Record.Data))
	}
	plain, _ := exported(t, "plain.pcapng", export.Options{}, frames, all)
	path, _ := exported(t, "anonymous.pcapng", export.Options{Anonymize: true, Summary: summary}, frames, all)
	before, file, after := identifiers(t, plain), contents(t, path), readCapture(t, path)
	if len(before) < 20 || len(after) != len(frames) {
		t.Fatalf("tshark finds %d identifiers; %d of %d frames were written", len(before), len(after), len(frames))
	}
	for text, raw := range before {
		// The kernel's captures were made with such addresses as stand-ins have.
		if isStandIn := bytes.HasPrefix(raw, []byte{2, 0, 0, 0, 0}); !isStandIn && (bytes.Contains(file, raw) || bytes.Contains(file, fmt.Appendf(nil, "% x", raw))) {
			t.Errorf("%s is still there", text)
		}
	}
	for i, f := range after {
		if old := frames[i]; f.Record.CheckCRC() != nil || f.Record.Link != old.Record.Link || f.Attribute != old.Attribute || (f.Request == 0) != (old.Request == 0) || len(f.Message) != len(old.Message) {
			t.Errorf("frame %d no longer reads as it did: %v", i+1, f.Record.CheckCRC())
		}
	}
	kept := []string{"-T", "fields", "-Y", "infiniband.mad.method != 1 && infiniband.mad.method != 0x12 && !(infiniband.rmpp.segmentnumber > 1)"}
	for _, field := range strings.Fields("lrh.slid pathrecord.dlid pathrecord.mtu portinfo.lid portinfo.linkwidthactive nodeinfo.numports smpdirected.hopcount cm.req.localqpn cm.req.serviceid.dport cm.req.ip_cm.sport") {
		kept = append(kept, "-e", "infiniband."+field)
	}
	if was, is := tshark(t, append(kept, "-r", plain)...), tshark(t, append(kept, "-r", path)...); was != is || len(was) < 1000 {
		t.Errorf("fields that identify nobody changed from\n%s\nto\n%s", was, is)
	}
}

func TestAnonymizeIsConsistentAcrossSegments(t *testing.T) {
	record, nodeInfo := decode.MustAttribute(decode.ClassSA, "NodeRecord"), decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	guid, name := record.MustField("NodeGUID"), record.MustField("NodeString")
	const nodes = 26
	segments := table("NodeRecord", 1, 2*nodes, func(i int, v decode.View) {
		v.SetUint(guid, 0x0002c903abcd0000+uint64(i%nodes))
		v.Get(name).SetBytes(fmt.Appendf(nil, "%s%02d HCA-%d", strings.Repeat("SECRET", 9), i%nodes, 1+i/nodes))
	})
	info := query(2)
	info.MAD = info.MAD.Reply(0)
	nodeInfo.View(info.MAD).SetUint(nodeInfo.MustField("NodeGUID"), 0x0002c903abcd0007)
	info.Src.GID, info.Dst.GID, info.Port = decode.NewGID(0xfe80<<48, 0x0002c903abcd0007), decode.NewGID(0xfe80<<48, 0x0002c903abcd0001), "SECRET/1"

	for how, packets := range map[string][]decode.Packet{
		"in order":             segments,
		"reordered and resent": slices.Concat(segments[:3], segments[4:6], segments[3:]),
		"one lost":             slices.Concat(segments[:4], segments[5:]),
		"begun late":           segments[3:],
	} {
		path, _ := exported(t, "out.pcapng", export.Options{Anonymize: true}, conversation(t, append(slices.Clone(packets), info)...), all)
		if file := contents(t, path); regexp.MustCompile("SEC|CRE|RET").Match(file) || bytes.Contains(file, []byte{0xc9, 0x03, 0xab}) {
			t.Errorf("%s: part of a name or GUID is still there", how)
		}
		if len(packets) < len(segments) {
			continue
		}
		frames := readCapture(t, path)
		last, records := frames[len(frames)-1], record.Records(frames[len(frames)-2].Message)
		if records.Len() != 2*nodes {
			t.Fatalf("%s: %d records", how, records.Len())
		}
		seen := map[string]bool{}
		for i := range nodes {
			one, two := records.At(i), records.At(i+nodes)
			host, ok := strings.CutSuffix(one.Get(name).Text(), " HCA-1")
			if !ok || two.Get(name).Text() != host+" HCA-2" || one.Uint(guid) != two.Uint(guid) || seen[host] || seen[one.Get(guid).String()] {
				t.Errorf("%s: node %d is %v %v and %v %v", how, i, one.Get(guid), one.Get(name), two.Get(guid), two.Get(name))
			}
			seen[host], seen[one.Get(guid).String()] = true, true
		}
		if want := records.At(7).Uint(guid); nodeInfo.View(last.MAD).Uint(nodeInfo.MustField("NodeGUID")) != want || last.Src.GID != decode.NewGID(0xfe80<<48, decode.GUID(want)) {
			t.Errorf("%s: the GUID %#x is another in NodeInfo, or in the GID %v", how, want, last.Src.GID)
		}
	}
}

func TestAnonymizeZeroesWhatItCannotRead(t *testing.T) {
	filled := func(m decode.MAD, from int) decode.Packet {
		copy(m[from:], bytes.Repeat([]byte("SECRET"), 50))
		return decode.Packet{Src: host, Dst: sm, MAD: m}
	}
	omniPath := decode.NewMAD(decode.ClassSMP, decode.MethodGetResp, 0x11, 0)
	omniPath[0] = 0x80
	path, result := exported(t, "out.pcap", export.Options{Anonymize: true}, conversation(t,
		filled(decode.NewMAD(0x0a, decode.MethodGetResp, 0x50, 0), 24),
		filled(decode.NewMAD(decode.ClassSA, decode.MethodGetResp, 0x7777, 0), 56),
		filled(omniPath, 24),
		filled(decode.NewMAD(decode.ClassCM, decode.MethodSend, 0x14, 0), 32),             // private data
		filled(decode.NewMAD(decode.ClassDirectedSMP, decode.MethodGet, 0x15, 0), 36),     // a stale buffer
		filled(decode.NewMAD(decode.ClassSMP, decode.MethodGetResp, 0x11, 0), 64+40),      // past the attribute
		filled(decode.NewMAD(decode.ClassSA, decode.MethodGetResp, 0x31, 0), 56+8+16+4+4), // a service's key, name and data
	), all)
	if regexp.MustCompile("SE|CR|ET").Match(contents(t, path)) || !slices.Contains(result.Notices, "zeroed the data of 3 MADs whose layout is not known") {
		t.Errorf("notices %q, file\n%s", result.Notices, hex.Dump(contents(t, path)))
	}
}

func FuzzAnonymize(f *testing.F) {
	for _, p := range table("NodeRecord", 1, 3, func(int, decode.View) {}) {
		f.Add([]byte(p.MAD), []byte(query(1).MAD))
	}
	for _, attribute := range decode.Builtin().Attributes() {
		f.Add([]byte(attribute.NewMAD(decode.MethodGetResp, 0)), []byte(attribute.NewMAD(decode.MethodSet, 0)[:70]))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		w, err := export.Create("-", export.Options{Stdout: io.Discard, Anonymize: true, Summary: func(b []byte, _ *capture.Frame) []byte { return b }})
		must(t, err)
		frames := conversation(t, decode.Packet{MAD: first}, decode.Packet{MAD: second})
		must(t, writeAll(w, frames, all))
		must(t, w.Close())
		if w.Result().MADs != len(frames) {
			t.Errorf("%d of %d were written", w.Result().MADs, len(frames))
		}
	})
}
