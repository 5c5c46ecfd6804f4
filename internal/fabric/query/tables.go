package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// Blocks asks a node for the size of an SMP table, and returns the keys of its parts. It is false for a table whose
// size is not known.
func Blocks(
	ctx context.Context, c *umad.Client, d Dest, attr *decode.Attribute, port uint8,
) (keys []model.Key, isSized bool, err error) {
	n := &model.Node{Node: &topology.Node{}}
	// After a failure, read asks nothing and gives zeros.
	read := func(attr *decode.Attribute, port, modifier uint8) decode.View {
		view := attr.Over(nil)
		if err == nil {
			view, err = Get(ctx, c, d, attr, uint32(modifier))
		}
		n.Learn(model.SMPKey(attr.ID(), port, 0), model.Fact{Data: view.Bytes()})
		return view
	}
	identify := func() {
		n.Node = model.Identify(read(smp.NodeInfo().Attribute, port, 0).Bytes()).AddTo(new(topology.Fabric))
	}
	first := model.SMPKey(attr.ID(), 0, 0)
	sw := smp.SwitchInfo()
	switch attr.Name() {
	case "LinearForwardingTable":
		keys = model.BlockKeys(first, read(sw.Attribute, 0, 0).Uint(sw.LinearFDBTop)+1, model.LIDsInBlock)
	case "ARLinearForwardingTable":
		keys = model.BlockKeys(first, read(sw.Attribute, 0, 0).Uint(sw.LinearFDBTop)+1, 16)
	case "VPortState":
		info := decode.MustAttribute(decode.ClassSMP, "VirtualizationInfo")
		keys = model.BlockKeys(first, read(info, 0, 0).Uint(info.MustField("VPortIndexTop"))+1, 128)
	case "RandomForwardingTable":
		keys = model.BlockKeys(first, read(sw.Attribute, 0, 0).Uint(sw.RandomFDBCap), 16)
	case "GUIDInfo":
		keys = model.BlockKeys(first, max(read(smp.PortInfo().Attribute, 0, 0).Uint(smp.PortInfo().GUIDCap), 1), 8)
	case "MulticastForwardingTable":
		read(sw.Attribute, 0, 0)
		identify()
		keys = n.MulticastBlocks()
	case "P_KeyTable":
		identify()
		if n.Type == topology.Switch && port != 0 {
			read(sw.Attribute, 0, 0)
		}
		keys, _ = n.PKeyBlocks(port)
	case "VLArbitrationTable":
		read(smp.PortInfo().Attribute, port, port)
		keys, _ = n.ArbitrationBlocks(port)
	default:
		return nil, false, nil
	}
	return keys, true, err
}

// GetBlock reads all the bytes of one part of a table.
func GetBlock(ctx context.Context, c *umad.Client, d Dest, table *decode.Attribute, modifier uint32) ([]byte, error) {
	view, err := Get(ctx, c, d, table, modifier)
	if err == nil && len(view.Bytes()) < table.Size() {
		err = fmt.Errorf("its %s came cut short", table.Name())
	}
	return view.Bytes(), err
}

// Partitions reads the P_Keys of the end port at a destination.
func Partitions(ctx context.Context, c *umad.Client, d Dest, port uint8) (keys []decode.PKey, _ error) {
	table := decode.MustAttribute(decode.ClassSMP, "P_KeyTable")
	blocks, _, err := Blocks(ctx, c, d, table, port)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		data, err := GetBlock(ctx, c, d, table, block.Index)
		if err != nil {
			return nil, err
		}
		keys = append(keys, model.PKeysIn(data[:table.Size()])...)
	}
	return keys, nil
}

// ListKeys returns words such as "0xffff 0x0010 (limited)".
func ListKeys(keys []decode.PKey) string {
	words := text.Each(keys, func(key decode.PKey) string {
		if key&smp.FullMember == 0 {
			return fmt.Sprintf("%#04x (limited)", uint16(key))
		}
		return fmt.Sprintf("%#04x", uint16(key))
	})
	return cmp.Or(strings.Join(words, " "), "none")
}

// SLtoVL is the name of the attribute that maps service levels to virtual lanes.
const SLtoVL = "SLtoVLMappingTable"

// IsPortTable reports whether an attribute's port number counts only on a
// switch. An adapter ignores it, and takes the port by which the SMP came in.
func IsPortTable(attr *decode.Attribute) bool {
	names := []string{"P_KeyTable", SLtoVL, "VLArbitrationTable"}
	return attr.Class() == decode.ClassSMP && slices.Contains(names, attr.Name())
}

// SLtoVLRequests spells out a request's AllInputPorts and AllOutputPorts as one
// request for each of a switch's tables. Not every switch knows those bits, and
// one that does gives all the tables the same content.
func SLtoVLRequests(attr *decode.Attribute, request decode.MAD, node model.Identity) []decode.MAD {
	field := attr.ModifierLayout().MustField
	requests := []decode.MAD{request}
	expand := func(all, port *decode.Field, first int) {
		if attr.Modifier(request).Uint(all) == 0 {
			return
		}
		var each []decode.MAD
		for _, general := range requests {
			for number := first; number <= int(node.Ports); number++ {
				one := slices.Clone(general)
				attr.Modifier(one).SetUint(all, 0)
				attr.Modifier(one).SetUint(port, uint64(number))
				each = append(each, one)
			}
		}
		requests = each
	}
	// Every switch sends from port 0, but only an enhanced port 0 has tables as an output.
	expand(field("AllOutputPorts"), field("Port"), 1)
	expand(field("AllInputPorts"), field("InputPort"), 0)
	return requests
}
