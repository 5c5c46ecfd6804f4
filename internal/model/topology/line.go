package topology

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"madsh/decode"
)

// exactDescription begins a comment that gives the next node's description in
// hex, where the format's quotes cannot hold it.
const exactDescription = "# Description in hex: "

// IncompleteMark begins a comment in a topology whose discovery met problems.
const IncompleteMark = "# Incomplete: "

func (r *reader) readLine(number int, line string) error {
	r.isIbdiagnet = r.isIbdiagnet || isIbdiagnetMark(line)
	if isListed, err := r.readListed(number, line); isListed {
		return err
	}
	c := cursor{line}
	if c.take("#") {
		r.readComment(number, line)
		return nil
	}
	if line == "{" || c.take(`{"`) {
		return r.readJSON(number, line)
	}
	if port, ok := c.portNumber(); ok && r.node != nil && !c.take("+") {
		return r.readPort(number, port, c)
	}
	c = cursor{line}
	word := strings.ToLower(c.letters())
	if kind := nodeTypes[word]; kind != 0 {
		if ports, ok := c.number(); ok {
			return r.readNode(kind, ports, c)
		}
	}
	if relative := c.take("+"); c.take("=") || relative {
		if known, err := r.readSetting(word, relative, c); known {
			return err
		}
	}
	switch {
	case word == "include" && c.take(`"`), word == "module" && c.take(`"`), strings.HasPrefix(line, "@["):
		return errors.New(`ibsim's include, module and alias lines are not read: load the file into ibsim, ` +
			`and save it with "madsh --sim discover"`)
	case word == "chassis", word == "non", word == "hostname": // the headings of grouped output
	case r.node != nil, len(r.listing) > 0:
		r.notices.add(number, "was not understood", line)
	}
	return nil
}

var nodeTypes = map[string]NodeType{"switch": Switch, "ca": Adapter, "hca": Adapter, "rt": Router}

func (r *reader) markIncomplete(number int, mark string) {
	r.fabric.Incomplete = true
	r.notices.add(number, "says that nodes or links may be missing", mark)
}

func (r *reader) readComment(number int, line string) {
	if strings.HasPrefix(line, IncompleteMark) {
		r.markIncomplete(number, line)
	}
	if digits, ok := strings.CutPrefix(line, exactDescription); ok && len(digits) <= 2*maxNameBytes {
		if text, err := hex.DecodeString(digits); err == nil {
			r.next.description = string(text)
		}
	}
	if _, rest, ok := strings.Cut(line, "Initiated from node"); ok {
		r.discoveries++
		c := cursor{rest}
		r.originNode = c.guid()
		if c.take("port") {
			r.originPort = c.guid()
		}
	}
}

// readSetting reads what follows "name=".
func (r *reader) readSetting(name string, relative bool, c cursor) (known bool, err error) {
	value, ok := c.number()
	setGUID := func(kind NodeType) {
		if relative {
			value += uint64(r.nextGUID[kind])
		}
		r.nextGUID[kind] = decode.GUID(value)
	}
	switch name {
	case "vendid":
		r.next.vendorID = uint32(value) & 0xffffff
	case "devid":
		r.next.deviceID = uint16(value)
	case "sysimgguid":
		r.next.systemGUID = decode.GUID(value)
	case "switchguid":
		setGUID(Switch)
		r.next.port0GUID = c.bracketedGUID()
	case "caguid", "hcaguid", "hcaguids":
		setGUID(Adapter)
	case "rtguid":
		setGUID(Router)
	case "width", "speed":
		r.enabled.set(name[:1], value)
	case "extspeed":
		r.enabled.set("e", value)
	default:
		return false, nil
	}
	if !ok {
		return true, fmt.Errorf("%s needs a number", name)
	}
	return true, nil
}

// enabledRates is ibsim's way to give a link's rate: masks as in PortInfo.
type enabledRates struct {
	widths uint8
	speeds SpeedCodes
}

func (e *enabledRates) set(option string, mask uint64) {
	switch option {
	case "w":
		e.widths = uint8(mask)
	case "s":
		e.speeds.Base = cmp.Or(uint8(mask), QDR.Codes().Base)
	case "e":
		e.speeds.Ext = uint8(mask)
	}
}

// readNode reads the rest of: Switch 36 "S-0002c90300001000" # "name" base port 0 lid 2 lmc 0
func (r *reader) readNode(kind NodeType, ports uint64, c cursor) error {
	id, ok := c.quoted()
	if !ok {
		return fmt.Errorf(`a node needs an identifier of up to %d bytes in straight quotes, `+
			`as in Switch 36 "S-0002c90300001000"`, maxNameBytes)
	}
	_, comment, _ := strings.Cut(c.rest, "#")
	before, description, after, quoted := splitComment(comment)
	if !quoted {
		if strings.Contains(comment, `"`) {
			return errCutDescription
		}
		description, after = splitBareDescription(before)
		description = cmp.Or(description, id)
	}
	if kind == Switch && (strings.Contains(after, "enhanced") || strings.Contains(after, "base")) &&
		!strings.Contains(after, "lmc ") {
		return errCutLine
	}

	guid := cmp.Or(guidOfID(id), r.nextGUID[kind])
	n, err := r.addNode(kind, id, guid, cmp.Or(r.next.description, description), ports)
	if err != nil {
		return err
	}
	n.VendorID = r.next.vendorID
	n.DeviceID = r.next.deviceID
	n.SystemGUID = cmp.Or(r.next.systemGUID, guid)
	r.nextGUID[kind] = guid + 1
	if kind == Switch {
		n.EnhancedPort0 = strings.Contains(after, "enhanced")
		n.Ports[0].GUID = cmp.Or(r.next.port0GUID, guid)
		n.Ports[0].LID, n.Ports[0].LMC, _ = readAddress(after)
	} else {
		r.nextGUID[kind] += decode.GUID(ports)
	}
	r.next = nodeHeader{deviceID: r.next.deviceID}
	return nil
}

var (
	errCutDescription = errors.New("the description has no closing quote: was the line cut or wrapped?")
	errCutLine        = errors.New("the line ends before its LID or its rate, or has a speed that is not known: " +
		"was it cut or wrapped?")
)

// guidOfID returns the GUID in an identifier such as S-0002c90300001000, or zero.
func guidOfID(id string) decode.GUID {
	if len(id) != 18 || id[1] != '-' {
		return 0
	}
	guid, _ := decode.ParseGUID(id[2:])
	return guid
}

// readPort reads the rest of: [1](2c9030000a621) "S-0002c90300001000"[2] # lid 22 lmc 0 "name" lid 2 4xQDR
func (r *reader) readPort(line int, number uint64, c cursor) error {
	port, err := r.listPort(number)
	if err != nil {
		return err
	}
	c.skipExternalNumber()
	guid := c.bracketedGUID()
	id, ok := c.quoted()
	peerPort, numbered := c.portNumber()
	if !ok || peerPort > 255 || !numbered && c.take("[") {
		return errors.New(`a port needs its peer, as in [1] "S-0002c90300001000"[2]: was the line cut or wrapped?`)
	}
	if !numbered {
		peerPort = 1
	}
	c.skipExternalNumber()
	end := cableEnd{port: port, line: int32(line), peerID: strings.Clone(id), peerPort: uint8(peerPort),
		peerGUID: c.bracketedGUID()}

	options, comment, _ := strings.Cut(c.rest, "#")
	own, _, peers, quoted := splitComment(comment)
	if !quoted && strings.Contains(comment, `"`) {
		return errCutDescription
	}
	if r.node.Type != Switch {
		port.GUID = guid
		port.LID, port.LMC, _ = readAddress(own)
	}
	end.peerLID, _, end.link = readAddress(peers)
	// Old versions of ibnetdiscover give no rate, so the first cable shows whether lines should have one.
	hasRate := end.link.Speed != 0 || strings.Contains(peers, "???")
	if len(r.cables) == 0 {
		r.givesRates = hasRate
	}
	if guidOfID(id) != 0 && !hasRate && (r.givesRates || end.link.Width != 0) || strings.HasSuffix(peers, "lid") {
		return errCutLine
	}
	if guidOfID(id) == 0 && end.link == (Link{}) || strings.Contains(options, "=") {
		end.link = r.enabled.with(options)
	}
	r.cables = append(r.cables, end)
	return nil
}

// with returns the link that options such as "w=1 s=4" make of the defaults.
func (e enabledRates) with(options string) Link {
	for option := range strings.FieldsSeq(options) {
		name, text, _ := strings.Cut(option, "=")
		if mask, err := strconv.ParseUint(text, 0, 8); err == nil {
			e.set(name, mask)
		}
	}
	return Link{WidestOf(e.widths), e.speeds.Fastest()}
}

// splitComment finds the description in a comment. It runs to the last quote,
// because ibnetdiscover does not escape the quotes inside one.
func splitComment(comment string) (before, description, after string, found bool) {
	first := strings.IndexByte(comment, '"')
	last := strings.LastIndexByte(comment, '"')
	if first == last {
		return comment, "", "", false
	}
	return comment[:first], comment[first+1 : last], comment[last+1:], true
}

// splitBareDescription serves old versions of ibnetdiscover, which wrote no quotes.
func splitBareDescription(comment string) (description, after string) {
	for _, word := range []string{" enhanced port ", " base port ", " lid "} {
		if i := strings.Index(comment, word); i >= 0 {
			return strings.TrimSpace(comment[:i]), comment[i:]
		}
	}
	return strings.TrimSpace(comment), ""
}

const maxLMC = 7

// unicast returns a LID, or zero for the 65535 that a port may show before an SM has configured it.
func unicast(n uint64) decode.LID {
	if n > 0xffff || !decode.LID(n).IsUnicast() {
		return 0
	}
	return decode.LID(n)
}

// readAddress picks "lid 22", "lmc 0" and "4xQDR" out of a comment.
func readAddress(text string) (lid decode.LID, lmc uint8, link Link) {
	previous := ""
	for word := range strings.FieldsSeq(text) {
		c := cursor{word}
		n, isNumber := c.number()
		switch {
		case previous == "lid" && unicast(n) != 0:
			lid = unicast(n)
		case previous == "lmc" && n <= maxLMC:
			lmc = uint8(n)
		case isNumber && n <= 12 && Width(n).Code() != 0 && (c.take("x") || c.take("X")):
			link = Link{Width(n), ParseSpeed(c.rest)}
		case c.take("??"):
			link.Speed = ParseSpeed(c.rest)
		}
		previous = word
	}
	return lid, lmc, link
}
