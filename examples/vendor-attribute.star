# Declares a vendor's attribute, and a command that reads it from several
# nodes. Put this in your start-up file, or `run` it once in the shell.
#
# The layout is the start of Mellanox's GeneralInfo, as infiniband-diags'
# vendstat reads it.

define_attribute("GeneralInfo", class_ = 0x0a, id = 0x17, summary = "a Mellanox device's hardware and firmware", fields = [
    field("DeviceRevision", 64, 16, hex = True),
    field("DeviceID", 80, 16, hex = True, brief = True),
    field("Uptime", 288, 32, unit = "s"),
    field("Major", 328, 8, brief = True),
    field("Minor", 336, 8, brief = True),
    field("SubMinor", 344, 8, brief = True),
    field("PSID", 480, 128, kind = "text", brief = True),
])

def firmware(*targets):
    """show the firmware of Mellanox devices"""

    def row(target):
        info = vendor.get("GeneralInfo", target, check = False)
        if not info:
            why = "no answer" if info.timeout else "refused" if info.status else info.error
            return {"target": target, "firmware": why, "psid": None}
        return {"target": target, "firmware": "%d.%d.%d" % (info.Major, info.Minor, info.SubMinor), "psid": info.PSID}

    return pmap(row, targets or ["self"])

define_command("firmware", firmware)
