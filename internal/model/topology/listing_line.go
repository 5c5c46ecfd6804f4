package topology

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/internal/file"
)

// pattern compiles an expression when it is first used, to keep start-up quick. A space stands for one or more.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(expression, " ", `\s+`))
	})
}

const (
	guidPattern   = `0x([[:xdigit:]]{16})`
	portsEnd      = `(CA|SW|RT) (\d+) (\d+) ` + guidPattern
	subnetListEnd = `\{ (CA|SW|Rt)(-SM)? Ports:(\w+) SystemGUID:(\w+) NodeGUID:(\w+) PortGUID:(\w+) VenID:(\w+) ` +
		`DevID:(\w+) Rev:\w+ \{(.*)\} LID:(\w+) PN:(\w+) \} `
)

var (
	portsStart = pattern(`^(CA|SW|RT) \d+ \d+ 0x`)
	portsLine  = pattern(`^` + portsEnd + ` (\S+) (\S+) (?:- ` + portsEnd + ` \( '(.*)' - '(.*)' \)|'(.*)')$`)

	subnetListStart = pattern(`^\{ (CA|SW|Rt)\b`)
	subnetListLine  = pattern(`^` + subnetListEnd + subnetListEnd + `PHY=(\S+) LOG=\w+ SPD=(\S+)$`)

	linkInfoHeading = pattern(`^(?:Switch:? ` + guidPattern + `|(CA|Router):)\s(.*):$`)
	linkInfoStart   = pattern(`^(0x[[:xdigit:]]{16} |\d+ \d+\[)`)
	linkInfoLine    = pattern(`^(?:` + guidPattern + ` (?:"\s*(.*)" )?)?(\d+) (\d+)\[[\s\d]*\] ==\((.*)==> ` +
		`(?:(?:` + guidPattern + ` )?(\d+) (\d+)\[[\s\d]*\] "(.*)" \(.*\)|\[\s*\] "" \(\s*\)|("Port not available"))$`)
	linkInfoRate = pattern(`^\s*(\d+)X (\S+) Gbps`)
)

// laneSpeeds has the Gb/s by which subnet.lst and iblinkinfo name a speed.
var laneSpeeds = map[string]Speed{
	"2.5": SDR, "5": DDR, "5.0": DDR, "10": QDR, "10.0": QDR, "FDR10": FDR10, "14": FDR, "14.0625": FDR,
	"25": EDR, "25.78125": EDR, "50": HDR, "53.125": HDR, "100": NDR, "106.25": NDR, "200": XDR, "212.5": XDR,
}

var errListedLine = errors.New("the port's line is not whole, or has a number out of range: was it cut or wrapped?")

// readListed reports whether a line is a listing's.
func (r *reader) readListed(number int, line string) (bool, error) {
	var n numbers
	var l listedLine
	line = strings.TrimSpace(file.Unstyled(line))
	switch {
	case len(line) < 3 || !strings.Contains("{CSR0123456789", line[:1]):
		return false, nil
	case portsStart().MatchString(line):
		l = parsePortsLine(line, &n)
	case subnetListStart().MatchString(line):
		l = parseSubnetListLine(line, &n)
	case linkInfoStart().MatchString(line) && (strings.Contains(line, "==") || len(r.listing) > 0):
		l = r.parseLinkInfoLine(number, line, &n)
	default:
		return r.readLinkInfoHeading(line), nil
	}
	if n.isBad || l.near.number == 0 {
		return true, errListedLine
	}
	if l.near.guid == 0 {
		return true, errors.New("the port has no GUID: is a switch's line missing above it?")
	}
	l.line = number
	return true, r.addListed(l)
}

// numbers parses what a pattern has matched, and remembers whether any of it was out of range.
type numbers struct{ isBad bool }

// parse returns zero for a part that is absent.
func (n *numbers) parse(digits string, base, bits int) uint64 {
	value, err := strconv.ParseUint(digits, base, bits)
	n.isBad = n.isBad || err != nil && digits != ""
	return value
}

func (n *numbers) guid(digits string) decode.GUID { return decode.GUID(n.parse(digits, 16, 64)) }

func (n *numbers) port(guid, lid, number, description string) listedPort {
	return listedPort{
		guid: n.guid(guid), lid: unicast(n.parse(lid, 10, 16)), number: uint8(n.parse(number, 10, 8)),
		description: description,
	}
}

var listedKinds = map[string]NodeType{"CA": Adapter, "SW": Switch, "RT": Router, "Rt": Router, "Router": Router}

func widthOf(word string) Width {
	_, _, link := readAddress(word)
	return link.Width
}

// parsePortsLine reads: CA 13 1 0x0002c90300000021 4x QDR - SW 22 2 0x0002c90200400100 ( 'host' - 'switch' )
func parsePortsLine(line string, n *numbers) (l listedLine) {
	m := portsLine().FindStringSubmatch(line)
	if m == nil {
		return l
	}
	l.near = n.port(m[4], m[2], m[3], m[11]+m[13])
	l.near.kind = listedKinds[m[1]]
	l.far = n.port(m[10], m[8], m[9], m[12])
	l.link = Link{widthOf(m[5]), ParseSpeed(m[6])}
	return l
}

func parseSubnetListLine(line string, n *numbers) (l listedLine) {
	const groups = 11
	m := subnetListLine().FindStringSubmatch(line)
	if m == nil {
		return l
	}
	end := func(m []string) listedPort {
		device := n.parse(m[7], 16, 32)
		if device > 0xffff { // OpenSM swaps it as 32 bits
			device >>= 16
		}
		return listedPort{
			kind: listedKinds[m[0]], isSM: m[1] != "", numPorts: uint8(n.parse(m[2], 16, 8)),
			systemGUID: n.guid(m[3]), nodeGUID: n.guid(m[4]), guid: n.guid(m[5]),
			vendorID: uint32(n.parse(m[6], 16, 32)) & 0xffffff, deviceID: uint16(device), description: m[8],
			lid: unicast(n.parse(m[9], 16, 16)), number: uint8(n.parse(m[10], 16, 8)),
		}
	}
	l.near = end(m[1:])
	l.far = end(m[1+groups:])
	l.link = Link{widthOf(m[1+2*groups]), laneSpeeds[m[2+2*groups]]}
	return l
}

func (r *reader) readLinkInfoHeading(line string) bool {
	m := linkInfoHeading().FindStringSubmatch(line)
	if m == nil {
		return false
	}
	r.heading = listedPort{kind: listedKinds[m[2]], guid: new(numbers).guid(m[1]), description: m[3]}
	if m[1] != "" {
		r.heading.kind = Switch
	}
	return true
}

// parseLinkInfoLine reads: 2 1[  ] ==( 4X 10.0 Gbps Active/  LinkUp)==> 24 1[  ] "host" ( )
// An adapter's line starts with its port's GUID. With -l, every line has a name and both GUIDs, and no heading.
func (r *reader) parseLinkInfoLine(number int, line string, n *numbers) (l listedLine) {
	m := linkInfoLine().FindStringSubmatch(line)
	if m == nil {
		return l
	}
	l.near = n.port(m[1], m[3], m[4], m[2])
	l.far = n.port(m[6], m[7], m[8], m[9])
	if m[2] == "" {
		l.near.description = r.heading.description
		l.near.kind = r.heading.kind
	}
	if m[1] == "" {
		l.near.guid = r.heading.guid
	}
	if rate := linkInfoRate().FindStringSubmatch(m[5]); rate != nil {
		l.link = Link{widthOf(rate[1] + "x"), laneSpeeds[rate[2]]}
	}
	if strings.Contains(m[5], "FDR10") {
		l.link.Speed = FDR10
	}
	if m[10] != "" && !r.fabric.Incomplete {
		r.markIncomplete(number, m[10])
	}
	return l
}

var errIbdiagnet = errors.New("it is one of ibdiagnet's files, which madsh does not read: " +
	`save the fabric with "madsh discover" or ibnetdiscover`)

// isIbdiagnetMark reports whether a line is one that heads ibdiagnet's files, or a section of its database.
func isIbdiagnetMark(line string) bool {
	return line == "START_NODES" || line == "START_LINKS" || line[0] == '#' && strings.Contains(line, "IBDIAG")
}
