package query

import (
	"context"
	"errors"
	"math"
	"math/bits"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// quirks says how OpenSM's treatment of a record's components departs from a plain comparison.
type quirks struct {
	// clientOnly are compared with something other than what the record shows, so they are not sent.
	clientOnly []string
	// serverOnly are left to the SA: a record that meets one need not carry the same value.
	serverOnly []string
	// lids find a port by any of its LIDs, while its records carry the first.
	lids []string
	// hidden are zeroed for a request with no SM_Key.
	hidden []string
	// fix corrects a field that OpenSM sends wrongly.
	fix func([]decode.View)
}

// opensm follows OpenSM's osm_sa_*.c. A component that OpenSM only ignores needs no entry: the check applies it.
var opensm = map[string]quirks{
	"NodeRecord": {lids: []string{"LID"}},
	"PortInfoRecord": {
		// It adds QDR to these in the record of a port that runs at an extended speed.
		clientOnly: []string{"LinkSpeedActive", "LinkSpeedSupported", "LinkSpeedEnabled"},
		serverOnly: []string{"Options", "M_Key"},
		lids:       []string{"EndportLID"},
		hidden:     []string{"M_Key"},
	},
	"SLtoVLMappingTableRecord":       {lids: []string{"LID"}},
	"SwitchInfoRecord":               {lids: []string{"LID"}},
	"LinearForwardingTableRecord":    {lids: []string{"LID"}},
	"MulticastForwardingTableRecord": {lids: []string{"LID"}},
	"SMInfoRecord":                   {lids: []string{"LID"}},
	"LinkRecord":                     {lids: []string{"FromLID", "ToLID"}},
	// It compares a GUID with the asking port's own.
	"GUIDInfoRecord":           {clientOnly: []string{"GUID"}, lids: []string{"LID"}},
	"P_KeyTableRecord":         {lids: []string{"LID"}, fix: fixBlockNumbers},
	"VLArbitrationTableRecord": {lids: []string{"LID"}},
	"ServiceRecord":            {serverOnly: []string{"ServiceKey"}, hidden: []string{"ServiceKey"}},
	"InformInfoRecord":         {hidden: []string{"QPN"}},
	"MCMemberRecord": {
		clientOnly: []string{"ProxyJoin"},
		hidden:     []string{"PortGID", "JoinState", "ProxyJoin"},
		fix:        fixProxyJoin,
	},
	// ServiceID and QoSClass choose a QoS level. A link-local GID is answered with the subnet's prefix.
	"PathRecord": {serverOnly: []string{"ServiceID", "QoSClass", "SGID", "DGID"}},
}

// plan decides which conditions are sent, and which are checked.
func (s *search) plan(ctx context.Context) error {
	attr := s.sent.Attr
	h := opensm[attr.Name()]
	s.withhold(h.clientOnly...)
	s.check.drop(h.serverOnly...)
	for _, name := range h.lids {
		if s.sent.value(name).Uint() != 0 {
			s.check.drop(name)
		}
	}
	switch attr.Name() {
	case "PortInfoRecord":
		s.planPortInfo()
	case "LinkRecord":
		return errors.Join(s.planLinkEnd(ctx, "FromLID"), s.planLinkEnd(ctx, "ToLID"))
	case "SLtoVLMappingTableRecord":
		return s.planSwitchPorts(ctx, "InputPortNum", "OutputPortNum")
	case "P_KeyTableRecord":
		// OpenSM makes up an empty block for any number past a table's end.
		s.withhold("BlockNum")
	case "SMInfoRecord":
		if s.sent.asks("SM_Key") {
			return errSMKeyHidden
		}
	case "InformInfoRecord":
		if s.sent.asks("QPN") && !s.trusted {
			return needsKey(attr, "QPN")
		}
	case "MCMemberRecord":
		return s.planMembers()
	case "MultiPathRecord":
		return s.planMultiPath()
	}
	return nil
}

// withhold keeps conditions from the SA, so that only the check applies them.
func (s *search) withhold(names ...string) {
	before := s.sent.MAD.ComponentMask()
	s.sent.drop(names...)
	s.withheld |= before &^ s.sent.MAD.ComponentMask()
}

// planPortInfo allows for OpenSM's looking up a LID's port by EndportLID, whether or not that was asked for.
func (s *search) planPortInfo() {
	if !s.sent.asks("LID") || s.sent.asks("EndportLID") {
		return
	}
	if lid := s.sent.value("LID").Uint(); lid != 0 {
		s.sent.Where("EndportLID", lid)
	} else {
		s.withhold("LID")
	}
}

// planLinkEnd allows for OpenSM's clearing the subnet's LMC bits of a LID, which then misses a switch:
// its one LID can be any number.
func (s *search) planLinkEnd(ctx context.Context, name string) error {
	lid := s.sent.value(name).Uint()
	if lid%(1<<s.client.Port().LMC) == 0 {
		return nil
	}
	switches, err := s.switches(ctx, lid)
	if switches.Len() > 0 && Value(switches.At(0), "LID").Uint() == lid {
		s.withhold(name)
		s.check.Field(s.check.Attr.MustField(name))
	}
	return err
}

// planSwitchPorts sends only port numbers that each switch in question has. OpenSM takes any other as an
// index past the end of its own table, which can crash it.
func (s *search) planSwitchPorts(ctx context.Context, names ...string) error {
	var highest uint64
	for _, name := range names {
		highest = max(highest, s.sent.value(name).Uint())
	}
	if highest == 0 {
		return nil
	}
	switches, err := s.switches(ctx, s.sent.value("LID").Uint())
	if err != nil && !errors.Is(err, umad.ErrIncomplete) {
		return err
	}
	fewest := uint64(math.MaxUint8 - 1)
	for _, record := range switches.All() {
		fewest = min(fewest, Value(record, "NumPorts").Uint())
	}
	for _, name := range names {
		if err != nil || s.sent.value(name).Uint() > fewest {
			s.withhold(name)
		}
	}
	return nil
}

// switches returns the NodeRecord of the switch that has a LID, or for LID 0, of every switch.
func (s *search) switches(ctx context.Context, lid uint64) (decode.Records, error) {
	q := Table("NodeRecord").Where("NodeType", uint64(topology.Switch))
	if lid != 0 {
		q.Where("LID", lid)
	}
	return q.Do(ctx, s.client)
}

func (s *search) planMembers() error {
	// OpenSM compares a selector with whatever is in its field, asked for or not.
	for _, name := range []string{"MTU", "Rate"} {
		if !s.sent.asks(name) {
			s.sent.drop(name)
		}
	}
	// It finds a member by its GUID alone, which is right for either of the port's prefixes.
	prefix := s.sent.value("PortGID").GID().Prefix()
	if prefix == smp.LinkLocalPrefix || prefix == s.client.Port().GID.Prefix() {
		s.check.drop("PortGID")
	}
	switch {
	case s.trusted:
	case s.check.asks("ProxyJoin"):
		return needsKey(s.sent.Attr, "ProxyJoin")
	case s.sent.asks("JoinState") && !s.sent.asks("PortGID"):
		return needsKey(s.sent.Attr, "JoinState")
	default:
		s.check.drop("JoinState")
	}
	return nil
}

// planMultiPath restates the conditions as those of the PathRecords that answer them.
func (s *search) planMultiPath() error {
	if s.sent.value("SGIDCount").Uint() == 0 || s.sent.value("DGIDCount").Uint() == 0 {
		return errors.New("a MultiPathRecord needs SGIDCount and DGIDCount: SDGID holds that many sources, " +
			"then destinations")
	}
	s.check = Table("PathRecord")
	for _, f := range s.check.Attr.Leaves() {
		if s.sent.Attr.Field(f.Name()) != nil && s.sent.asks(f.Name()) {
			s.check.Field(f).SetUint(s.sent.value(f.Name()).Wire())
		}
	}
	s.check.drop(opensm["PathRecord"].serverOnly...)
	// OpenSM refuses half a ServiceID.
	if s.sent.asks("ServiceID8MSB") || s.sent.asks("ServiceID56LSB") {
		s.sent.Field(s.sent.Attr.MustField("ServiceID8MSB"))
		s.sent.Field(s.sent.Attr.MustField("ServiceID56LSB"))
	}
	return nil
}

// implied has the condition that naming a field implies.
var implied = map[string]struct {
	name  string
	value uint64
}{
	"InformInfoRecord.TrapNumber":   {"IsGeneric", 1},
	"InformInfoRecord.ProducerType": {"IsGeneric", 1},
	"InformInfoRecord.DeviceID":     {"IsGeneric", 0},
	"InformInfoRecord.VendorID":     {"IsGeneric", 0},
	"GUIDInfoRecord.GUID":           {"BlockNum", 0}, // GUID[1] is in block 0
}

// Imply adds the condition that naming a field implies, unless the request has one on that already.
func (q SA) Imply(f *decode.Field) {
	if condition, ok := implied[q.Attr.Name()+"."+f.Name()]; ok && !q.asks(condition.name) {
		q.Where(condition.name, condition.value)
	}
}

// fixBlockNumbers undoes OpenSM's bug of sending a P_KeyTableRecord's BlockNum in its host's byte order.
// A port's blocks come in order, which tells a swapped number from a true one.
func fixBlockNumbers(records []decode.View) {
	block := records[0].Layout().MustField("BlockNum")
	var next uint16
	for _, record := range records {
		number := uint16(record.Uint(block))
		if number != next && bits.ReverseBytes16(number) == next {
			number = next
			record.SetUint(block, uint64(number))
		}
		next = number + 1
	}
}

// fixProxyJoin moves ProxyJoin from the reserved bit in which OpenSM sends it from a little-endian host.
func fixProxyJoin(records []decode.View) {
	proxy := records[0].Layout().MustField("ProxyJoin")
	for _, record := range records {
		data := record.Bytes()
		at := proxy.Offset() / 8
		if at < len(data) && data[at] == 1 {
			data[at] = 0
			record.SetUint(proxy, 1)
		}
	}
}
