package decode

// openIB is the OUI of ibping and ibsysstat.
const openIB = 0x001405

func pingAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassPing, 0x0000, layout("Ping", 216, vendorText("Host"))).ofVendor(openIB).
			about("ibping's request, which a server answers with its host name"),
	}
}

func sysstatAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSysstat, 0x0010, layout("Ping", 0)).ofVendor(openIB).
			about("ibsysstat's test that its server is there"),
		attribute(ClassSysstat, 0x0011, layout("HostInfo", 216, vendorText("Host")).openEnded()).ofVendor(openIB).
			aka("Host").
			about("the name of the host that runs ibsysstat's server"),
		attribute(ClassSysstat, 0x0012, layout("CPUInfo", 216, vendorText("CPUs")).openEnded()).ofVendor(openIB).
			aka("CPU").
			about("the processors of the host that runs ibsysstat's server"),
	}
}

func vendorText(name string) *Field { return row(name, 0, 216*8, asText).brief() }
