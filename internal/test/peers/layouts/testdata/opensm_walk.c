/*
 * Prints the bits of each field of OpenSM's records beside its component mask.
 * The pairing of a mask with a member is ours; all numbers are OpenSM's. Where
 * OpenSM has no accessor for a part of a member, the shift is written here.
 */
#include <iba/ib_types.h>
#include <stddef.h>
#include <stdio.h>

#define RECORD(class, id, type) { \
	union { type record; uint8_t bytes[sizeof(type)]; } data; \
	type *r = &data.record; \
	printf("record\t%d\t%d\t%zu\t%s\n", class, cl_ntoh16(id), sizeof(type), #type);
#define END }

#define WALK(name, mask, moved) do { \
	printf("field\t%s\t%llu\t", name, (unsigned long long)cl_ntoh64(mask)); \
	for (size_t bit = 0; bit < 8 * sizeof data; bit++) { \
		memset(&data, 0, sizeof data); \
		data.bytes[bit / 8] = 0x80 >> bit % 8; \
		if (moved) \
			printf(" %zu", bit); \
	} \
	printf("\n"); \
} while (0)

static const uint8_t zero[256];

#define MEMBER(name, mask) WALK(#name, mask, memcmp(&r->name, zero, sizeof r->name))
#define VALUE(expression, mask) WALK(#expression, mask, (expression) != 0)

/* A MultiPathRecord's first word is laid out as the one in a PathRecord. */
#define AS_PATH(r) (&(ib_path_rec_t){ .hop_flow_raw = (r)->hop_flow_raw })

struct member { uint8_t sl, hop, scope, state; uint32_t flow; };

static struct member member(const ib_member_rec_t *r)
{
	struct member m;

	ib_member_get_sl_flow_hop(r->sl_flow_hop, &m.sl, &m.flow, &m.hop);
	ib_member_get_scope_state(r->scope_state, &m.scope, &m.state);
	return m;
}

struct subscriber { ib_net32_t qpn; uint8_t time; };

static struct subscriber subscriber(const ib_inform_info_record_t *r)
{
	struct subscriber s;

	ib_inform_info_get_qpn_resp_time(r->inform_info.g_or_v.generic.qpn_resp_time_val, &s.qpn, &s.time);
	return s;
}

int main(void)
{
	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_PATH_RECORD, ib_path_rec_t)
		MEMBER(service_id, IB_PR_COMPMASK_SERVICEID_MSB | IB_PR_COMPMASK_SERVICEID_LSB);
		MEMBER(dgid, IB_PR_COMPMASK_DGID);
		MEMBER(sgid, IB_PR_COMPMASK_SGID);
		MEMBER(dlid, IB_PR_COMPMASK_DLID);
		MEMBER(slid, IB_PR_COMPMASK_SLID);
		VALUE(ib_path_rec_flow_lbl(r), IB_PR_COMPMASK_FLOWLABEL);
		VALUE(ib_path_rec_hop_limit(r), IB_PR_COMPMASK_HOPLIMIT);
		VALUE(ib_path_rec_num_path(r), IB_PR_COMPMASK_NUMBPATH);
		MEMBER(pkey, IB_PR_COMPMASK_PKEY);
		VALUE(ib_path_rec_qos_class(r), IB_PR_COMPMASK_QOS_CLASS);
		VALUE(ib_path_rec_sl(r), IB_PR_COMPMASK_SL);
		VALUE(ib_path_rec_mtu_sel(r), IB_PR_COMPMASK_MTUSELEC);
		VALUE(ib_path_rec_mtu(r), IB_PR_COMPMASK_MTU);
		VALUE(ib_path_rec_rate_sel(r), IB_PR_COMPMASK_RATESELEC);
		VALUE(ib_path_rec_rate(r), IB_PR_COMPMASK_RATE);
		VALUE(ib_path_rec_pkt_life_sel(r), IB_PR_COMPMASK_PKTLIFETIMESELEC);
		VALUE(ib_path_rec_pkt_life(r), IB_PR_COMPMASK_PKTLIFETIME);
		MEMBER(tclass, IB_PR_COMPMASK_TCLASS);
		VALUE(r->num_path & 0x80, IB_PR_COMPMASK_REVERSIBLE);
		VALUE(cl_ntoh32(r->hop_flow_raw) >> 31, IB_PR_COMPMASK_RAWTRAFFIC);
		MEMBER(preference, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_MULTIPATH_RECORD, ib_multipath_rec_t)
		VALUE(ib_path_rec_flow_lbl(AS_PATH(r)), IB_MPR_COMPMASK_FLOWLABEL);
		VALUE(ib_path_rec_hop_limit(AS_PATH(r)), IB_MPR_COMPMASK_HOPLIMIT);
		VALUE(ib_multipath_rec_num_path(r), IB_MPR_COMPMASK_NUMBPATH);
		MEMBER(pkey, IB_MPR_COMPMASK_PKEY);
		VALUE(ib_multipath_rec_qos_class(r), IB_MPR_COMPMASK_QOS_CLASS);
		VALUE(ib_multipath_rec_sl(r), IB_MPR_COMPMASK_SL);
		VALUE(ib_multipath_rec_mtu_sel(r), IB_MPR_COMPMASK_MTUSELEC);
		VALUE(ib_multipath_rec_mtu(r), IB_MPR_COMPMASK_MTU);
		VALUE(ib_multipath_rec_rate_sel(r), IB_MPR_COMPMASK_RATESELEC);
		VALUE(ib_multipath_rec_rate(r), IB_MPR_COMPMASK_RATE);
		VALUE(ib_multipath_rec_pkt_life_sel(r), IB_MPR_COMPMASK_PKTLIFETIMESELEC);
		VALUE(ib_multipath_rec_pkt_life(r), IB_MPR_COMPMASK_PKTLIFETIME);
		MEMBER(tclass, IB_MPR_COMPMASK_TCLASS);
		VALUE(r->num_path & 0x80, IB_MPR_COMPMASK_REVERSIBLE);
		VALUE(cl_ntoh32(r->hop_flow_raw) >> 31, IB_MPR_COMPMASK_RAWTRAFFIC);
		MEMBER(service_id_8msb, IB_MPR_COMPMASK_SERVICEID_MSB);
		VALUE(r->independence & 0xc0, IB_MPR_COMPMASK_INDEPSELEC);
		MEMBER(sgid_count, IB_MPR_COMPMASK_SGIDCOUNT);
		MEMBER(dgid_count, IB_MPR_COMPMASK_DGIDCOUNT);
		MEMBER(service_id_56lsb, IB_MPR_COMPMASK_SERVICEID_LSB);
		MEMBER(gids, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_NODE_RECORD, ib_node_record_t)
		MEMBER(lid, IB_NR_COMPMASK_LID);
		MEMBER(node_info.base_version, IB_NR_COMPMASK_BASEVERSION);
		MEMBER(node_info.class_version, IB_NR_COMPMASK_CLASSVERSION);
		MEMBER(node_info.node_type, IB_NR_COMPMASK_NODETYPE);
		MEMBER(node_info.num_ports, IB_NR_COMPMASK_NUMPORTS);
		MEMBER(node_info.sys_guid, IB_NR_COMPMASK_SYSIMAGEGUID);
		MEMBER(node_info.node_guid, IB_NR_COMPMASK_NODEGUID);
		MEMBER(node_info.port_guid, IB_NR_COMPMASK_PORTGUID);
		MEMBER(node_info.partition_cap, IB_NR_COMPMASK_PARTCAP);
		MEMBER(node_info.device_id, IB_NR_COMPMASK_DEVID);
		MEMBER(node_info.revision, IB_NR_COMPMASK_REV);
		VALUE(ib_node_info_get_local_port_num(&r->node_info), IB_NR_COMPMASK_PORTNUM);
		VALUE(ib_node_info_get_vendor_id(&r->node_info), IB_NR_COMPMASK_VENDID);
		MEMBER(node_desc, IB_NR_COMPMASK_NODEDESC);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_PORTINFO_RECORD, ib_portinfo_record_t)
		MEMBER(lid, IB_PIR_COMPMASK_LID);
		MEMBER(port_num, IB_PIR_COMPMASK_PORTNUM);
		MEMBER(options, IB_PIR_COMPMASK_OPTIONS);
		MEMBER(port_info.m_key, IB_PIR_COMPMASK_MKEY);
		MEMBER(port_info.subnet_prefix, IB_PIR_COMPMASK_GIDPRE);
		MEMBER(port_info.base_lid, IB_PIR_COMPMASK_BASELID);
		MEMBER(port_info.master_sm_base_lid, IB_PIR_COMPMASK_SMLID);
		MEMBER(port_info.capability_mask, IB_PIR_COMPMASK_CAPMASK);
		MEMBER(port_info.diag_code, IB_PIR_COMPMASK_DIAGCODE);
		MEMBER(port_info.m_key_lease_period, IB_PIR_COMPMASK_MKEYLEASEPRD);
		MEMBER(port_info.local_port_num, IB_PIR_COMPMASK_LOCALPORTNUM);
		MEMBER(port_info.link_width_enabled, IB_PIR_COMPMASK_LINKWIDTHENABLED);
		MEMBER(port_info.link_width_supported, IB_PIR_COMPMASK_LNKWIDTHSUPPORT);
		MEMBER(port_info.link_width_active, IB_PIR_COMPMASK_LNKWIDTHACTIVE);
		MEMBER(port_info.vl_high_limit, IB_PIR_COMPMASK_VLHIGHLIMIT);
		MEMBER(port_info.vl_arb_high_cap, IB_PIR_COMPMASK_VLARBHIGHCAP);
		MEMBER(port_info.vl_arb_low_cap, IB_PIR_COMPMASK_VLARBLOWCAP);
		MEMBER(port_info.m_key_violations, IB_PIR_COMPMASK_MKEYVIO);
		MEMBER(port_info.p_key_violations, IB_PIR_COMPMASK_PKEYVIO);
		MEMBER(port_info.q_key_violations, IB_PIR_COMPMASK_QKEYVIO);
		MEMBER(port_info.guid_cap, IB_PIR_COMPMASK_GUIDCAP);
		MEMBER(port_info.max_credit_hint, IB_PIR_COMPMASK_MAXCREDHINT);
		MEMBER(port_info.capability_mask2, IB_PIR_COMPMASK_CAPMASK2);
		VALUE(ib_port_info_get_link_speed_sup(&r->port_info), IB_PIR_COMPMASK_LNKSPEEDSUPPORT);
		VALUE(ib_port_info_get_port_state(&r->port_info), IB_PIR_COMPMASK_PORTSTATE);
		VALUE(ib_port_info_get_port_phys_state(&r->port_info), IB_PIR_COMPMASK_PORTPHYSTATE);
		VALUE(ib_port_info_get_link_down_def_state(&r->port_info), IB_PIR_COMPMASK_LINKDWNDFLTSTATE);
		VALUE(ib_port_info_get_mpb(&r->port_info), IB_PIR_COMPMASK_MKEYPROTBITS);
		VALUE(ib_port_info_get_lmc(&r->port_info), IB_PIR_COMPMASK_LMC);
		VALUE(ib_port_info_get_link_speed_active(&r->port_info), IB_PIR_COMPMASK_LINKSPEEDACTIVE);
		VALUE(ib_port_info_get_link_speed_enabled(&r->port_info), IB_PIR_COMPMASK_LINKSPEEDENABLE);
		VALUE(ib_port_info_get_neighbor_mtu(&r->port_info), IB_PIR_COMPMASK_NEIGHBORMTU);
		VALUE(ib_port_info_get_master_smsl(&r->port_info), IB_PIR_COMPMASK_MASTERSMSL);
		VALUE(ib_port_info_get_vl_cap(&r->port_info), IB_PIR_COMPMASK_VLCAP);
		VALUE(ib_port_info_get_init_type(&r->port_info), IB_PIR_COMPMASK_INITTYPE);
		VALUE(ib_port_info_get_mtu_cap(&r->port_info), IB_PIR_COMPMASK_MTUCAP);
		VALUE(ib_port_info_get_vl_stall_count(&r->port_info), IB_PIR_COMPMASK_VLSTALLCNT);
		VALUE(ib_port_info_get_hoq_lifetime(&r->port_info), IB_PIR_COMPMASK_HOQLIFE);
		VALUE(ib_port_info_get_op_vls(&r->port_info), IB_PIR_COMPMASK_OPVLS);
		VALUE(ib_port_info_get_client_rereg(&r->port_info), IB_PIR_COMPMASK_CLIENTREREG);
		VALUE(ib_port_info_get_mcast_pkey_trap_suppress(&r->port_info), IB_PIR_COMPMASK_RESV3);
		VALUE(ib_port_info_get_timeout(&r->port_info), IB_PIR_COMPMASK_SUBNTO);
		VALUE(ib_port_info_get_resp_time_value(&r->port_info), IB_PIR_COMPMASK_RESPTIME);
		VALUE(ib_port_info_get_local_phy_err_thd(&r->port_info), IB_PIR_COMPMASK_LOCALPHYERR);
		VALUE(ib_port_info_get_overrun_err_thd(&r->port_info), IB_PIR_COMPMASK_OVERRUNERR);
		VALUE(ib_port_info_get_link_speed_ext_active(&r->port_info), IB_PIR_COMPMASK_LINKSPDEXTACT);
		VALUE(ib_port_info_get_link_speed_ext_sup(&r->port_info), IB_PIR_COMPMASK_LINKSPDEXTSUPP);
		VALUE(ib_port_info_get_link_speed_ext_enabled(&r->port_info), IB_PIR_COMPMASK_LINKSPDEXTENAB);
		VALUE(r->port_info.mtu_cap & 0xf0, IB_PIR_COMPMASK_INITTYPEREPLY);
		VALUE(r->port_info.vl_enforce & 8, IB_PIR_COMPMASK_PARENFIN);
		VALUE(r->port_info.vl_enforce & 4, IB_PIR_COMPMASK_PARENFOUT);
		VALUE(r->port_info.vl_enforce & 2, IB_PIR_COMPMASK_FILTERRAWIN);
		VALUE(r->port_info.vl_enforce & 1, IB_PIR_COMPMASK_FILTERRAWOUT);
		VALUE(cl_ntoh32(r->port_info.link_rt_latency) & 0xffffff, IB_PIR_COMPMASK_LINKRTLAT);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_LINK_RECORD, ib_link_record_t)
		MEMBER(from_lid, IB_LR_COMPMASK_FROM_LID);
		MEMBER(from_port_num, IB_LR_COMPMASK_FROM_PORT);
		MEMBER(to_port_num, IB_LR_COMPMASK_TO_PORT);
		MEMBER(to_lid, IB_LR_COMPMASK_TO_LID);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_SLVL_RECORD, ib_slvl_table_record_t)
		MEMBER(lid, IB_SLVL_COMPMASK_LID);
		MEMBER(in_port_num, IB_SLVL_COMPMASK_IN_PORT);
		MEMBER(out_port_num, IB_SLVL_COMPMASK_OUT_PORT);
		MEMBER(slvl_tbl, 0);
		VALUE(ib_slvl_table_get(&r->slvl_tbl, 0), 0);
		VALUE(ib_slvl_table_get(&r->slvl_tbl, 15), 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_VLARB_RECORD, ib_vl_arb_table_record_t)
		MEMBER(lid, IB_VLA_COMPMASK_LID);
		MEMBER(port_num, IB_VLA_COMPMASK_OUT_PORT);
		MEMBER(block_num, IB_VLA_COMPMASK_BLOCK);
		MEMBER(vl_arb_tbl, 0);
		MEMBER(vl_arb_tbl.vl_entry[1].weight, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_PKEY_TBL_RECORD, ib_pkey_table_record_t)
		MEMBER(lid, IB_PKEY_COMPMASK_LID);
		MEMBER(block_num, IB_PKEY_COMPMASK_BLOCK);
		MEMBER(port_num, IB_PKEY_COMPMASK_PORT);
		MEMBER(pkey_tbl, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_SWITCH_INFO_RECORD, ib_switch_info_record_t)
		MEMBER(lid, IB_SWIR_COMPMASK_LID);
		MEMBER(switch_info.lin_cap, 0);
		MEMBER(switch_info.rand_cap, 0);
		MEMBER(switch_info.mcast_cap, 0);
		MEMBER(switch_info.lin_top, 0);
		MEMBER(switch_info.def_port, 0);
		MEMBER(switch_info.def_mcast_pri_port, 0);
		MEMBER(switch_info.def_mcast_not_port, 0);
		MEMBER(switch_info.lids_per_port, 0);
		MEMBER(switch_info.enforce_cap, 0);
		MEMBER(switch_info.mcast_top, 0);
		VALUE(ib_switch_info_get_state_change(&r->switch_info), 0);
		VALUE(ib_switch_info_is_enhanced_port0(&r->switch_info), 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_LFT_RECORD, ib_lft_record_t)
		MEMBER(lid, IB_LFTR_COMPMASK_LID);
		MEMBER(block_num, IB_LFTR_COMPMASK_BLOCK);
		MEMBER(lft, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_MFT_RECORD, ib_mft_record_t)
		MEMBER(lid, IB_MFTR_COMPMASK_LID);
		VALUE(cl_ntoh16(r->position_block_num) >> 12, IB_MFTR_COMPMASK_POSITION);
		VALUE(cl_ntoh16(r->position_block_num) & IB_MCAST_BLOCK_ID_MASK_HO, IB_MFTR_COMPMASK_BLOCK);
		MEMBER(mft, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_SMINFO_RECORD, ib_sminfo_record_t)
		MEMBER(lid, IB_SMIR_COMPMASK_LID);
		MEMBER(sm_info.guid, IB_SMIR_COMPMASK_GUID);
		MEMBER(sm_info.sm_key, IB_SMIR_COMPMASK_SMKEY);
		MEMBER(sm_info.act_count, IB_SMIR_COMPMASK_ACTCOUNT);
		VALUE(ib_sminfo_get_priority(&r->sm_info), IB_SMIR_COMPMASK_PRIORITY);
		VALUE(ib_sminfo_get_state(&r->sm_info), IB_SMIR_COMPMASK_SMSTATE);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_GUIDINFO_RECORD, ib_guidinfo_record_t)
		MEMBER(lid, IB_GIR_COMPMASK_LID);
		MEMBER(block_num, IB_GIR_COMPMASK_BLOCKNUM);
		MEMBER(guid_info.guid[0], IB_GIR_COMPMASK_GID0);
		MEMBER(guid_info.guid[1], IB_GIR_COMPMASK_GID1);
		MEMBER(guid_info.guid[2], IB_GIR_COMPMASK_GID2);
		MEMBER(guid_info.guid[3], IB_GIR_COMPMASK_GID3);
		MEMBER(guid_info.guid[4], IB_GIR_COMPMASK_GID4);
		MEMBER(guid_info.guid[5], IB_GIR_COMPMASK_GID5);
		MEMBER(guid_info.guid[6], IB_GIR_COMPMASK_GID6);
		MEMBER(guid_info.guid[7], IB_GIR_COMPMASK_GID7);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_SERVICE_RECORD, ib_service_record_t)
		MEMBER(service_id, IB_SR_COMPMASK_SID);
		MEMBER(service_gid, IB_SR_COMPMASK_SGID);
		MEMBER(service_pkey, IB_SR_COMPMASK_SPKEY);
		MEMBER(service_lease, IB_SR_COMPMASK_SLEASE);
		MEMBER(service_key, IB_SR_COMPMASK_SKEY);
		MEMBER(service_name, IB_SR_COMPMASK_SNAME);
		MEMBER(service_data8[0], IB_SR_COMPMASK_SDATA8_0);
		MEMBER(service_data8[1], IB_SR_COMPMASK_SDATA8_1);
		MEMBER(service_data8[2], IB_SR_COMPMASK_SDATA8_2);
		MEMBER(service_data8[3], IB_SR_COMPMASK_SDATA8_3);
		MEMBER(service_data8[4], IB_SR_COMPMASK_SDATA8_4);
		MEMBER(service_data8[5], IB_SR_COMPMASK_SDATA8_5);
		MEMBER(service_data8[6], IB_SR_COMPMASK_SDATA8_6);
		MEMBER(service_data8[7], IB_SR_COMPMASK_SDATA8_7);
		MEMBER(service_data8[8], IB_SR_COMPMASK_SDATA8_8);
		MEMBER(service_data8[9], IB_SR_COMPMASK_SDATA8_9);
		MEMBER(service_data8[10], IB_SR_COMPMASK_SDATA8_10);
		MEMBER(service_data8[11], IB_SR_COMPMASK_SDATA8_11);
		MEMBER(service_data8[12], IB_SR_COMPMASK_SDATA8_12);
		MEMBER(service_data8[13], IB_SR_COMPMASK_SDATA8_13);
		MEMBER(service_data8[14], IB_SR_COMPMASK_SDATA8_14);
		MEMBER(service_data8[15], IB_SR_COMPMASK_SDATA8_15);
		MEMBER(service_data16[0], IB_SR_COMPMASK_SDATA16_0);
		MEMBER(service_data16[1], IB_SR_COMPMASK_SDATA16_1);
		MEMBER(service_data16[2], IB_SR_COMPMASK_SDATA16_2);
		MEMBER(service_data16[3], IB_SR_COMPMASK_SDATA16_3);
		MEMBER(service_data16[4], IB_SR_COMPMASK_SDATA16_4);
		MEMBER(service_data16[5], IB_SR_COMPMASK_SDATA16_5);
		MEMBER(service_data16[6], IB_SR_COMPMASK_SDATA16_6);
		MEMBER(service_data16[7], IB_SR_COMPMASK_SDATA16_7);
		MEMBER(service_data32[0], IB_SR_COMPMASK_SDATA32_0);
		MEMBER(service_data32[1], IB_SR_COMPMASK_SDATA32_1);
		MEMBER(service_data32[2], IB_SR_COMPMASK_SDATA32_2);
		MEMBER(service_data32[3], IB_SR_COMPMASK_SDATA32_3);
		MEMBER(service_data64[0], IB_SR_COMPMASK_SDATA64_0);
		MEMBER(service_data64[1], IB_SR_COMPMASK_SDATA64_1);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_MCMEMBER_RECORD, ib_member_rec_t)
		MEMBER(mgid, IB_MCR_COMPMASK_GID | IB_MCR_COMPMASK_MGID);
		MEMBER(port_gid, IB_MCR_COMPMASK_PORT_GID);
		MEMBER(qkey, IB_MCR_COMPMASK_QKEY);
		MEMBER(mlid, IB_MCR_COMPMASK_MLID);
		VALUE(r->mtu & IB_PATH_REC_SELECTOR_MASK, IB_MCR_COMPMASK_MTU_SEL);
		VALUE(r->mtu & IB_PATH_REC_BASE_MASK, IB_MCR_COMPMASK_MTU);
		MEMBER(tclass, IB_MCR_COMPMASK_TCLASS);
		MEMBER(pkey, IB_MCR_COMPMASK_PKEY);
		VALUE(r->rate & IB_PATH_REC_SELECTOR_MASK, IB_MCR_COMPMASK_RATE_SEL);
		VALUE(r->rate & IB_PATH_REC_BASE_MASK, IB_MCR_COMPMASK_RATE);
		VALUE(r->pkt_life & IB_PATH_REC_SELECTOR_MASK, IB_MCR_COMPMASK_LIFE_SEL);
		VALUE(r->pkt_life & IB_PATH_REC_BASE_MASK, IB_MCR_COMPMASK_LIFE);
		VALUE(member(r).sl, IB_MCR_COMPMASK_SL);
		VALUE(member(r).flow, IB_MCR_COMPMASK_FLOW);
		VALUE(member(r).hop, IB_MCR_COMPMASK_HOP);
		VALUE(member(r).scope, IB_MCR_COMPMASK_SCOPE);
		VALUE(member(r).state, IB_MCR_COMPMASK_JOIN_STATE);
		VALUE(r->proxy_join, IB_MCR_COMPMASK_PROXY);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_INFORM_INFO_RECORD, ib_inform_info_record_t)
		MEMBER(subscriber_gid, IB_IIR_COMPMASK_SUBSCRIBERGID);
		MEMBER(subscriber_enum, IB_IIR_COMPMASK_ENUM);
		MEMBER(inform_info.gid, IB_IIR_COMPMASK_GID);
		MEMBER(inform_info.lid_range_begin, IB_IIR_COMPMASK_LIDRANGEBEGIN);
		MEMBER(inform_info.lid_range_end, IB_IIR_COMPMASK_LIDRANGEEND);
		MEMBER(inform_info.is_generic, IB_IIR_COMPMASK_ISGENERIC);
		MEMBER(inform_info.subscribe, IB_IIR_COMPMASK_SUBSCRIBE);
		MEMBER(inform_info.trap_type, IB_IIR_COMPMASK_TYPE);
		MEMBER(inform_info.g_or_v.generic.trap_num, IB_IIR_COMPMASK_TRAPNUMB);
		MEMBER(inform_info.g_or_v.vend.dev_id, IB_IIR_COMPMASK_DEVICEID);
		VALUE(subscriber(r).qpn, IB_IIR_COMPMASK_QPN);
		VALUE(subscriber(r).time, IB_IIR_COMPMASK_RESPTIME);
		VALUE(ib_inform_info_get_prod_type(&r->inform_info), IB_IIR_COMPMASK_PRODTYPE);
		VALUE(ib_inform_info_get_vend_id(&r->inform_info), IB_IIR_COMPMASK_VENDID);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_CLASS_PORT_INFO, ib_class_port_info_t)
		MEMBER(cap_mask, 0);
		VALUE(ib_class_cap_mask2(r), 0);
		VALUE(ib_class_resp_time_val(r), 0);
		MEMBER(redir_gid, 0);
		MEMBER(redir_lid, 0);
		MEMBER(redir_pkey, 0);
		MEMBER(redir_qkey, 0);
		MEMBER(trap_gid, 0);
		MEMBER(trap_lid, 0);
		MEMBER(trap_pkey, 0);
		MEMBER(trap_qkey, 0);
	END

	RECORD(IB_MCLASS_SUBN_ADM, IB_MAD_ATTR_NOTICE, ib_mad_notice_attr_t)
		VALUE(ib_notice_is_generic(r), 0);
		VALUE(ib_notice_get_type(r), 0);
		VALUE(ib_notice_get_prod_type(r), 0);
		MEMBER(g_or_v.generic.trap_num, 0);
		MEMBER(issuer_lid, 0);
		MEMBER(issuer_gid, 0);
		MEMBER(data_details.ntc_64_67.gid, 0);
		MEMBER(data_details.ntc_128.sw_lid, 0);
		MEMBER(data_details.ntc_129_131.lid, 0);
		MEMBER(data_details.ntc_129_131.port_num, 0);
		MEMBER(data_details.ntc_144.lid, 0);
		MEMBER(data_details.ntc_144.new_cap_mask, 0);
		MEMBER(data_details.ntc_144.change_flgs, 0);
		MEMBER(data_details.ntc_144.cap_mask2, 0);
		MEMBER(data_details.ntc_145.lid, 0);
		MEMBER(data_details.ntc_145.new_sys_guid, 0);
		MEMBER(data_details.ntc_256.lid, 0);
		MEMBER(data_details.ntc_256.dr_slid, 0);
		MEMBER(data_details.ntc_256.method, 0);
		MEMBER(data_details.ntc_256.attr_id, 0);
		MEMBER(data_details.ntc_256.attr_mod, 0);
		MEMBER(data_details.ntc_256.mkey, 0);
		MEMBER(data_details.ntc_256.dr_rtn_path, 0);
		MEMBER(data_details.ntc_257_258.lid1, 0);
		MEMBER(data_details.ntc_257_258.lid2, 0);
		MEMBER(data_details.ntc_257_258.key, 0);
		MEMBER(data_details.ntc_257_258.gid1, 0);
		MEMBER(data_details.ntc_257_258.gid2, 0);
		MEMBER(data_details.ntc_259.data_valid, 0);
		MEMBER(data_details.ntc_259.lid1, 0);
		MEMBER(data_details.ntc_259.lid2, 0);
		MEMBER(data_details.ntc_259.pkey, 0);
		MEMBER(data_details.ntc_259.gid1, 0);
		MEMBER(data_details.ntc_259.gid2, 0);
		MEMBER(data_details.ntc_259.sw_lid, 0);
		MEMBER(data_details.ntc_259.port_no, 0);
	END

	RECORD(IB_MCLASS_CC, IB_MAD_ATTR_NOTICE, ib_mad_notice_attr_t)
		MEMBER(data_details.ntc_cckey_0.slid, 0);
		MEMBER(data_details.ntc_cckey_0.method, 0);
		MEMBER(data_details.ntc_cckey_0.attribute_id, 0);
		MEMBER(data_details.ntc_cckey_0.attribute_modifier, 0);
		MEMBER(data_details.ntc_cckey_0.cc_key, 0);
		MEMBER(data_details.ntc_cckey_0.source_gid, 0);
	END

	RECORD(IB_MCLASS_CC, IB_MAD_ATTR_CONG_LOG, ib_cong_log_t)
		MEMBER(log_details.log_sw.port_map, 0);
		MEMBER(log_details.log_sw.entry_list, 0);
		MEMBER(log_details.log_ca.time_stamp, 0);
		MEMBER(log_details.log_ca.log_event, 0);
		MEMBER(log_details.log_ca.log_event[0].time_stamp, 0);
	END

	RECORD(IB_MCLASS_CC, IB_MAD_ATTR_SW_PORT_CONG_SETTING, ib_sw_port_cong_setting_t)
		MEMBER(block, 0);
	END

	RECORD(IB_MCLASS_CC, IB_MAD_ATTR_CA_CONG_SETTING, ib_ca_cong_setting_t)
		MEMBER(entry_list, 0);
	END

	RECORD(IB_MCLASS_CC, IB_MAD_ATTR_CC_TBL, ib_cc_tbl_t)
		MEMBER(entry_list, 0);
	END

	RECORD(IB_MCLASS_PERF, IB_MAD_ATTR_PORT_CNTRS, ib_port_counters_t)
		MEMBER(qp1_dropped, 0);
		MEMBER(vl15_dropped, 0);
	END

	RECORD(IB_MCLASS_SUBN_LID, CL_HTON16(0x33), ib_port_info_ext_t)
		MEMBER(edr_fec_mode_enable, 0);
		MEMBER(hdr_fec_mode_sup, 0);
		MEMBER(hdr_fec_mode_enable, 0);
	END
	return 0;
}
