/* Prints, for each field of libibmad, the bits of a buffer that move its value. */
#include <infiniband/mad.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
	static const uint8_t zero[256];

	for (int field = IB_NO_FIELD + 1; field < IB_FIELD_LAST_; field++) {
		if (!mad_field_name(field) || !*mad_field_name(field))
			continue;
		printf("%d\t%s\t", field, mad_field_name(field));
		for (int bit = 0; bit < 256 * 8; bit++) {
			uint8_t data[512] = { 0 };
			uint64_t value[32] = { 0 };

			data[bit / 8] = 0x80 >> bit % 8;
			mad_decode_field(data, field, value);
			if (memcmp(value, zero, sizeof value))
				printf(" %d", bit);
		}
		printf("\n");
	}
	return 0;
}
