package topology

import (
	"slices"
	"strconv"
	"strings"
)

// Link is the width and speed at which a cable runs.
type Link struct {
	Width Width
	Speed Speed
}

// String returns words such as "4X EDR".
func (l Link) String() string { return l.Width.String() + " " + l.Speed.String() }

// NominalRate is the rate in Gb/s by which the link is known, and which a
// PathRecord gives: 40 for 4X QDR and 56 for 4X FDR.
func (l Link) NominalRate() float64 { return float64(l.Width) * l.Speed.lane().nominal }

// DataRate is the rate in Gb/s that is left for packets after line coding.
func (l Link) DataRate() float64 { return float64(l.Width) * l.Speed.lane().data }

// Width is a number of lanes, or zero if that is not known.
type Width uint8

// widthsByBit is the order of PortInfo's width bits, in which 2X came last.
var widthsByBit = [...]Width{1, 4, 8, 12, 2}

// WidestOf returns the greatest width in PortInfo's LinkWidthActive,
// LinkWidthEnabled or LinkWidthSupported.
func WidestOf(mask uint8) (widest Width) {
	for bit, w := range widthsByBit {
		if mask>>bit&1 != 0 {
			widest = max(widest, w)
		}
	}
	return widest
}

// Code returns the width's bit in PortInfo.
func (w Width) Code() uint8 {
	if bit := slices.Index(widthsByBit[:], w); bit >= 0 {
		return 1 << bit
	}
	return 0
}

func (w Width) String() string {
	if w == 0 {
		return "?X"
	}
	return strconv.Itoa(int(w)) + "X"
}

// Speed is a lane's speed, or zero if that is not known. A faster speed is greater.
type Speed uint8

// The speeds of a lane.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// SpeedCodes is a set of speeds, in the four fields over which a port spreads
// its active, its enabled or its supported ones. A field that the port's
// capabilities do not make valid must be left zero.
type SpeedCodes struct {
	// Base, Ext and Ext2 are PortInfo's LinkSpeed, LinkSpeedExt and LinkSpeedExt2 fields.
	Base, Ext, Ext2 uint8
	// Vendor is the LinkSpeed field of Mellanox's extended port information.
	Vendor uint8
}

type lane struct {
	name          string
	nominal, data float64
	codes         SpeedCodes
}

var lanes = [...]lane{
	{name: "???"},
	SDR:   {"SDR", 2.5, 2, SpeedCodes{Base: 1}},
	DDR:   {"DDR", 5, 4, SpeedCodes{Base: 2}},
	QDR:   {"QDR", 10, 8, SpeedCodes{Base: 4}},
	FDR10: {"FDR10", 10, 10, SpeedCodes{Vendor: 1}},
	FDR:   {"FDR", 14, 14.0625 * 64 / 66, SpeedCodes{Ext: 1}},
	EDR:   {"EDR", 25, 25, SpeedCodes{Ext: 2}},
	HDR:   {"HDR", 50, 50, SpeedCodes{Ext: 4}},
	NDR:   {"NDR", 100, 100, SpeedCodes{Ext: 8}},
	XDR:   {"XDR", 200, 200, SpeedCodes{Ext2: 1}},
}

func (s Speed) lane() *lane {
	if s > XDR {
		s = 0
	}
	return &lanes[s]
}

func (s Speed) String() string { return s.lane().name }

// ParseSpeed reads a name such as "EDR", and returns zero for any other word.
func ParseSpeed(name string) Speed {
	for s := SDR; s <= XDR; s++ {
		if strings.EqualFold(name, lanes[s].name) {
			return s
		}
	}
	return 0
}

// Codes returns the speed's one bit.
func (s Speed) Codes() SpeedCodes { return s.lane().codes }

// And returns the speeds that are in both sets.
func (c SpeedCodes) And(d SpeedCodes) SpeedCodes {
	return SpeedCodes{c.Base & d.Base, c.Ext & d.Ext, c.Ext2 & d.Ext2, c.Vendor & d.Vendor}
}

// Or returns the speeds that are in either set.
func (c SpeedCodes) Or(d SpeedCodes) SpeedCodes {
	return SpeedCodes{c.Base | d.Base, c.Ext | d.Ext, c.Ext2 | d.Ext2, c.Vendor | d.Vendor}
}

// Fastest returns the greatest speed in the set. Of a port's active fields,
// that is the speed at which it runs.
func (c SpeedCodes) Fastest() Speed {
	s := XDR
	for s > 0 && c.And(s.Codes()) == (SpeedCodes{}) {
		s--
	}
	return s
}
