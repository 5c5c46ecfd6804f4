package pcap

import (
	"io"
	"sync"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	etherTypeOldQinQ layers.EthernetType = 0x9100
	etherTypeRoCEv1  layers.EthernetType = 0x8915
	etherTypeERSPAN3 layers.EthernetType = 0x22eb

	portRoCEv2 layers.UDPPort = 4791
	portVXLAN  layers.UDPPort = 4789

	// maxSpans allows for three tunnels, one inside another.
	maxSpans = 16
)

// The layers that gopacket lacks. It leaves the numbers from 1000 to 1999 to applications.
const (
	layerERSPAN3 gopacket.LayerType = 1790 + iota
	layerRoCEv1
	layerRoCEv2
)

// span says where an Ethernet, IP, UDP or tunnel header lies in a record's data.
type span struct {
	layer         gopacket.LayerType
	at, payloadAt int
	// end is where an IP or UDP header says that its payload ends, perhaps past the data.
	end int
	// limit is where the bytes end that the enclosing layer holds.
	limit int
}

// networkParser follows Ethernet, VLANs, IP, UDP and tunnels to a RoCE packet. Unlike gopacket's parser, it records
// where each layer lies, since those inside a tunnel overwrite those outside. It also picks the next layer itself, as
// gopacket's tables lack RoCE and a library must not change them.
type networkParser struct {
	layers gopacket.DecodingLayerContainer
	spans  []span
	// last is the latest header, and next the layer that follows it.
	last        span
	next        gopacket.LayerType
	isTruncated bool
}

var networkParsers = sync.Pool{New: func() any {
	p := &networkParser{layers: gopacket.DecodingLayerSparse(nil)}
	for _, layer := range []gopacket.DecodingLayer{
		new(layers.Ethernet), new(layers.Dot1Q), new(layers.IPv4), new(layers.IPv6), new(layers.UDP),
		new(layers.GRE), new(layers.VXLAN), new(erspan2), new(erspan3),
	} {
		p.layers = p.layers.Put(layer)
	}
	return p
}}

// SetTruncated implements [gopacket.DecodeFeedback].
func (p *networkParser) SetTruncated() { p.isTruncated = true }

// findInNetwork finds a RoCE packet behind the headers that start at an offset.
func (h *headers) findInNetwork(data []byte, at int, first gopacket.LayerType) Verdict {
	if len(data) < at+ethernetSize {
		return Snapped
	}
	p := networkParsers.Get().(*networkParser)
	defer networkParsers.Put(p)
	*p = networkParser{layers: p.layers, spans: h.spans, last: span{payloadAt: at, limit: len(data)}, next: first}
	isSound := p.follow(data)
	h.spans = p.spans
	switch {
	case isSound && p.next == layerRoCEv1:
		h.size = p.last.limit
		return h.findInGRH(data[:h.size], p.last.payloadAt)
	case isSound && p.next == layerRoCEv2:
		ip := h.spans[len(h.spans)-2]
		h.network = networkIPv4
		if ip.layer == layers.LayerTypeIPv6 {
			h.network = networkIPv6
		}
		h.size = ip.limit
		h.networkAt = ip.at
		h.bthAt = p.last.payloadAt
		h.end = p.last.end
		return IsMAD
	case p.next == gopacket.LayerTypeZero:
		return OtherProtocol
	case p.isTruncated || p.last.payloadAt == len(data):
		return Snapped
	}
	return OtherProtocol
}

// follow decodes layers for as long as it knows them, and reports whether none was damaged.
func (p *networkParser) follow(data []byte) (isSound bool) {
	defer func() { _ = recover() }() // some of gopacket's layers read past the end of a short packet
	for rest := data[p.last.payloadAt:]; len(rest) > 0; {
		layer, isKnown := p.layers.Decoder(p.next)
		if !isKnown {
			break
		}
		if layer.DecodeFromBytes(rest, p) != nil {
			return false
		}
		at := cap(data) - cap(rest)
		limit := at + len(rest)
		rest = layer.LayerPayload()
		p.note(layer, span{layer: p.next, at: at, payloadAt: cap(data) - cap(rest), limit: limit})
	}
	return true
}

// note records a layer that has been decoded, and picks the next.
func (p *networkParser) note(layer gopacket.DecodingLayer, s span) {
	isKept := true
	switch layer := layer.(type) {
	case *layers.Ethernet:
		p.next = layerOfEtherType(layer.EthernetType)
	case *layers.Dot1Q:
		p.next = layerOfEtherType(layer.Type)
		isKept = false
	case *layers.IPv4:
		s.end = s.at + int(layer.Length)
		p.next = layerOfProtocol(layer.Protocol)
		if layer.FragOffset != 0 {
			p.next = gopacket.LayerTypeZero
		}
	case *layers.IPv6:
		s.end = s.payloadAt + int(layer.Length)
		p.next = layerOfProtocol(layer.NextHeader)
	case *layers.UDP:
		s.end = s.at + int(layer.Length)
		p.next = layerOfPort(layer.DstPort)
	case *layers.GRE:
		p.next = layerInGRE(layer)
	default:
		p.next = layer.NextLayerType()
		isKept = false
	}
	p.last = s
	if isKept {
		p.spans = append(p.spans, s)
	}
	if len(p.spans) > maxSpans {
		p.next = gopacket.LayerTypeZero
	}
}

func layerOfEtherType(etherType layers.EthernetType) gopacket.LayerType {
	switch etherType {
	case layers.EthernetTypeDot1Q, layers.EthernetTypeQinQ, etherTypeOldQinQ:
		return layers.LayerTypeDot1Q
	case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6, layers.EthernetTypeTransparentEthernetBridging:
		return etherType.LayerType()
	case etherTypeRoCEv1:
		return layerRoCEv1
	}
	return gopacket.LayerTypeZero
}

func layerOfProtocol(protocol layers.IPProtocol) gopacket.LayerType {
	if protocol == layers.IPProtocolUDP || protocol == layers.IPProtocolGRE {
		return protocol.LayerType()
	}
	return gopacket.LayerTypeZero
}

func layerOfPort(destination layers.UDPPort) gopacket.LayerType {
	switch destination {
	case portRoCEv2:
		return layerRoCEv2
	case portVXLAN:
		return layers.LayerTypeVXLAN
	}
	return gopacket.LayerTypeZero
}

func layerInGRE(gre *layers.GRE) gopacket.LayerType {
	switch {
	case gre.RoutingPresent || gre.Version != 0: // source routes, which are obsolete, and PPTP
		return gopacket.LayerTypeZero
	case gre.Protocol == etherTypeERSPAN3:
		return layerERSPAN3
	case gre.Protocol != layers.EthernetTypeERSPAN:
		return layerOfEtherType(gre.Protocol)
	case gre.SeqPresent:
		return layers.LayerTypeERSPANII
	}
	return layers.LayerTypeEthernet // ERSPAN type I has no header
}

// layerOfIP tells the version of an IP packet that has no EtherType before it.
func layerOfIP(data []byte, at int) gopacket.LayerType {
	switch {
	case at >= len(data) || data[at]>>4 == 4:
		return layers.LayerTypeIPv4
	case data[at]>>4 == 6:
		return layers.LayerTypeIPv6
	}
	return gopacket.LayerTypeZero
}

// erspan2 adds the method that gopacket's layer lacks to be a [gopacket.DecodingLayer].
type erspan2 struct{ layers.ERSPANII }

func (*erspan2) CanDecode() gopacket.LayerClass { return layers.LayerTypeERSPANII }

// erspan3 is the header of ERSPAN type III, as in draft-foschiano-erspan.
type erspan3 struct {
	layers.BaseLayer
	next gopacket.LayerType
}

func (e *erspan3) CanDecode() gopacket.LayerClass    { return layerERSPAN3 }
func (e *erspan3) NextLayerType() gopacket.LayerType { return e.next }

func (e *erspan3) DecodeFromBytes(data []byte, _ gopacket.DecodeFeedback) error {
	const subheaderSize, frameTypeIP = 8, 2
	size := 12
	if len(data) >= size && data[11]&1 != 0 {
		size += subheaderSize
	}
	if len(data) < size {
		return io.ErrUnexpectedEOF
	}
	e.Payload = data[size:]
	e.next = layers.LayerTypeEthernet
	if data[10]>>2&0x1f == frameTypeIP {
		e.next = layerOfIP(data, size)
	}
	return nil
}
