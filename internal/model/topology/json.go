package topology

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"madsh/decode"
)

// jsonNode is what a topology needs of one line of `discover --json`.
type jsonNode struct {
	Type          string `json:"type"`
	GUID          string `json:"node_guid"`
	SystemGUID    string `json:"system_guid"`
	Description   string `json:"description"`
	LID           uint16 `json:"lid"`
	VendorID      uint32 `json:"vendor_id"`
	DeviceID      uint16 `json:"device_id"`
	NumPorts      uint8  `json:"num_ports"`
	EnhancedPort0 bool   `json:"enhanced_port0"`
	Route         string `json:"route"`
	Incomplete    bool   `json:"incomplete"`
	Ports         []struct {
		Number   uint8  `json:"port"`
		GUID     string `json:"port_guid"`
		LID      uint16 `json:"lid"`
		LMC      uint8  `json:"lmc"`
		Width    string `json:"width"`
		Speed    string `json:"speed"`
		PeerGUID string `json:"peer_node_guid"`
		PeerPort uint8  `json:"peer_port"`
	} `json:"ports"`
}

func (r *reader) readJSON(number int, line string) error {
	var j jsonNode
	if err := json.Unmarshal([]byte(line), &j); err != nil {
		return fmt.Errorf("JSON needs one whole node a line, "+
			"as `discover --json` writes it and `jq -c .` restores it: %s", excerpt(err.Error()))
	}
	guid, err := decode.ParseGUID(j.GUID)
	if err != nil || j.NumPorts == 0 {
		return errors.New("the object has no node_guid or no num_ports, so it is not from `discover --json`")
	}
	if j.Incomplete && !r.fabric.Incomplete {
		r.markIncomplete(number, `"incomplete":true`)
	}
	if j.Route == "0" {
		r.originNode = guid
		r.discoveries++
	}
	kind := cmp.Or(map[string]NodeType{Switch.String(): Switch, Router.String(): Router}[j.Type], Adapter)
	n, err := r.addNode(kind, j.GUID, guid, j.Description, uint64(j.NumPorts))
	if err != nil {
		return err
	}
	if n.SystemGUID, err = decode.ParseGUID(cmp.Or(j.SystemGUID, "0x0")); err != nil {
		return fmt.Errorf("system_guid is not a GUID: %s", excerpt(j.SystemGUID))
	}
	n.VendorID = j.VendorID & 0xffffff
	n.DeviceID = j.DeviceID
	n.EnhancedPort0 = j.EnhancedPort0
	if kind == Switch {
		n.Ports[0].LID = unicast(uint64(j.LID))
	}
	for _, p := range j.Ports {
		port, err := r.listPort(uint64(p.Number))
		if err != nil {
			return err
		}
		end := port.EndPort()
		end.LID = unicast(uint64(p.LID))
		end.LMC = min(p.LMC, maxLMC)
		if p.GUID != "" {
			if end.GUID, err = decode.ParseGUID(p.GUID); err != nil {
				return fmt.Errorf("port_guid is not a GUID: %s", excerpt(p.GUID))
			}
		}
		_, _, link := readAddress(cmp.Or(p.Width, "??") + p.Speed)
		r.cables = append(r.cables, cableEnd{
			port: port, line: int32(number), peerID: p.PeerGUID, peerPort: p.PeerPort, link: link,
		})
	}
	return nil
}
