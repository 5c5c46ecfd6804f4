package peers

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

// flatRecord is a record's values as text, numbers in decimal, by bare field
// name. A list's elements have their index after the name.
type flatRecord map[string]string

func decimal(text string) string {
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	return text
}

func (r flatRecord) add(name, index string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for member, v := range value {
			r.add(member, index, v)
		}
	case []any:
		for i, v := range value {
			r.add(name, strconv.Itoa(i), v)
		}
	default:
		r[name+index] = decimal(fmt.Sprint(value))
	}
}

// flatRecords reads the "fields" of each line of madsh's JSON.
func flatRecords(t *testing.T, lines string) (records []flatRecord) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(lines))
	decoder.UseNumber()
	for decoder.More() {
		var line struct{ Fields map[string]any }
		if err := decoder.Decode(&line); err != nil {
			t.Fatalf("%v in\n%s", err, lines)
		}
		record := flatRecord{}
		record.add("", "", line.Fields)
		records = append(records, record)
	}
	return records
}

// queryRecords runs one madsh command on a socket.
func queryRecords(t *testing.T, on simtest.Socket, command string) []flatRecord {
	t.Helper()
	return flatRecords(t, simtest.Output(t, on.Madsh(t, append([]string{"--json"}, strings.Fields(command)...)...)))
}

func queryRecord(t *testing.T, on simtest.Socket, command string) flatRecord {
	t.Helper()
	records := queryRecords(t, on, command)
	if len(records) != 1 {
		t.Fatalf("%s gave %d records", command, len(records))
	}
	return records[0]
}

func diagOutput(t *testing.T, on simtest.Socket, command string) string {
	t.Helper()
	words := strings.Fields(command)
	return simtest.Output(t, on.Diag(words[0], words[1:]...))
}

// diagNames gives the specification's name for each that the diags spell otherwise.
var diagNames = pairsOf(`
	Node_Description=NodeString NodeDescription=NodeString BaseVers=BaseVersion ClassVers=ClassVersion SystemGuid=SystemImageGUID
	Guid=NodeGUID PartCap=PartitionCap DevId=DeviceID LocalPort=LocalPortNum
	SMLid=MasterSMLID CapMask=CapabilityMask LinkState=PortState PhysLinkState=PortPhysicalState LinkDownDefState=LinkDownDefaultState
	ProtectBits=M_KeyProtectBits SMSL=MasterSMSL VLArbHighCap=VLArbitrationHighCap VLArbLowCap=VLArbitrationLowCap InitReply=InitTypeReply
	OperVLs=OperationalVLs PartEnforceInb=PartitionEnforcementInbound PartEnforceOutb=PartitionEnforcementOutbound
	FilterRawInb=FilterRawInbound FilterRawOutb=FilterRawOutbound McastPkeyTrapSuppressionEnabled=MulticastPKeyTrapSuppressionEnabled
	RespTimeVal=RespTimeValue LocalPhysErr=LocalPhyErrors OverrunErr=OverrunErrors RoundTrip=LinkRoundTripLatency
	McastFdbCap=MulticastFDBCap DefPort=DefaultPort DefMcastPrimPort=DefaultMulticastPrimaryPort
	DefMcastNotPrimPort=DefaultMulticastNotPrimaryPort LifeTime=LifeTimeValue StateChange=PortStateChange
	OptSLtoVLMapping=OptimizedSLtoVLMappingProgramming PartEnforceCap=PartitionEnforcementCap InboundPartEnf=InboundEnforcementCap
	OutboundPartEnf=OutboundEnforcementCap FilterRawInbound=FilterRawInboundCap FilterRawOutbound=FilterRawOutboundCap
	PortMalformedPktErrors=PortMalformedPacketErrors
	sys_guid=SystemImageGUID port_num=LocalPortNum`)

// diagWords gives the wire code of each word that the diags print for one.
var diagWords = pairsOf(`
	Channel_Adapter=1 Switch=2 1X=1 4X=2 8X=4 12X=8 2X=16 2.5_Gbps=1 5.0_Gbps=2 10.0_Gbps=4
	No_Extended_Speed=0 14.0625_Gbps=1 25.78125_Gbps=2 53.125_Gbps=4 106.25_Gbps=8
	Down=1 Initialize=2 Armed=3 Active=4 Sleep=1 Polling=2 Disabled=3 LinkUp=5
	VL0=1 VL0-1=2 VL0-3=3 VL0-7=4 VL0-14=5`)

func pairsOf(text string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range strings.Fields(text) {
		key, value, _ := strings.Cut(pair, "=")
		pairs[key] = value
	}
	return pairs
}

func diagValue(name, text string) string {
	if strings.Contains(strings.ToLower(name), "mtu") && len(text) >= 3 && !strings.HasPrefix(name, "Port") && !strings.HasPrefix(text, "0x") {
		return strconv.Itoa(1 + slices.Index([]string{"256", "512", "1024", "2048", "4096"}, text))
	}
	if text == "<not displayed>" {
		return "hidden"
	}
	code := 0
	for word := range strings.SplitSeq(text, " or ") {
		n, err := strconv.Atoi(diagWords[strings.ReplaceAll(word, " ", "_")])
		if err != nil {
			return decimal(text)
		}
		code |= n
	}
	return strconv.Itoa(code)
}

// saqueryWords lists the fields that saquery prints as one number, with their bits.
var saqueryWords = map[string][]struct {
	name        string
	shift, bits int
}{
	"hop_flow_raw":    {{"RawTraffic", 31, 1}, {"FlowLabel", 8, 20}, {"HopLimit", 0, 8}},
	"num_path_revers": {{"Reversible", 7, 1}, {"NumbPath", 0, 7}},
	"mtu":             {{"MTUSelector", 6, 2}, {"MTU", 0, 6}},
	"rate":            {{"RateSelector", 6, 2}, {"Rate", 0, 6}},
	"pkt_life":        {{"PacketLifeTimeSelector", 6, 2}, {"PacketLifeTime", 0, 6}},
	"resv2":           {},
	"reserved":        {},
}

// diagRecord reads the diags' lines of Name:.....value.
func diagRecord(output string) flatRecord {
	record := flatRecord{}
	for _, m := range regexp.MustCompile(`(?m)^\s*(\w[\w ]*)(?::\.*|\.+)(.+)$`).FindAllStringSubmatch(output, -1) {
		name, value := strings.ReplaceAll(m[1], " ", "_"), diagValue(m[1], strings.TrimSpace(m[2]))
		if parts, packed := saqueryWords[name]; packed {
			word, _ := strconv.Atoi(value)
			for _, part := range parts {
				record[part.name] = strconv.Itoa(word >> part.shift & (1<<part.bits - 1))
			}
			continue
		}
		if standard := diagNames[name]; standard != "" {
			name = standard
		}
		record[name] = value
	}
	return record
}

func foldName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// agree checks that madsh has every field that a diag printed, with the same value.
func agree(t *testing.T, what string, ours, theirs flatRecord, fields int) {
	t.Helper()
	if len(theirs) < fields {
		t.Errorf("%s: the diag printed %d fields, want at least %d: %v", what, len(theirs), fields, theirs)
	}
	folded := flatRecord{}
	for name, value := range ours {
		folded[foldName(name)] = value
	}
	for name, want := range theirs {
		if got, ok := folded[foldName(name)]; !ok || got != want {
			t.Errorf("%s: %s is %q, and the diag says %q", what, name, got, want)
		}
	}
}

// numbersAfter returns in decimal what a pattern's last group matches, each time it does.
func numbersAfter(pattern, output string) (numbers []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		for word := range strings.FieldsFuncSeq(m[len(m)-1], func(r rune) bool { return r == ' ' || r == '|' }) {
			numbers = append(numbers, decimal(word))
		}
	}
	return numbers
}

// listOf joins a list field's elements across the blocks of a table.
func listOf(blocks []flatRecord, name string) (list []string) {
	for _, block := range blocks {
		for i := 0; block[name+strconv.Itoa(i)] != ""; i++ {
			list = append(list, block[name+strconv.Itoa(i)])
		}
	}
	return list
}

// mendQP1Dropped undoes a fault in libibmad, which reads that counter from
// VL15Dropped's bytes. No fabric in these tests drops a MAD on QP 1.
func mendQP1Dropped(counters flatRecord) {
	if value, ok := counters["QP1Dropped"]; ok && value == counters["VL15Dropped"] {
		counters["QP1Dropped"] = "0"
	}
}
