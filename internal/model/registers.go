package model

import (
	"cmp"
	"slices"
	"sync"

	"madsh/capture"
	"madsh/decode"
)

// A register's [Key] has the vendor class, the register's ID for Attr, and the page, sensor or fan for Index.
const (
	generalInfoID decode.AttrID = 0x0017
	ppcnt         decode.AttrID = 0x5008
	plib          decode.AttrID = 0x500a
	pddr          decode.AttrID = 0x5031
	pllp          decode.AttrID = 0x504a
	mfcr          decode.AttrID = 0x9001
	mfsm          decode.AttrID = 0x9003
	fore          decode.AttrID = 0x9007
	mtmp          decode.AttrID = 0x900a
	mvcr          decode.AttrID = 0x900c
	msps          decode.AttrID = 0x900d
	mgir          decode.AttrID = 0x9020
	msgi          decode.AttrID = 0x9021
	mvcap         decode.AttrID = 0x902e

	// localShift places in Index a port's local number, where its InfiniBand number is not known. mlxlink asks by
	// local numbers, which on a switch only PLIB translates.
	localShift = 16
)

// selectors name the field that chooses a register's page, sensor or fan.
var selectors = map[decode.AttrID]string{
	ppcnt: "Grp", pddr: "PageSelect", mfsm: "Tacho", mtmp: "SensorIndex", mvcr: "SensorIndex",
}

func hardwareKey(id decode.AttrID, port uint8, index uint32) Key {
	return Key{Class: decode.ClassVendor, Attr: id, Port: port, Index: index}
}

func (k Key) isHardware() bool { return k.Class == decode.ClassVendor }

// The keys of a whole node's hardware.
var (
	GeneralInfoKey = hardwareKey(generalInfoID, 0, 0)
	FirmwareKey    = hardwareKey(mgir, 0, 0)
	SystemKey      = hardwareKey(msgi, 0, 0)
	TemperatureKey = hardwareKey(mtmp, 0, 0)
	FanListKey     = hardwareKey(mfcr, 0, 0)
	FanAlarmKey    = hardwareKey(fore, 0, 0)
	PowerKey       = hardwareKey(msps, 0, 0)
	RailListKey    = hardwareKey(mvcap, 0, 0)
)

func fanKey(number int) Key { return hardwareKey(mfsm, 0, uint32(number)) }

func railKey(number int) Key { return hardwareKey(mvcr, 0, uint32(number)) }

// ModuleKey is the key of what is plugged into a port.
func ModuleKey(port uint8) Key { return hardwareKey(pddr, port, 3) }

// LinkDownKey is the key of why a port's link last went down.
func LinkDownKey(port uint8) Key { return hardwareKey(pddr, port, 6) }

// ErrorRatesKey is the key of a port's bit error rates.
func ErrorRatesKey(port uint8) Key { return hardwareKey(ppcnt, port, 0x16) }

var generalInfo = sync.OnceValue(func() *decode.Attribute {
	return decode.MustAttribute(decode.ClassVendor, "GeneralInfo")
})

// HardwareRequest returns the Get for a key.
func (n *Node) HardwareRequest(key Key) decode.MAD {
	if key == GeneralInfoKey {
		return generalInfo().NewMAD(decode.MethodGet, 0)
	}
	layout := decode.RegisterByID(uint16(key.Attr))
	index := register{layout.New()}
	if name := selectors[key.Attr]; name != "" {
		index.get(name).SetUint(uint64(key.Index))
	}
	if port := uint64(cmp.Or(uint32(key.Port), key.Index>>localShift)); port != 0 {
		index.get("LocalPort").SetUint(port & 0xff)
		index.get("LpMsb").SetUint(port >> 8)
	}
	// An adapter's only port is asked for as mlxlink does, and any other by its InfiniBand number.
	if key.Port != 0 && (n.isSwitch() || n.NumPorts() > 1) {
		index.get("PNAT").SetUint(1)
	}
	if key == ModuleKey(key.Port) {
		index.get("ModuleInfoExt").SetUint(1) // microwatts, which are finer than whole dBm
	}
	return layout.NewGet(index.View, 0)
}

// HardwareKey returns the key of what a request or a good answer is about, and its bytes, if the model keeps them.
func (n *Node) HardwareKey(m decode.MAD) (_ Key, data []byte, ok bool) {
	key, data, ok := hardwareKeyOf(m)
	return n.adjust(key, 0), data, ok
}

func hardwareKeyOf(m decode.MAD) (key Key, data []byte, ok bool) {
	if m.Class() == decode.ClassVendor && m.AttrID() == generalInfoID {
		return GeneralInfoKey, generalInfo().View(m).Bytes(), m.Status() == 0
	}
	layout, view := m.Register()
	if layout == nil {
		return key, nil, false
	}
	r := register{view}
	key = hardwareKey(decode.AttrID(layout.ID()), 0, 0)
	if name := selectors[key.Attr]; name != "" {
		key.Index = uint32(r.get(name).Uint())
	}
	switch key.Attr {
	case mgir, msgi, mfcr, mfsm, fore, msps:
		ok = true
	case mtmp:
		ok = r.get("SlotIndex").Uint() == 0
	case mvcap:
		ok = r.get("SlotIndex").Uint() == 0 && r.get("SensorMapType").Uint() == 0
	case mvcr:
		const isInternal = 0x80 // newer firmware has a second set of sensors, with the same numbers
		ok = r.get("SlotIndex").Uint() == 0 && view.Bytes()[0]&isInternal == 0
	case plib, pllp:
		key.Index = r.port() << localShift
		ok = key.Index != 0
	case pddr, ppcnt:
		port := r.port()
		switch pnat := r.get("PNAT").Uint(); {
		case port == 0 || r.get("PlaneInd").Uint() != 0:
		case pnat == 0:
			key.Index |= port << localShift
			ok = true
		case pnat == 1:
			key.Port = uint8(port)
			ok = port < AllPorts
		}
	}
	return key, view.Bytes(), ok
}

// atAdapterHardware uses that an adapter's local port numbers are its InfiniBand ones.
func (k Key) atAdapterHardware() Key {
	if local := k.Index >> localShift; local > 0 && local < AllPorts {
		k.Port = uint8(local)
		k.Index &= 1<<localShift - 1
	}
	return k
}

// HardwareFact is [Node.Fact] for a register, by whichever number its port was asked for.
func (n *Node) HardwareFact(key Key) Fact {
	fact := n.Fact(key)
	local := n.LocalPort(key.Port)
	if local == 0 {
		return fact
	}
	if other := n.Fact(hardwareKey(key.Attr, 0, key.Index|local<<localShift)); other.Frame > fact.Frame {
		return other
	}
	return fact
}

// RefusedRegisters names the registers that the node has refused, for any port or page.
func (n *Node) RefusedRegisters() (names []string) {
	for _, key := range n.Keys() {
		isUnusedPort := key.Attr == plib && !n.LacksRegister(key)
		if key.isHardware() && key != GeneralInfoKey && n.Fact(key).Refused != 0 && !isUnusedPort {
			names = append(names, decode.RegisterByID(uint16(key.Attr)).Name())
		}
	}
	return slices.Compact(names)
}

// LacksRegister reports whether the node has refused a key's whole register, and not just its port or page.
func (n *Node) LacksRegister(key Key) bool {
	return slices.Contains([]decode.Status{
		decode.StatusUnsupportedRegister, decode.StatusUnsupportedAttribute, decode.StatusUnsupportedMethod,
	}, n.Fact(key).Refused)
}

// takeHardware keeps an answer with a register or GeneralInfo, and reports whether the frame is of that kind.
func (t *Tracker) takeHardware(f *capture.Frame) bool {
	const accessRegisterID = 0xff52
	m := f.MAD
	if m.Class() != decode.ClassVendor && (!m.Class().IsSMP() || m.AttrID() != accessRegisterID) {
		return false
	}
	if !t.Tables || t.source == nil || f.Duplicate || f.Log.NoData || len(m) < decode.Size || !m.IsResponse() {
		return true
	}
	key, data, ok := hardwareKeyOf(m)
	if !ok {
		return true
	}
	t.now = Moment{f.Number, f.Time}
	if at := t.locate(f, true); at != nil {
		t.learn(at, key, Fact{Data: data, Frame: f.Number})
	}
	return true
}

// register reads a register's fields by name.
type register struct{ decode.View }

// registerFields saves searching a layout for each field of each port.
var registerFields = sync.OnceValue(func() map[*decode.Layout]map[string]*decode.Field {
	layouts := []*decode.Layout{generalInfo().Layout}
	for _, r := range decode.Registers() {
		layouts = append(layouts, r.Layout)
	}
	all := map[*decode.Layout]map[string]*decode.Field{}
	for _, layout := range layouts {
		all[layout] = map[string]*decode.Field{}
		for _, f := range layout.Fields() {
			all[layout][f.Name()] = f
		}
	}
	return all
})

func over(id decode.AttrID, fact Fact) register {
	if id == generalInfoID {
		return register{generalInfo().Over(fact.Data)}
	}
	return register{decode.RegisterByID(uint16(id)).Over(fact.Data)}
}

// register returns a view in which no field is present if the register is not known.
func (n *Node) register(key Key) register { return over(key.Attr, n.HardwareFact(key)) }

func (r register) get(name string) decode.Value { return r.Get(registerFields()[r.Layout()][name]) }

func (r register) port() uint32 { return uint32(r.get("LpMsb").Uint()<<8 | r.get("LocalPort").Uint()) }

// HardwareAnswer returns the answer that the node would give to a Get, or nil if that is not known.
func (n *Node) HardwareAnswer(get decode.MAD) decode.MAD {
	key, asked, ok := n.HardwareKey(get)
	fact := n.HardwareFact(key)
	if !ok || !fact.Known() {
		return nil
	}
	answer := get.Reply(0)
	_, data, ok := hardwareKeyOf(answer)
	if !ok {
		return nil // a later block, which is not kept
	}
	copy(data, fact.Data)
	if key.Port != 0 {
		const portIndexSize = 4
		copy(data, asked[:min(len(asked), portIndexSize)])
	}
	return answer
}
