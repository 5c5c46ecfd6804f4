/* Prints libibmad's words for the codes of PortInfo's fields, and libibumad's names of attributes. */
#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad_str.h>
#include <stdio.h>

static void words(const char *name, enum MAD_FIELDS field, uint32_t code)
{
	char text[2048] = "";

	mad_dump_val(field, text, sizeof text, &code);
	for (char *c = text; *c; c++)
		if (*c == '\t' || *c == '\n')
			*c = ' ';
	printf("%s\t%u\t%s\n", name, code, text);
}

static void codes(const char *name, enum MAD_FIELDS field)
{
	for (uint32_t code = 1; code <= 16; code++)
		words(name, field, code);
}

static void bits(const char *name, enum MAD_FIELDS field, int count)
{
	for (int bit = 0; bit < count; bit++)
		words(name, field, 1u << bit);
}

int main(void)
{
	codes("PortState", IB_PORT_STATE_F);
	codes("PortPhysicalState", IB_PORT_PHYS_STATE_F);
	codes("LinkDownDefaultState", IB_PORT_LINK_DOWN_DEF_F);
	codes("NeighborMTU", IB_PORT_NEIGHBOR_MTU_F);
	codes("VLCap", IB_PORT_VL_CAP_F);
	bits("LinkWidthActive", IB_PORT_LINK_WIDTH_ACTIVE_F, 5);
	bits("LinkWidthEnabled", IB_PORT_LINK_WIDTH_ENABLED_F, 5);
	codes("LinkSpeedActive", IB_PORT_LINK_SPEED_ACTIVE_F);
	codes("LinkSpeedExtActive", IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
	bits("CapabilityMask", IB_PORT_CAPMASK_F, 32);
	bits("CapabilityMask2", IB_PORT_CAPMASK2_F, 16);

	static const int classes[] = { 0x01, 0x03, 0x07 };
	for (int i = 0; i < 3; i++)
		for (int id = 0x10; id <= 0xffff; id++) {
			const char *name = umad_attribute_str(classes[i], htobe16(id));

			if (name[0] != '<')
				printf("attribute\t%d\t%d\t%s\n", classes[i], id, name);
		}
	return 0;
}
