package fabric

import (
	"sync"

	"madsh/decode"
)

// sweepFields are the SMP attributes and fields that sweeps read, beyond those in package smp.
type sweepFields struct {
	vendorPortInfo, smInfo, forwarding           *decode.Attribute
	vendorActive, vendorEnabled, vendorSupported *decode.Field
	smActivity, smPriority, smState              *decode.Field
}

var fields = sync.OnceValue(func() *sweepFields {
	vendor := decode.MustAttribute(decode.ClassSMP, "MlnxExtPortInfo")
	sm := decode.MustAttribute(decode.ClassSMP, "SMInfo")
	return &sweepFields{
		vendorPortInfo:  vendor,
		smInfo:          sm,
		forwarding:      decode.MustAttribute(decode.ClassSMP, "LinearForwardingTable"),
		vendorActive:    vendor.MustField("LinkSpeedActive"),
		vendorEnabled:   vendor.MustField("LinkSpeedEnabled"),
		vendorSupported: vendor.MustField("LinkSpeedSupported"),
		smActivity:      sm.MustField("ActCount"),
		smPriority:      sm.MustField("Priority"),
		smState:         sm.MustField("SMState"),
	}
})
