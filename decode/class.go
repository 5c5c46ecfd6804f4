package decode

// Class is a management class.
type Class uint8

// The classes whose attributes this package knows.
const (
	ClassSMP         Class = 0x01
	ClassSA          Class = 0x03
	ClassPMA         Class = 0x04
	ClassCM          Class = 0x07
	ClassCC          Class = 0x21
	ClassPing        Class = 0x32
	ClassSysstat     Class = 0x33
	ClassDirectedSMP Class = 0x81

	// NVIDIA's classes: NVLink reductions, its devices' own attributes, SHARP, and messages between switches.
	ClassReduction   Class = 0x09
	ClassVendor      Class = 0x0a
	ClassAggregation Class = 0x0b
	ClassNodeToNode  Class = 0x0c

	classBaseboard   Class = 0x05
	classDevice      Class = 0x06
	classSNMP        Class = 0x08
	classDeviceAdmin Class = 0x10
	classBoot        Class = 0x11
	classBootInfo    Class = 0x12
)

var classNames = [256]string{
	ClassSMP: "SMP", ClassDirectedSMP: "SMP-DR", ClassSA: "SA", ClassPMA: "PMA", ClassCM: "CM", ClassCC: "CC",
	ClassPing: "Ping", ClassSysstat: "Sysstat", classBaseboard: "BM", classDevice: "DevMgt", classSNMP: "SNMP",
	classDeviceAdmin: "DevAdm", classBoot: "BootMgt", classBootInfo: "BIS",
	ClassReduction: "RDM", ClassVendor: "VS", ClassAggregation: "AM", ClassNodeToNode: "N2N",
}

// String returns the class's short name, or its number in hex.
func (c Class) String() string { return nameOrHex(&classNames, uint8(c)) }

// IsSMP reports whether the class is subnet management, routed either way.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassDirectedSMP }

// HasRMPP reports whether the class's MADs have an RMPP header.
func (c Class) HasRMPP() bool {
	return c == ClassSA || c == classDevice || c == classDeviceAdmin || c == classBootInfo || c.HasOUI()
}

// HasOUI reports whether the class is one of 0x30 to 0x4f, whose MADs name their vendor.
func (c Class) HasOUI() bool { return c >= 0x30 && c <= 0x4f }

// DataOffset returns the bytes of header before the class's data.
func (c Class) DataOffset() int {
	switch c {
	case ClassSA:
		return 56
	case ClassSMP, ClassDirectedSMP, ClassPMA, ClassCC, classBaseboard, classDevice, classSNMP, classDeviceAdmin,
		classBootInfo:
		return 64
	}
	if c.HasOUI() {
		return 40
	}
	return HeaderSize
}

func (c Class) version() uint8 {
	if c == ClassSA || c == ClassCM || c == ClassCC {
		return 2
	}
	return 1
}

// Method is what a MAD asks for, or answers.
type Method uint8

// The methods. Those from 0x12 up, with their responses, are the SA's.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15
	MethodGetResp       Method = 0x81
	MethodReportResp    Method = 0x86
	MethodGetTableResp  Method = 0x92
	MethodGetMultiResp  Method = 0x94
	MethodDeleteResp    Method = 0x95

	responseBit Method = 0x80
)

var methodNames = [256]string{
	MethodGet: "Get", MethodSet: "Set", MethodSend: "Send", MethodTrap: "Trap", MethodReport: "Report",
	MethodTrapRepress: "TrapRepress", MethodGetTable: "GetTable", MethodGetTraceTable: "GetTraceTable",
	MethodGetMulti: "GetMulti", MethodDelete: "Delete", MethodGetResp: "GetResp", MethodReportResp: "ReportResp",
	MethodGetTableResp: "GetTableResp", MethodGetMultiResp: "GetMultiResp", MethodDeleteResp: "DeleteResp",
}

// String returns the method's name, or its number in hex.
func (m Method) String() string { return nameOrHex(&methodNames, uint8(m)) }

// Response returns the method that answers this one.
func (m Method) Response() Method {
	switch m {
	case MethodSet:
		return MethodGetResp
	case MethodTrap:
		return MethodTrapRepress
	case MethodGetTraceTable:
		return MethodGetTableResp
	}
	return m | responseBit
}

func nameOrHex(names *[256]string, code uint8) string {
	if name := names[code]; name != "" {
		return name
	}
	return string(appendHex(nil, uint64(code), 2))
}
