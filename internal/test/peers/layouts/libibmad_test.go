package layouts

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/internal/text"
)

// libibmadRuns says which attribute each run of libibmad's fields belongs to. The
// attribute is given by libibmad's own constant, so that our IDs are checked too.
var libibmadRuns = []struct {
	first string // the run lasts until the next one starts
	class decode.Class
	id    string // empty for the headers, and "-" for what is no attribute
	// group is the list whose first element the fields are counted from.
	group string
}{
	{first: "GID_PREFIX", id: "-"},
	{first: "MAD_METHOD"},
	{"PORT_MKEY", decode.ClassSMP, "ATTR_PORT_INFO", ""},
	{"NODE_BASE_VERS", decode.ClassSMP, "ATTR_NODE_INFO", ""},
	{"SW_LINEAR_FDB_CAP", decode.ClassSMP, "ATTR_SWITCH_INFO", ""},
	{"LINEAR_FORW_TBL", decode.ClassSMP, "ATTR_LINEARFORWTBL", ""},
	{"MULTICAST_FORW_TBL", decode.ClassSMP, "ATTR_MULTICASTFORWTBL", ""},
	{"NODE_DESC", decode.ClassSMP, "ATTR_NODE_DESC", ""},
	{"NOTICE_IS_GENERIC", decode.ClassSMP, "SA_ATTR_NOTICE", ""},
	{"PC_PORT_SELECT", decode.ClassPMA, "GSI_PORT_COUNTERS", ""},
	{"SMINFO_GUID", decode.ClassSMP, "ATTR_SMINFO", ""},
	{first: "SA_RMPP_VERS"},
	{"SA_MP_NPATH", decode.ClassSA, "SA_ATTR_MULTIPATH", ""},
	{"SA_PR_DGID", decode.ClassSA, "SA_ATTR_PATHRECORD", ""},
	{"SA_MCM_MGID", decode.ClassSA, "SA_ATTR_MCRECORD", ""},
	{"SA_SR_ID", decode.ClassSA, "SA_ATTR_SERVICERECORD", ""},
	{first: "ATS_SM_NODE_ADDR", id: "-"},
	{"SLTOVL_MAPPING_TABLE", decode.ClassSMP, "ATTR_SLVL_TABLE", ""},
	{"VL_ARBITRATION_TABLE", decode.ClassSMP, "ATTR_VL_ARBITRATION", ""},
	{first: "VEND2_OUI"},
	{"PC_EXT_PORT_SELECT", decode.ClassPMA, "GSI_PORT_COUNTERS_EXT", ""},
	{"GUID_GUID0", decode.ClassSMP, "ATTR_GUID_INFO", ""},
	{"CPI_BASEVER", decode.ClassPMA, "CLASS_PORT_INFO", ""},
	{"PC_XMT_DATA_SL0", decode.ClassPMA, "GSI_PORT_XMIT_DATA_SL", ""},
	{"PC_RCV_DATA_SL0", decode.ClassPMA, "GSI_PORT_RCV_DATA_SL", ""},
	{"PC_XMT_INACT_DISC", decode.ClassPMA, "GSI_PORT_XMIT_DISCARD_DETAILS", ""},
	{"PC_RCV_LOCAL_PHY_ERR", decode.ClassPMA, "GSI_PORT_RCV_ERROR_DETAILS", ""},
	{"PSC_OPCODE", decode.ClassPMA, "GSI_PORT_SAMPLES_CONTROL", ""},
	{"GI_GUID0", decode.ClassSMP, "ATTR_GUID_INFO", ""},
	{"SA_GIR_LID", decode.ClassSA, "SA_ATTR_GUIDINFORECORD", ""},
	{"PORT_CAPMASK2", decode.ClassSMP, "ATTR_PORT_INFO", ""},
	{"PESC_PORT_SELECT", decode.ClassPMA, "GSI_PORT_EXT_SPEEDS_COUNTERS", ""},
	{"PC_PORT_OP_RCV_PKTS", decode.ClassPMA, "GSI_PORT_PORT_OP_RCV_COUNTERS", ""},
	{"PC_PORT_XMIT_FLOW_PKTS", decode.ClassPMA, "GSI_PORT_PORT_FLOW_CTL_COUNTERS", ""},
	{"PC_PORT_VL_OP_PACKETS0", decode.ClassPMA, "GSI_PORT_PORT_VL_OP_PACKETS", ""},
	{"PC_PORT_VL_OP_DATA0", decode.ClassPMA, "GSI_PORT_PORT_VL_OP_DATA", ""},
	{"PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0", decode.ClassPMA, "GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS", ""},
	{"PC_PORT_VL_XMIT_WAIT0", decode.ClassPMA, "GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS", ""},
	{"PC_SW_PORT_VL_CONGESTION0", decode.ClassPMA, "GSI_SW_PORT_VL_CONGESTION", ""},
	{"PC_RCV_CON_CTRL_PKT_RCV_FECN", decode.ClassPMA, "GSI_PORT_RCV_CON_CTRL", ""},
	{"PC_SL_RCV_FECN0", decode.ClassPMA, "GSI_PORT_SL_RCV_FECN", ""},
	{"PC_SL_RCV_BECN0", decode.ClassPMA, "GSI_PORT_SL_RCV_BECN", ""},
	{"PC_XMIT_CON_CTRL_TIME_CONG", decode.ClassPMA, "GSI_PORT_XMIT_CON_CTRL", ""},
	{"PC_VL_XMIT_TIME_CONG0", decode.ClassPMA, "GSI_PORT_VL_XMIT_TIME_CONG", ""},
	{"MLNX_EXT_PORT_STATE_CHG_ENABLE", decode.ClassSMP, "ATTR_MLNX_EXT_PORT_INFO", ""},
	{first: "CC_CCKEY"},
	{"CC_CONGESTION_INFO", decode.ClassCC, "CC_ATTR_CONGESTION_INFO", ""},
	{"CC_CONGESTION_KEY_INFO_CC_KEY", decode.ClassCC, "CC_ATTR_CONGESTION_KEY_INFO", ""},
	{"CC_CONGESTION_LOG_LOGTYPE", decode.ClassCC, "CC_ATTR_CONGESTION_LOG", ""},
	{"CC_CONGESTION_LOG_ENTRY_SWITCH_SLID", decode.ClassCC, "CC_ATTR_CONGESTION_LOG", "SwitchLog.Event"},
	{"CC_CONGESTION_LOG_CA_THRESHOLD_EVENT_COUNTER", decode.ClassCC, "CC_ATTR_CONGESTION_LOG", ""},
	{"CC_CONGESTION_LOG_ENTRY_CA_LOCAL_QP_CN_ENTRY", decode.ClassCC, "CC_ATTR_CONGESTION_LOG", "CALog.Event"},
	{"CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP", decode.ClassCC, "CC_ATTR_SWITCH_CONGESTION_SETTING", ""},
	{"CC_SWITCH_PORT_CONGESTION_SETTING_ELEMENT_VALID", decode.ClassCC, "CC_ATTR_SWITCH_PORT_CONGESTION_SETTING", "Element"},
	{"CC_CA_CONGESTION_SETTING_PORT_CONTROL", decode.ClassCC, "CC_ATTR_CA_CONGESTION_SETTING", ""},
	{"CC_CA_CONGESTION_ENTRY_CCTI_TIMER", decode.ClassCC, "CC_ATTR_CA_CONGESTION_SETTING", "Entry"},
	{"CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT", decode.ClassCC, "CC_ATTR_CONGESTION_CONTROL_TABLE", ""},
	{"CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_SHIFT", decode.ClassCC, "CC_ATTR_CONGESTION_CONTROL_TABLE", "Entry"},
	{"CC_TIMESTAMP", decode.ClassCC, "CC_ATTR_TIMESTAMP", ""},
	{"SA_NR_LID", decode.ClassSA, "SA_ATTR_NODERECORD", ""},
	{"PSR_TAG", decode.ClassPMA, "GSI_PORT_SAMPLES_RESULT", ""},
	{"PORT_EXT_CAPMASK", decode.ClassSMP, "ATTR_PORT_INFO_EXT", ""},
	{"PESC_RSFEC_PORT_SELECT", decode.ClassPMA, "GSI_PORT_EXT_SPEEDS_COUNTERS", ""},
	{"PC_EXT_COUNTER_SELECT2", decode.ClassPMA, "GSI_PORT_COUNTERS_EXT", ""},
	{"PC_QP1_DROP", decode.ClassPMA, "GSI_PORT_COUNTERS", ""},
	{"PORT_EXT_HDR_FEC_MODE_SUPPORTED", decode.ClassSMP, "ATTR_PORT_INFO_EXT", ""},
	{"PORT_LINK_SPEED_EXT_ACTIVE_2", decode.ClassSMP, "ATTR_PORT_INFO", ""},
}

// libibmadFields lists the constants of libibmad's fields by value.
func libibmadFields(header string) []string {
	var names []string
	for _, m := range matches(`(?m)^\s*IB_(\w+?)(?:_F)?\s*(=[^,]*)?,`, matches(`(?s)enum MAD_FIELDS \{.*?\};`, header)[0][0]) {
		if m[2] != "" {
			names = names[:len(names)-1]
		}
		names = append(names, m[1])
	}
	return names
}

// libibmadRun returns our fields for the run that starts at a constant, if one does.
func libibmadRun(t *testing.T, header, constant string) (ours []fieldSpan, starts bool) {
	for _, run := range libibmadRuns {
		switch {
		case run.first != constant:
			continue
		case run.id == "-":
			return nil, true
		case run.id == "":
			return headerSpans(decode.ClassSMP, decode.ClassDirectedSMP, decode.ClassSA, decode.ClassCC, decode.ClassPing), true
		}
		id := decode.AttrID(number(t, matches(`\b(?:IB_)?`+run.id+` = (\w+)`, header)[0][1]))
		a := decode.Builtin().ByID(run.class, id)
		if a == nil {
			t.Fatalf("we have no attribute for IB_%s", run.id)
		}
		if strings.HasPrefix(constant, "PESC_RSFEC") {
			a = decode.MustAttribute(run.class, "RSFEC")
		}
		view := a.New()
		if run.group != "" {
			view = view.Get(a.MustField(run.group)).View()
		}
		return fieldSpans(view, true), true
	}
	return nil, false
}

func TestFieldsAgreeWithLibibmad(t *testing.T) {
	t.Parallel()
	header := readFile(t, testenv.File(t, "/usr/include/infiniband/mad.h"))
	constants := libibmadFields(header)
	var v verdict
	var ours []fieldSpan
	for _, row := range runC(t, "libibmad_walk.c", "-libmad") {
		constant := constants[number(t, row[0])]
		if next, starts := libibmadRun(t, header, constant); starts {
			ours = next
		}
		key := "IB_" + constant + "_F"
		if s, whole := spanOf(numbers(t, row[2])); whole {
			v.compare(key, row[1], s, ours)
		} else {
			v.disagree(key, "the peer has scattered bits:%s", row[2])
		}
	}
	v.check(t, "libibmad's fields", 467)
}

func TestWordsAgreeWithLibibmad(t *testing.T) {
	t.Parallel()
	testenv.File(t, "/usr/include/infiniband/mad.h")
	var v verdict
	for _, row := range runC(t, "libibmad_words.c", "-libmad", "-libumad") {
		if row[0] == "attribute" {
			compareAttributeName(&v, decode.Class(number(t, row[1])), decode.AttrID(number(t, row[2])), row[3])
			continue
		}
		f, code := field(t, "SMP PortInfo "+row[0]), uint64(number(t, row[1]))
		theirs := strings.TrimSpace(strings.TrimPrefix(row[2], fmt.Sprintf("%#x", code)))
		if theirs == "" || strings.HasPrefix(theirs, "?") || strings.HasPrefix(theirs, "undefined") {
			continue
		}
		if ours := wordsFor(f, code); text.SameName(ours, theirs) || isSameAmount(f, code, theirs) {
			v.agreed++
		} else {
			v.disagree(theirs, "%s %#x is %q to us", row[0], code, ours)
		}
	}
	v.check(t, "libibmad's words", 100)
}

// isSameAmount allows for libibmad's giving a lane's signalling rate, such as
// 53.125 Gbps, where we give the rate that names it, 50.
func isSameAmount(f *decode.Field, code uint64, theirs string) bool {
	amount, err := strconv.ParseFloat(strings.TrimSuffix(theirs, " Gbps"), 64)
	ours, known := f.Magnitude(code)
	return err == nil && known && math.Abs(amount/ours-1) < 0.07
}

func compareAttributeName(v *verdict, class decode.Class, id decode.AttrID, theirs string) {
	switch a := decode.Builtin().ByID(class, id); {
	case a == nil:
		v.disagree(theirs, "we have no attribute %#x in class %s", id, class)
	case !a.IsNamed(theirs):
		v.disagree(theirs, "we name it %s", a.Name())
	default:
		v.agreed++
	}
}
