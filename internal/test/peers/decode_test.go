package peers

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"madsh/internal/test/testenv"
)

// decodedFrame is a line of decode --json.
type decodedFrame struct {
	Frame, SLID, DLID, Mod, Status json.Number
	Time                           time.Time
	Attr, Method, TID              string
	Fields                         map[string]any
	Records                        []struct{ Fields map[string]any }
}

func decodeFile(t *testing.T, madsh, path string) (frames []decodedFrame) {
	t.Helper()
	output, err := exec.Command(madsh, "decode", "--json", path).Output()
	must(t, err)
	decoder := json.NewDecoder(strings.NewReader(string(output)))
	for decoder.UseNumber(); decoder.More(); {
		var f decodedFrame
		must(t, decoder.Decode(&f))
		frames = append(frames, f)
	}
	return frames
}

func (f decodedFrame) flat() (records []flatRecord) {
	if f.Fields != nil {
		f.Records = append(f.Records, struct{ Fields map[string]any }{f.Fields})
	}
	for _, r := range f.Records {
		record := flatRecord{}
		record.add("", "", r.Fields)
		records = append(records, record)
	}
	return records
}

// tsharkFields gives, for an attribute, tshark's prefix and its names where they are not ours in lower case.
var tsharkFields = map[string][2]string{
	"PathRecord":           {"pathrecord", "DGID SGID DLID SLID TClass Reversible NumbPath P_Key SL MTUSelector MTU RateSelector Rate PacketLifeTime"},
	"NodeInfo":             {"nodeinfo", "NodeType NumPorts SystemImageGUID NodeGUID PortGUID PartitionCap DeviceID Revision LocalPortNum VendorID"},
	"PortInfo":             {"portinfo", "LID MasterSMLID CapabilityMask LinkWidthActive PortState PortPhysicalState LMC LinkSpeedActive NeighborMTU MTUCap"},
	"SMInfo":               {"sminfo", "GUID ActCount Priority SMState"},
	"PortCounters":         {"portcounters", "PortSelect SymbolErrorCounter LocalLinkIntegrityErrors PortXmitData PortRcvData PortXmitPkts PortRcvPkts"},
	"PortCountersExtended": {"portcounters_ext", "PortXmitData PortRcvData PortXmitPkts PortRcvPkts"},
	"REQ":                  {"cm.req", "ServiceID LocalCAGUID LocalQPN StartingPSN=startpsn PathPacketPayloadMTU=pppmtu RetryCount=retrcount SourcePort=ip_cm.sport"},
	"REP":                  {"cm.rep", "RemoteCommID LocalQPN StartingPSN=startpsn LocalCAGUID"},
}

func TestSharedCapturesReadAsInTshark(t *testing.T) {
	t.Parallel()
	tshark, madsh := testenv.Program(t, "tshark"), testenv.Madsh(t)
	columns := []string{"frame.number", "infiniband.mad.transactionid", "infiniband.mad.attributemodifier", "infiniband.lrh.slid", "infiniband.lrh.dlid"}
	owners := make([][2]string, len(columns))
	for attr, names := range tsharkFields {
		for _, name := range strings.Fields(names[1]) {
			ours, theirs, differs := strings.Cut(name, "=")
			if !differs {
				theirs = strings.ToLower(ours)
			}
			columns, owners = append(columns, "infiniband."+names[0]+"."+theirs), append(owners, [2]string{attr, ours})
		}
	}
	compared := map[string]bool{}
	for _, name := range strings.Fields("public-ib-2008 public-ib-rping public-roce-nvme public-roce-two-connections kernel-cm-ipv6 opensm-bringup opensm-diags") {
		path := testenv.Data(t, "captures/"+name+".pcap")
		args := []string{"-r", path, "-Y", "infiniband.mad", "-T", "fields", "-E", "occurrence=f"}
		for _, column := range columns {
			args = append(args, "-e", column)
		}
		output, err := exec.Command(tshark, args...).Output()
		must(t, err)
		rows, frames := slices.Collect(strings.Lines(string(output))), decodeFile(t, madsh, path)
		if len(rows) != len(frames) {
			t.Fatalf("%s: %d MADs, and tshark finds %d", filepath.Base(path), len(frames), len(rows))
		}
		for i, f := range frames {
			ours := []string{f.Frame.String(), decimal(f.TID), f.Mod.String(), f.SLID.String(), f.DLID.String()}
			records := f.flat()
			for j, theirs := range strings.Split(strings.TrimSuffix(rows[i], "\n"), "\t") {
				var got string
				switch {
				case theirs == "":
					continue
				case j < len(ours):
					got = ours[j]
				case owners[j][0] != f.Attr || len(records) != 1: // tshark does not reassemble
					continue
				default:
					got, compared[columns[j]] = records[0][owners[j][1]], true
				}
				if got != decimal(theirs) {
					t.Errorf("%s, frame %s: %s is %s, and tshark says %s", name, f.Frame, columns[j], got, theirs)
				}
			}
		}
	}
	if want := len(columns) - 5; len(compared) != want {
		t.Errorf("only %d of %d fields were found to compare", len(compared), want)
	}
}

// The diags' output was saved beside a capture of their MADs, each command under its starting time.
func TestSharedCaptureReadsAsTheDiagsPrinted(t *testing.T) {
	t.Parallel()
	frames := decodeFile(t, testenv.Madsh(t), testenv.Data(t, "captures/opensm-diags.pcap"))
	text, err := os.ReadFile(testenv.Data(t, "captures/opensm-diags.txt"))
	must(t, err)
	wanted := map[string]string{
		"saquery --src-to-dst 1:4": "PathRecord", "saquery --src-to-dst 1:5": "PathRecord", "saquery -p": "PathRecord",
		"saquery NR 4": "NodeRecord", "saquery NR": "NodeRecord", "smpquery nodeinfo 4": "NodeInfo", "smpquery portinfo 4 1": "PortInfo",
		"smpquery -D portinfo 0,1 3": "PortInfo", "smpquery switchinfo 2": "SwitchInfo", "perfquery 1 1": "PortCounters",
		"perfquery -x 1 1": "PortCountersExtended", "perfquery -a 2": "PortCounters",
	}
	for section := range strings.SplitSeq("\n"+string(text), "\n### ") {
		title, output, _ := strings.Cut(section, "\n")
		stamp, command, _ := strings.Cut(title, " $ ")
		attr := wanted[command]
		if delete(wanted, command); attr == "" {
			continue
		}
		seconds, err := strconv.ParseFloat(stamp, 64)
		must(t, err)
		first := slices.IndexFunc(frames, func(f decodedFrame) bool {
			return f.Time.UnixMicro() >= int64(seconds*1e6) && f.Attr == attr && strings.HasSuffix(f.Method, "Resp") && f.flat() != nil
		})
		printed := strings.Split(output, " dump:\n")
		printed = printed[min(1, len(printed)-1):]
		if first < 0 || len(frames[first].flat()) != len(printed) {
			t.Fatalf("%s: no answer has the %d records that it printed", command, len(printed))
		}
		// ibsim gave saquery only the start of each table, so its later records are stray memory.
		agree(t, command, frames[first].flat()[0], diagRecord(printed[0]), 8)
	}
	if len(wanted) > 0 {
		t.Errorf("not found: %v", wanted)
	}
}
