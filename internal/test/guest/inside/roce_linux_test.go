package inside

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/pcap"
)

func sniffInterface(t testing.TB, name string, options capture.LiveOptions) capture.LiveSource {
	t.Helper()
	source, err := capture.OpenInterface(name, options)
	check(t, err)
	t.Cleanup(func() { check(t, source.Close()) })
	return source
}

// rping makes one connection through the RDMA connection manager, and ends it.
func rping(t testing.TB, from, to string) {
	t.Helper()
	server := start(t, "rping -s -C 1 -a "+to)
	if !eventually(func() bool { return strings.Contains(run(t, "rdma resource show cm_id"), "LISTEN") }) {
		t.Fatal(server.output())
	}
	run(t, "rping -c -C 1 -I "+from+" -a "+to)
	server.exits(0)
}

func readCapture(t testing.TB, path string) (packets []decode.Packet, records int) {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	reader, err := pcap.NewReader(file)
	check(t, err)
	var deframer pcap.Deframer
	for ; ; records++ {
		var record pcap.Record
		var p decode.Packet
		if err := reader.Next(&record); errors.Is(err, io.EOF) {
			return packets, records
		} else if err != nil {
			t.Fatal(err)
		}
		if deframer.Deframe(&record, &p) == pcap.IsMAD {
			p.MAD = slices.Clone(p.MAD)
			packets = append(packets, p)
		}
	}
}

func awaitInFile(t testing.TB, path string, mad decode.MAD) {
	t.Helper()
	if !eventually(func() bool {
		data, _ := os.ReadFile(path)
		return bytes.Contains(data, mad)
	}) {
		t.Errorf("the last MAD never reached %s", path)
	}
}

func TestSniffRoCE(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tcpdump.pcap")
	tcpdump := start(t, "tcpdump -Z root -i eth0 -s 1000 --immediate-mode -U -w "+path).await("listening on")
	kernel := sniffKernel(t, capture.LiveOptions{Adapter: "rxe0"})
	wire, everywhere := sniffInterface(t, "eth0", capture.LiveOptions{}), sniffInterface(t, "any", capture.LiveOptions{})
	const attrREP = 0x13
	replies := sniffInterface(t, "eth0", capture.LiveOptions{Classes: []decode.Class{decode.ClassCM}, Attributes: []decode.AttrID{attrREP}})

	rping(t, "fd00::1", "fd00::2")
	rping(t, "192.0.2.1", "192.0.2.2")
	client, sa := open(t, "rxe0"), open(t, "rxe1")
	check(t, sa.Listen(decode.ClassSA, 0, decode.MethodGetTable))
	query := request(0, decode.ClassSA, decode.MethodGetTable, attrNodeRecord)
	query.Peer.GID, query.PKeyIndex = roceGID(2), 0
	check(t, client.Send(query))
	answerWithTable(t, sa, 100)
	receive(t, client)
	flood(t, client, query.Peer, 0) // its last MAD follows the table's last ACK

	fromKernel, fromWire := drain(t, kernel), drain(t, wire)
	awaitInFile(t, path, fromWire[len(fromWire)-1].MAD)
	tcpdump.signal(os.Interrupt).exits(0)
	fromTcpdump, records := readCapture(t, path)
	if records <= len(fromTcpdump) {
		t.Errorf("tcpdump saw %d packets, and %d were MADs: the filter had nothing to refuse", records, len(fromTcpdump))
	}
	sameMADs(t, fromKernel, fromTcpdump, decode.Size)
	sameMADs(t, fromWire, fromTcpdump, decode.Size)
	sameMADs(t, going(decode.Sent, fromWire), going(decode.Sent, fromKernel), decode.Size)
	sameMADs(t, only(drain(t, everywhere), func(p decode.Packet) bool { return p.Port == "eth1" }), fromTcpdump, decode.Size)
	sees(t, drain(t, replies), "eth0 received 0>0 07/03/0013", "eth0 received 0>0 07/03/0013")

	// REQ, REP, RTU, DREQ and DREP. Either end may hang up first, or both.
	for _, address := range []string{"fd00::1", "::ffff:192.0.2.1"} {
		text := summary(only(fromKernel, func(p decode.Packet) bool { return p.Src.GID.String() == address || p.Dst.GID.String() == address }))
		contains(t, text, "rxe0/1 sent 0>0 07/03/0010\nrxe0/1 received 0>0 07/03/0013\nrxe0/1 sent 0>0 07/03/0014\n", "07/03/0015", "07/03/0016")
	}
}

func TestSniffInterfaceFailures(t *testing.T) {
	_, err := capture.OpenInterface("eth9", capture.LiveOptions{})
	fails(t, err, `no network interface "eth9"`, "eth0", "any")
	_, err = capture.OpenInterface("ibp0", capture.LiveOptions{})
	fails(t, err, "RDMA adapter", "madsh -C ibp0 sniff")

	run(t, "ip link add spare type veth")
	_, err = capture.OpenInterface("spare", capture.LiveOptions{})
	fails(t, err, "spare is down")
	run(t, "ip link set spare up")
	source := sniffInterface(t, "spare", capture.LiveOptions{})
	run(t, "ip link delete spare")
	fails(t, source.Next(new(capture.Frame)), "spare was set down or removed")
}
