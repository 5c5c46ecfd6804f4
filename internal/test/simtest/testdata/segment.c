/*
 * A preload library for OpenSM on ibsim, for tests only. OpenSM leaves RMPP to
 * the kernel, and ibsim's preload cuts a long send at 256 bytes; this sends the
 * segments that a kernel would. It waits for no ACK, since ibsim loses nothing.
 * The stock diags cannot reassemble them.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <string.h>

enum {
	MAD_SIZE = sizeof(struct umad_sa_packet),
	ROOM = UMAD_LEN_SA_DATA,
	HEADERS = MAD_SIZE - ROOM,
	SA_HEADER = HEADERS - sizeof(struct umad_hdr) - sizeof(struct umad_rmpp_hdr),
	RMPP_DATA = 1,
	FIRST = 2,
	LAST = 4,
	NO_RESPONSE_TIME = 0x1f << 3,
};

int umad_send(int port, int agent, void *umad, int length, int timeout, int retries)
{
	typeof(umad_send) *send = dlsym(RTLD_NEXT, "umad_send");
	const struct umad_sa_packet *whole = umad_get_mad(umad);

	if (length < HEADERS || whole->mad_hdr.mgmt_class != UMAD_CLASS_SUBN_ADM ||
	    !(whole->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE))
		return send(port, agent, umad, length, timeout, retries);

	int bytes = length - HEADERS;
	int count = bytes ? (bytes + ROOM - 1) / ROOM : 1;

	for (int i = 0; i < count; i++) {
		_Alignas(8) char buffer[sizeof(struct ib_user_mad) + MAD_SIZE] = {0};
		struct umad_sa_packet *segment = umad_get_mad(buffer);
		int first = i == 0, last = i == count - 1;
		int carried = last ? bytes - i * ROOM : ROOM;

		memcpy(buffer, umad, umad_size() + HEADERS);
		memcpy(segment->data, (const char *)whole + HEADERS + i * ROOM, carried);
		segment->rmpp_hdr = (struct umad_rmpp_hdr){
			.rmpp_version = UMAD_RMPP_VERSION,
			.rmpp_type = RMPP_DATA,
			.rmpp_rtime_flags = NO_RESPONSE_TIME | UMAD_RMPP_FLAG_ACTIVE |
					    (first ? FIRST : 0) | (last ? LAST : 0),
			.seg_num = htonl(i + 1),
			/* The payload length counts the SA's header once a segment. */
			.paylen_newwin = htonl(first ? bytes + count * SA_HEADER :
					       last ? carried + SA_HEADER : 0),
		};
		int status = send(port, agent, buffer, MAD_SIZE, 0, 0);
		if (status < 0)
			return status;
	}
	return 0;
}
