package mstflint

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// rig is a demo scenario that madsh serves, with a tap on it.
type rig struct {
	simtest.Socket
	t       *testing.T
	demo    string
	tools   string
	server  *simtest.Process
	capture string
}

func serve(t *testing.T, scenario string) *rig {
	t.Helper()
	simtest.NeedDiags(t)
	r := &rig{
		Socket: simtest.Socket{Name: simtest.UniqueName(), Dir: t.TempDir()}, t: t, demo: "--demo=" + scenario,
		tools: unpacked(t),
	}
	r.capture = filepath.Join(r.Dir, "tap.pcapng")
	// The tools write to configuration space, and read small registers by a Set.
	r.server = simtest.Background(t, r.Command(testenv.Madsh(t), r.demo, "--allow-write", "--record", r.capture, "serve", r.Name))
	if err := r.server.AwaitStderr("serving on"); err != nil {
		t.Fatal(err)
	}
	return r
}

// tool runs one of mstflint's programs with its own C library. It has /usr/share/mstflint built in, so in a mount
// namespace the unpacked share stands in for the host's.
func (r *rig) tool(program, args string) string {
	r.t.Helper()
	namespaces := "-m"
	if os.Geteuid() != 0 {
		namespaces = "-rm"
	}
	if err := exec.Command("unshare", namespaces, "true").Run(); err != nil {
		testenv.Missing(r.t, "no mount namespace can be made: "+err.Error())
	}
	loader := testenv.File(r.t, r.tools+"/usr/lib/*/ld-linux*.so.*")
	cmd := r.Command("unshare", append([]string{
		namespaces, "sh", "-c", `mount --bind "$0" /usr/share && exec "$@"`, r.tools + "/usr/share",
		loader, "--library-path", filepath.Dir(loader),
		"--preload", testenv.File(r.t, "/usr/lib/*/umad2sim/libumad2sim.so"),
		r.tools + "/usr/bin/" + program,
	}, strings.Fields(args)...)...)
	return simtest.Output(r.t, cmd)
}

func (r *rig) madsh(args ...string) string {
	r.t.Helper()
	return simtest.Output(r.t, r.Command(testenv.Madsh(r.t), args...))
}

// item has the keys of inventory and cables.
type item struct {
	LID, Port                                      int
	Label, Type                                    string
	Firmware, PSID, Vendor, Part, Serial, Revision string
	DeviceID                                       uint64  `json:"device_id"`
	Length                                         float64 `json:"length_m"`
	Temperature                                    float64
	Limit                                          float64   `json:"temperature_limit"`
	RawBER                                         float64   `json:"raw_ber"`
	EffectiveBER                                   float64   `json:"effective_ber"`
	SymbolBER                                      float64   `json:"symbol_ber"`
	RxPower                                        []float64 `json:"rx_power_dbm"`
	TxPower                                        []float64 `json:"tx_power_dbm"`
	DownReason                                     string    `json:"down_reason"`
	Fans                                           []struct{ Fan, RPM uint64 }
	Rails                                          []struct {
		Rail           uint64
		Name           string
		Volts, Amperes float64
	}
}

// ask returns what inventory or cables says of one port of a node.
func (r *rig) ask(command, node string, port int) item {
	r.t.Helper()
	output := r.madsh(r.demo, "--json", command, node)
	for line := range strings.Lines(output) {
		var it item
		if err := json.Unmarshal([]byte(line), &it); err != nil {
			r.t.Fatal(err)
		}
		if it.Port == port || command == "inventory" {
			return it
		}
	}
	r.t.Fatalf("%s has no port %d of %s:\n%s", command, port, node, output)
	return item{}
}

// link returns what mstlink says of a port, under any heading.
func (r *rig) link(port item) map[string]string {
	r.t.Helper()
	args := fmt.Sprintf("-d lid-%d -m -c --json", port.LID)
	if port.Type == "switch" {
		args += " -p " + port.Label
	}
	var printed struct {
		Result struct{ Output map[string]map[string]any }
		Status struct{ Message string }
	}
	output := r.tool("mstlink", args)
	if err := json.Unmarshal([]byte(output), &printed); err != nil || printed.Status.Message != "success" {
		r.t.Fatalf("mstlink %s: %v\n%s", args, err, output)
	}
	said := map[string]string{}
	for _, section := range printed.Result.Output {
		for key, value := range section {
			said[key] = fmt.Sprint(value)
		}
	}
	return said
}

// numbers reads a list such as "0.607,0.700 [-6.99..6]", without its limits. N/A has none.
func numbers(text string) []float64 {
	var all []float64
	list, _, _ := strings.Cut(text, " ")
	for word := range strings.SplitSeq(list, ",") {
		if word == "15E-255" { // a link with no errors
			word = "0"
		}
		if n, err := strconv.ParseFloat(word, 64); err == nil {
			all = append(all, n)
		}
	}
	return all
}

func (r *rig) compareLink(node string, port int) item {
	r.t.Helper()
	cable := r.ask("cables", node, port)
	said := r.link(cable)
	for key, ours := range map[string]string{
		"Firmware Version": r.ask("inventory", node, port).Firmware, "Vendor Name": cable.Vendor,
		"Vendor Part Number": cable.Part, "Vendor Serial Number": cable.Serial, "Rev": cable.Revision,
		"State": "Active", "Speed": "IB-NDR", "Width": "4x",
	} {
		if ours == "" || said[key] != ours {
			r.t.Errorf("%s/%d: mstlink's %s is %q, and madsh's %q", node, port, key, said[key], ours)
		}
	}
	amounts := map[string][]float64{
		"Transfer Distance [m]": {cable.Length}, "Raw Physical BER": {cable.RawBER},
		"Effective Physical BER": {cable.EffectiveBER}, "Symbol BER": {cable.SymbolBER},
		"Rx Power Current [dBm]": cable.RxPower, "Tx Power Current [dBm]": cable.TxPower, "Temperature [C]": nil,
	}
	if cable.Temperature != 0 {
		amounts["Temperature [C]"] = []float64{float64(int(cable.Temperature))} // mstlink drops the fraction
	}
	for key, ours := range amounts {
		if said[key] == "" || !slices.Equal(numbers(said[key]), ours) {
			r.t.Errorf("%s/%d: mstlink's %s is %q, and madsh's %v", node, port, key, said[key], ours)
		}
	}
	return cable
}

// stop ends the server, whose capture can then be read.
func (r *rig) stop() {
	r.server.Signal(os.Interrupt)
	r.server.Wait()
}

func (r *rig) wantFrame(filter, text string) {
	r.t.Helper()
	if lines := r.madsh("decode", r.capture, "-Y", filter); !strings.Contains(lines, text) {
		r.t.Errorf("the frames that pass %s lack %q:\n%s", filter, text, lines)
	}
}

func TestMstlinkAgreesAndItsTrafficDecodes(t *testing.T) {
	r := serve(t, "nvidia")
	copper := r.compareLink("node-03", 1)
	optical := r.compareLink("leaf-2", 7)
	if copper.RawBER == 0 || len(optical.RxPower) != 4 {
		t.Errorf("there was nothing to compare in %+v and %+v", copper, optical)
	}
	r.stop()
	r.wantFrame(`attr == AccessRegisterGMP && VendorSN == "`+optical.Serial+`"`, `VendorPN "`+optical.Part+`"`)
	r.wantFrame("PPCNT.RawBERMagnitude > 0", strings.Replace(fmt.Sprintf("(%g)", copper.RawBER), "e-0", "e-", 1))
	r.wantFrame("RegisterID == MGIR", "Set AccessRegister: RegisterID MGIR, Operation query\n")
	r.wantFrame("MGIR.ExtendedMajor == 31", `PSID "MT_0000000579"`)
	r.wantFrame("attr == ConfigSpaceAccess", "0x00000257")
	r.wantFrame("attr == AccessRegisterGMP && Block == 1", "UnintentionalLinkDownEvents 0")
	if all := r.madsh("decode", r.capture); strings.Contains(all, "layout not known") || strings.Contains(all, "RegisterID 0x") {
		t.Errorf("some of mstlink's MADs have no name:\n%s", all)
	}
}

func TestMstlinkSeesTheFaults(t *testing.T) {
	r := serve(t, "nvidia-sick")
	if noisy := r.compareLink("node-08", 1); noisy.SymbolBER == 0 || noisy.EffectiveBER == 0 {
		t.Errorf("the noisy link is %+v", noisy)
	}
	if hot := r.compareLink("leaf-4", 8); hot.Temperature <= hot.Limit {
		t.Errorf("the hot module is %+v", hot)
	}
	r.compareLink("node-05", 1)
}

var fieldLine = regexp.MustCompile(`(?m)^(\S+) *\| (0x[0-9a-f]+)`)

// registerFields is what mstreg prints.
type registerFields map[string]uint64

func (r *rig) register(lid int, args string) registerFields {
	r.t.Helper()
	fields := registerFields{}
	for _, match := range fieldLine.FindAllStringSubmatch(r.tool("mstreg", fmt.Sprintf("-d lid-%d --get --reg_name %s", lid, args)), -1) {
		fields[match[1]], _ = strconv.ParseUint(match[2], 0, 64)
	}
	return fields
}

// text joins a list whose elements have so many bytes.
func (f registerFields) text(name string, size int) string {
	var text []byte
	for i := range 16 * size {
		text = append(text, byte(f[fmt.Sprintf("%s[%d]", name, i/size)]>>(8*(size-1-i%size))))
	}
	return strings.TrimRight(string(text), "\x00")
}

func TestMstregAgrees(t *testing.T) {
	r := serve(t, "nvidia-sick")
	ours := r.ask("inventory", "leaf-3", 0)
	general := r.register(ours.LID, "MGIR")
	system := r.register(ours.LID, "MSGI")
	sensor := r.register(ours.LID, "MTMP --indexes sensor_index=0,slot_index=0,asic_index=0,ig=0,i=0")
	theirs := fmt.Sprintln(
		fmt.Sprintf("%d.%d.%04d", general["extended_major"], general["extended_minor"], general["extended_sub_minor"]),
		general.text("psid", 1), system.text("serial_number", 4), system.text("part_number", 4),
		float64(sensor["temperature"])/8, float64(sensor["temperature_threshold_hi"])/8)
	if want := fmt.Sprintln(ours.Firmware, ours.PSID, ours.Serial, ours.Part, ours.Temperature, ours.Limit); theirs != want {
		t.Errorf("mstreg has %sand madsh %s", theirs, want)
	}
	for _, fan := range ours.Fans[2:4] {
		if rpm, found := r.register(ours.LID, fmt.Sprint("MFSM --indexes tacho=", fan.Fan))["rpm"]; !found || rpm != fan.RPM {
			t.Errorf("mstreg has fan %d at %d, and madsh at %d", fan.Fan, rpm, fan.RPM)
		}
	}
}

func TestMstregAgreesOnRailsAndLabels(t *testing.T) {
	r := serve(t, "nvidia")
	ours := r.ask("inventory", "leaf-3", 0)
	var listed uint64
	for _, rail := range ours.Rails {
		listed |= 1 << rail.Rail
		sensor := r.register(ours.LID, fmt.Sprint("MVCR --indexes slot_index=0,sensor_index=", rail.Rail))
		name := binary.BigEndian.AppendUint64(nil, sensor["sensor_name_hi"]<<32|sensor["sensor_name_lo"])
		theirs := fmt.Sprintln(strings.TrimRight(string(name), "\x00"), float64(sensor["voltage_sensor_value"])/100,
			float64(sensor["current_sensor_value_msb"]<<16|sensor["current_sensor_value"])/100)
		if want := fmt.Sprintln(rail.Name, rail.Volts, rail.Amperes); theirs != want {
			t.Errorf("mstreg has %sand madsh %s", theirs, want)
		}
	}
	sensors := r.register(ours.LID, "MVCAP --indexes slot_index=0,sensor_map_type=0")
	if theirs := sensors["sensor_map_hi"]<<32 | sensors["sensor_map_lo"]; theirs != listed || listed>>32 == 0 {
		t.Errorf("mstreg lists the sensors %#x, and madsh %#x", theirs, listed)
	}

	const index = " --indexes lp_msb=0,local_port=7"
	port := int(r.register(ours.LID, "PLIB"+index)["ib_port"])
	place := r.register(ours.LID, "PLLP"+index)
	theirs := fmt.Sprintf("%d/%d", place["label_port"], place["ipil_num"])
	if label := r.ask("cables", "leaf-3", port).Label; label != theirs || port == 7 || place["ipil_stat"] != 1 {
		t.Errorf("mstreg has local port 7 as port %d at %v, and madsh has that at %s", port, place, label)
	}
}

// splitSwitch has leaf-2 split each port in two, and pass for a Quantum-3, on which mstlink finds a label in PLLP.
const splitSwitch = `
def split(request):
    i = request.fields["PLLP"]["LocalPort"] // 2 - 1
    parts = {"PLLP.LabelPort": i // 4 + 1, "PLLP.IpilNum": i // 2 %% 2 + 1,
             "PLLP.SplitStat": 1, "PLLP.SplitNum": i %% 2}
    return parts if i in range(8) else None
override("leaf-2", "AccessRegisterGMP", split, mod=0x504a)
override("leaf-2", "AccessRegister", 0x0c, class_="VS")
override("leaf-2", "AccessRegisterGMP", {"MGIR.HwDevID": 0x25b, "MGIR.DeviceID": 0xd2f4}, mod=0x9020)
override("leaf-2", "ConfigSpaceAccess", {"Data[0]": 0x25b}, class_="VS", mod=0x0f010014)
override("leaf-2", "ConfigSpaceAccess", {"Data[0]": 0x1002000}, class_="VS", mod=0x20010000)
serve(%q)
`

func TestMstlinkTakesTheLabelsOfSplitPorts(t *testing.T) {
	simtest.NeedDiags(t)
	r := &rig{Socket: simtest.Socket{Name: simtest.UniqueName(), Dir: t.TempDir()}, t: t, tools: unpacked(t)}
	r.demo = "--sim=" + r.Name
	script := filepath.Join(r.Dir, "split.star")
	if err := os.WriteFile(script, fmt.Appendf(nil, splitSwitch, r.Name), 0o600); err != nil {
		t.Fatal(err)
	}
	server := simtest.Background(t, r.Command(testenv.Madsh(t), "--demo=nvidia", "--allow-write", script))
	if err := server.AwaitStderr("serving on"); err != nil {
		t.Fatal(err)
	}
	for _, port := range []int{2, 7} {
		cable := r.ask("cables", "leaf-2", port)
		if theirs := r.link(cable)["Vendor Serial Number"]; theirs != cable.Serial || strings.Count(cable.Label, "/") != 2 {
			t.Errorf("at %s, mstlink finds the cable %q, and madsh %q", cable.Label, theirs, cable.Serial)
		}
	}
}

func TestVendstatAgrees(t *testing.T) {
	r := serve(t, "nvidia")
	ours := r.ask("inventory", "node-03", 1)
	printed := simtest.Output(t, r.Diag("vendstat", "-N", fmt.Sprint(ours.LID)))
	for _, want := range []string{fmt.Sprintf("hw_dev_id:   %#x\n", ours.DeviceID), "fw_psid:     '" + ours.PSID + "'\n"} {
		if !strings.Contains(printed, want) {
			t.Errorf("vendstat does not print %q:\n%s", want, printed)
		}
	}
	r.stop()
	r.wantFrame("attr == GeneralInfo", `PSID "`+ours.PSID+`"`)

	// vendstat reads the long version only from the devices in its list, which ends at ConnectX-6.
	script := filepath.Join(r.Dir, "older.star")
	older := r.Named(simtest.UniqueName())
	source := fmt.Sprintf("override(%q, %q, {%q: 0x101b}, class_=%q)\nserve(%q)\n", "node-03", "GeneralInfo", "DeviceID", "VS", older.Name)
	if err := os.WriteFile(script, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := simtest.Background(t, r.Command(testenv.Madsh(t), r.demo, script)).AwaitStderr("serving on"); err != nil {
		t.Fatal(err)
	}
	if printed := simtest.Output(t, older.Diag("vendstat", "-N", fmt.Sprint(ours.LID))); !strings.Contains(printed, "fw_version:  "+ours.Firmware+"\n") {
		t.Errorf("madsh has firmware %s, and vendstat prints\n%s", ours.Firmware, printed)
	}
}
