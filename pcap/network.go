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
	layerStart gopacket.LayerType = 1790 + iota
	layerERSPAN3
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

// networkParser follows Ethernet, VLANs, IP, UDP and tunnels to a RoCE packet.
type networkParser struct {
	*gopacket.DecodingLayerParser
	data    []byte
	decoded []gopacket.LayerType
	spans   []span
	// last is the latest header, and next the layer that follows it.
	last span
	next gopacket.LayerType
}

var networkParsers = sync.Pool{New: func() any {
	p := &networkParser{DecodingLayerParser: gopacket.NewDecodingLayerParser(layerStart)}
	p.IgnoreUnsupported = true
	p.SetDecodingLayerContainer(gopacket.DecodingLayerSparse(nil))
	for _, layer := range []gopacket.DecodingLayer{
		&start{parser: p}, new(layers.Ethernet), new(layers.Dot1Q), new(layers.IPv4), new(layers.IPv6), new(layers.UDP),
		new(layers.GRE), new(layers.VXLAN), new(erspan2), new(erspan3),
	} {
		p.AddDecodingLayer(&tracked{DecodingLayer: layer, parser: p})
	}
	return p
}}

// findInNetwork finds a RoCE packet behind the headers that start at an offset.
func (h *headers) findInNetwork(data []byte, at int, first gopacket.LayerType) Verdict {
	if len(data) < at+ethernetSize {
		return Snapped
	}
	p := networkParsers.Get().(*networkParser)
	defer networkParsers.Put(p)
	p.data = data
	p.spans = p.spans[:0]
	p.next = first
	err := p.DecodeLayers(data[at:], &p.decoded)
	h.spans = append(h.spans, p.spans...)
	switch {
	case err == nil && p.next == layerRoCEv1:
		h.size = p.last.limit
		return h.findInGRH(data[:h.size], p.last.payloadAt)
	case err == nil && p.next == layerRoCEv2:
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
	case p.Truncated || p.last.payloadAt == len(data):
		return Snapped
	}
	return OtherProtocol
}

// tracked records where a layer lies each time it is decoded, since the layers inside a tunnel overwrite those outside.
// It also picks the next layer, as gopacket's tables lack RoCE and a library must not change them.
type tracked struct {
	gopacket.DecodingLayer
	parser *networkParser
}

func (t *tracked) NextLayerType() gopacket.LayerType { return t.parser.next }

func (t *tracked) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if err := t.DecodingLayer.DecodeFromBytes(data, feedback); err != nil {
		return err
	}
	p := t.parser
	s := span{layer: p.next, at: cap(p.data) - cap(data), payloadAt: cap(p.data) - cap(t.LayerPayload())}
	s.limit = s.at + len(data)
	isKept := true
	switch layer := t.DecodingLayer.(type) {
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
	return nil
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

// start is a layer of no bytes, which lets one parser begin at any other.
type start struct {
	layers.BaseLayer
	parser *networkParser
}

func (s *start) CanDecode() gopacket.LayerClass    { return layerStart }
func (s *start) NextLayerType() gopacket.LayerType { return s.parser.next }

func (s *start) DecodeFromBytes(data []byte, _ gopacket.DecodeFeedback) error {
	s.Payload = data
	return nil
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
