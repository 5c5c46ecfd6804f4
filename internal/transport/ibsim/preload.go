package ibsim

import (
	"fmt"

	"madsh/decode"
)

// preloadMaxBytes is how much of a MAD reaches a program through ibsim's preload library, whose buffer is too
// short. The program finds garbage after it.
const preloadMaxBytes = 224

// fitToPreload changes a reply so that a C program does not read that garbage.
func (a *bridged) fitToPreload(mad decode.MAD) decode.MAD {
	const classPortInfo, hasWideErrorCounters = 1, 2
	attr := decode.Builtin().Of(mad)
	if attr != nil && attr.Class() == decode.ClassPMA && attr.ID() == classPortInfo {
		// PortCountersExtended's last counters lie past that limit. PortCounters has them too.
		info := attr.View(mad)
		mask := attr.MustField("CapabilityMask2")
		info.SetUint(mask, info.Uint(mask)&^hasWideErrorCounters)
	}
	header := mad.Class().DataOffset()
	if !mad.RMPP().Active || len(mad) < header {
		return mad
	}
	end := min(len(mad), decode.Size)
	if stride := mad.RecordStride(); mad.IsTable() && stride != 0 {
		records := len(mad.Data()) / stride
		fit := max((preloadMaxBytes-header)/stride, 1)
		if records > fit {
			// The diags cannot tell that a table was cut, so the server's user is told.
			a.notifyOnce(fmt.Sprintf("a client got only %d of a table's %d records: "+
				"ibsim's preload library carries no more; madsh --sim gets them all", fit, records))
			end = min(header+fit*stride, end)
		}
	}
	mad.SetRMPP(onlySegment(end))
	return mad[:end]
}
