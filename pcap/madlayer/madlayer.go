// Package madlayer lets gopacket programs decode MADs. Call [Register] once, and
// packets of RoCE and InfiniBand get a [Headers] layer and, if they carry one, a
// [MAD] layer. Both are also gopacket.DecodingLayers.
package madlayer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"madsh/decode"
	"madsh/pcap"
)

// The layer types. Each of the first four is a [Headers], named for what it starts with.
var (
	// LayerTypeRoCEv2 starts with the base transport header, as a UDP payload does.
	LayerTypeRoCEv2 = headersType(roceV2, "RoCEv2")
	// LayerTypeRoCEv1 starts with the global route header, as an Ethernet payload does.
	LayerTypeRoCEv1 = headersType(roceV1, "RoCEv1")
	// LayerTypeInfiniBand starts with the local route header.
	LayerTypeInfiniBand = headersType(infiniBand, "InfiniBand")
	// LayerTypeERF starts with an ERF header, as ibdump's packets do.
	LayerTypeERF = headersType(erf, "ERF")
	// LayerTypeMAD is a [MAD].
	LayerTypeMAD = gopacket.RegisterLayerType(int(madType),
		gopacket.LayerTypeMetadata{Name: "MAD", Decoder: gopacket.DecodeFunc(decodeMAD)})
)

// gopacket leaves the numbers from 1000 to 1999 to applications.
const (
	roceV2 gopacket.LayerType = 1780 + iota
	roceV1
	infiniBand
	erf
	madType
)

func headersType(layerType gopacket.LayerType, name string) gopacket.LayerType {
	decoder := gopacket.DecodeFunc(func(data []byte, p gopacket.PacketBuilder) error {
		h := &Headers{Type: layerType}
		if err := h.DecodeFromBytes(data, p); err != nil {
			return err
		}
		p.AddLayer(h)
		return p.NextDecoder(h.NextLayerType())
	})
	return gopacket.RegisterLayerType(int(layerType), gopacket.LayerTypeMetadata{Name: name, Decoder: decoder})
}

// Register tells gopacket of RoCE's UDP port and EtherType, and of link types
// 197 (ERF) and 247 (InfiniBand). It changes gopacket's global tables, so call
// it before decoding starts.
func Register() {
	const portRoCEv2, etherTypeRoCEv1 = 4791, 0x8915
	metadata := func(t gopacket.LayerType) layers.EnumMetadata {
		return layers.EnumMetadata{DecodeWith: t, Name: t.String(), LayerType: t}
	}
	layers.RegisterUDPPortLayerType(portRoCEv2, LayerTypeRoCEv2)
	layers.EthernetTypeMetadata[etherTypeRoCEv1] = metadata(LayerTypeRoCEv1)
	layers.LinkTypeMetadata[pcap.LinkERF] = metadata(LayerTypeERF)
	layers.LinkTypeMetadata[pcap.LinkInfiniBand] = metadata(LayerTypeInfiniBand)
}

// Headers is InfiniBand's headers in front of a MAD. For any other packet it is
// empty, and its payload is all the bytes. One that is used for packet after
// packet, as in a gopacket.DecodingLayerParser, follows redirections.
type Headers struct {
	layers.BaseLayer
	// Type is the layer type to decode as. Zero means [LayerTypeRoCEv2].
	Type gopacket.LayerType
	// Src and Dst have what these headers carry. RoCE v2's addresses are in its IP layer.
	Src, Dst decode.Address
	SL       uint8
	PKey     decode.PKey
	QKey     decode.QKey

	hasMAD   bool
	deframer pcap.Deframer
	scratch  []byte
}

// LayerType returns the layer type that the headers decode as.
func (h *Headers) LayerType() gopacket.LayerType { return max(h.Type, roceV2) }

// CanDecode returns [Headers.LayerType].
func (h *Headers) CanDecode() gopacket.LayerClass { return h.LayerType() }

// NextLayerType returns [LayerTypeMAD] if a MAD follows.
func (h *Headers) NextLayerType() gopacket.LayerType {
	if h.hasMAD {
		return madType
	}
	return gopacket.LayerTypePayload
}

// DecodeFromBytes decodes the headers, and shares data with its layer.
func (h *Headers) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	record := pcap.Record{Link: pcap.LinkInfiniBand, Data: data}
	switch h.LayerType() {
	case erf:
		record.Link = pcap.LinkERF
	case roceV1:
		record.Data = h.withLocalHeader(data, 3)
	case roceV2:
		record.Data = h.withLocalHeader(data, 2)
	}
	var p decode.Packet
	verdict := h.deframer.Deframe(&record, &p)
	h.Src = p.Src
	h.Dst = p.Dst
	h.SL = p.SL
	h.PKey = p.PKey
	h.QKey = p.QKey
	h.BaseLayer = layers.BaseLayer{Payload: data}
	h.hasMAD = verdict == pcap.IsMAD
	switch verdict {
	case pcap.IsMAD:
		start := max(0, bytes.Index(record.Data, p.MAD)-(len(record.Data)-len(data)))
		h.BaseLayer = layers.BaseLayer{Contents: data[:start], Payload: data[start : start+len(p.MAD)]}
	case pcap.Snapped:
		feedback.SetTruncated()
		return errors.New("the packet ends inside its InfiniBand headers")
	}
	return nil
}

// withLocalHeader makes RoCE's payload an InfiniBand packet with no LIDs. Its
// length is the most there can be, as the payload may have been snapped.
func (h *Headers) withLocalHeader(data []byte, nextHeader byte) []byte {
	const maxWords = 0x7ff
	h.scratch = binary.BigEndian.AppendUint16(append(h.scratch[:0], 0, nextHeader, 0, 0), maxWords)
	h.scratch = append(append(h.scratch, 0, 0), data...)
	return h.scratch
}

// MAD is a management datagram.
type MAD struct {
	// MAD is the layer's bytes, with methods that read its headers.
	decode.MAD
	// Attribute is what it carries, or nil if that is not known.
	Attribute *decode.Attribute
}

// View returns the attribute's fields. It has none if the attribute is not known.
// A table's records may lie in several MADs, which package capture reassembles.
func (m *MAD) View() decode.View {
	if m.Attribute == nil {
		return decode.View{}
	}
	return m.Attribute.View(m.MAD)
}

// LayerType returns [LayerTypeMAD].
func (m *MAD) LayerType() gopacket.LayerType { return madType }

// CanDecode returns [LayerTypeMAD].
func (m *MAD) CanDecode() gopacket.LayerClass { return madType }

// NextLayerType returns gopacket.LayerTypeZero: nothing follows a MAD.
func (m *MAD) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }

// LayerContents returns the whole MAD.
func (m *MAD) LayerContents() []byte { return m.MAD }

// LayerPayload returns nil.
func (m *MAD) LayerPayload() []byte { return nil }

// Payload returns the bytes after the MAD's headers, which makes it a gopacket.ApplicationLayer.
func (m *MAD) Payload() []byte { return m.Data() }

// DecodeFromBytes takes data for a MAD, and shares it.
func (m *MAD) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	m.MAD = data
	m.Attribute = decode.Builtin().Of(data)
	if len(data) < decode.Size {
		feedback.SetTruncated()
	}
	if len(data) < decode.HeaderSize {
		return fmt.Errorf("a MAD's header has %d bytes, and only %d are there", decode.HeaderSize, len(data))
	}
	return nil
}

func decodeMAD(data []byte, p gopacket.PacketBuilder) error {
	m := new(MAD)
	if err := m.DecodeFromBytes(data, p); err != nil {
		return err
	}
	p.AddLayer(m)
	p.SetApplicationLayer(m)
	return nil
}
