// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * ibpair: two InfiniBand adapters, cabled back to back, that carry only MADs.
 * For tests in a virtual machine: soft-RoCE has no QP0 and no LIDs.
 *
 *   ibp0  LID 1  node GUID 0x0002c90300001000  port GUID ...1001
 *   ibp1  LID 2  node GUID 0x0002c90300002000  port GUID ...2001
 *
 * Both ports are active from the start, and expect their SM at LID 2. The
 * cable loses nothing: a send waits until the far end has posted a receive.
 *
 * Under /sys/module/ibpair/parameters:
 *   paused   while 1, sends stay queued, so that the MAD layer's queue overflows
 *   resolve  writing makes the kernel's SA client on ibp0 ask for a path to
 *            ibp1; the write fails if the query does
 *   greet    writing an SL makes a kernel client on ibp0 send ibp1 one MAD on
 *            it, with a global header: class 9, method Send, bytes 24 to 255
 *            each holding its own offset
 */
#include <linux/module.h>
#include <linux/version.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#define SM_LID 2
#define SUBNET_PREFIX 0xfe80000000000000ULL

/* The management key is not the first, so a sender has to look for it. */
static const u16 pkeys[] = { 0x8001, 0xffff };

struct adapter {
	struct ib_device ib;
	u16 lid;
	u32 capabilities;
	u64 sent, received;
	struct queue_pair *qp[2];
};

struct completion_queue {
	struct ib_cq ib;
	struct list_head done;
	bool armed;
};

struct queue_pair {
	struct ib_qp ib;
	struct list_head sends, receives;
};

struct address {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct protection_domain {
	struct ib_pd ib;
};

/* What a receive buffer holds. */
struct packet {
	struct ib_grh grh;
	struct ib_mad mad;
};

/* A posted send or receive. It moves from its queue pair to a completion queue. */
struct work {
	struct list_head list;
	struct ib_wc wc;
	struct packet *buffer;	/* of a receive */
	struct packet packet;	/* of a send, as are the rest */
	struct rdma_ah_attr to;
	u16 pkey_index;
};

static struct adapter *adapters[2];
static bool paused;
static DEFINE_SPINLOCK(lock);	/* guards every queue */

#define to_adapter(p) container_of(p, struct adapter, ib)
#define to_cq(p) container_of(p, struct completion_queue, ib)
#define to_qp(p) container_of(p, struct queue_pair, ib)
#define to_address(p) container_of(p, struct address, ib)

static u64 node_guid(u16 lid) { return 0x0002c90300000000ULL + lid * 0x1000; }
static u64 port_guid(u16 lid) { return node_guid(lid) + 1; }

static void port_gid(u16 lid, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(SUBNET_PREFIX);
	gid->global.interface_id = cpu_to_be64(port_guid(lid));
}

/* The cable. */

static void finish(struct work *work, struct ib_cq *ibcq)
{
	struct completion_queue *cq = to_cq(ibcq);

	list_move_tail(&work->list, &cq->done);
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

static struct queue_pair *destination(struct queue_pair *from, u16 dlid)
{
	int i;

	for (i = 0; i < 2; i++) {
		struct adapter *a = adapters[i];

		if (a && (dlid == a->lid || (dlid == 0xffff && &a->ib != from->ib.device)))
			return a->qp[from->ib.qp_num];
	}
	return NULL;
}

static void deliver(struct work *send, struct queue_pair *from, struct queue_pair *to)
{
	struct work *recv = list_first_entry(&to->receives, struct work, list);
	bool permissive = send->to.ib.dlid == 0xffff;

	*recv->buffer = send->packet;
	recv->wc.byte_len = sizeof(struct packet);
	recv->wc.src_qp = from->ib.qp_num;
	recv->wc.slid = permissive ? 0xffff : to_adapter(from->ib.device)->lid;
	recv->wc.sl = send->to.sl;
	recv->wc.pkey_index = send->pkey_index;
	recv->wc.wc_flags = send->to.ah_flags & IB_AH_GRH ? IB_WC_GRH : 0;
	recv->wc.port_num = 1;
	to_adapter(to->ib.device)->received++;
	finish(recv, to->ib.recv_cq);
}

static void flush_sends(struct queue_pair *from)
{
	while (from && !list_empty(&from->sends)) {
		struct work *send = list_first_entry(&from->sends, struct work, list);
		struct queue_pair *to = destination(from, send->to.ib.dlid);

		if (to && list_empty(&to->receives))
			return;
		if (to)
			deliver(send, from, to);
		to_adapter(from->ib.device)->sent++;
		finish(send, from->ib.send_cq);
	}
}

/* Queues work, if there is any, and moves whatever can move. */
static void run_cable(struct work *work, struct list_head *queue)
{
	unsigned long flags;
	int i;

	spin_lock_irqsave(&lock, flags);
	if (work)
		list_add_tail(&work->list, queue);
	for (i = 0; i < 4 && !paused; i++)
		if (adapters[i / 2])
			flush_sends(adapters[i / 2]->qp[i % 2]);
	spin_unlock_irqrestore(&lock, flags);
}

static struct work *new_work(struct ib_qp *qp, struct ib_cqe *cqe, enum ib_wc_opcode opcode)
{
	struct work *work = kzalloc(sizeof(*work), GFP_ATOMIC);

	if (work)
		work->wc = (struct ib_wc){ .wr_cqe = cqe, .qp = qp, .opcode = opcode };
	return work;
}

/* The MAD layer posts one request at a time, and its DMA addresses are kernel pointers. */
static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct work *work = new_work(qp, wr->wr_cqe, IB_WC_SEND);
	void *mad;
	int i;

	if (!work)
		return -ENOMEM;
	mad = &work->packet.mad;
	for (i = 0; i < wr->num_sge; mad += wr->sg_list[i++].length)
		memcpy(mad, (void *)wr->sg_list[i].addr, wr->sg_list[i].length);
	work->to = to_address(ud_wr(wr)->ah)->attr;
	work->pkey_index = ud_wr(wr)->pkey_index;
	if (work->to.ah_flags & IB_AH_GRH) {
		work->packet.grh.version_tclass_flow = cpu_to_be32(6 << 28);
		work->packet.grh.next_hdr = 0x1b;
		work->packet.grh.dgid = work->to.grh.dgid;
		port_gid(to_adapter(qp->device)->lid, &work->packet.grh.sgid);
	}
	run_cable(work, &to_qp(qp)->sends);
	return 0;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct work *work = new_work(qp, wr->wr_cqe, IB_WC_RECV);

	if (!work)
		return -ENOMEM;
	work->buffer = (void *)wr->sg_list[0].addr;
	run_cable(work, &to_qp(qp)->receives);
	return 0;
}

/* Queues and address handles. */

static void free_works(struct list_head *list)
{
	struct work *work, *next;

	list_for_each_entry_safe(work, next, list, list)
		kfree(work);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct uverbs_attr_bundle *user)
#else
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct ib_udata *user)
#endif
{
	INIT_LIST_HEAD(&to_cq(cq)->done);
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *user)
{
	free_works(&to_cq(cq)->done);
	return 0;
}

static int poll_cq(struct ib_cq *cq, int limit, struct ib_wc *wc)
{
	unsigned long flags;
	int n;

	spin_lock_irqsave(&lock, flags);
	for (n = 0; n < limit && !list_empty(&to_cq(cq)->done); n++) {
		struct work *work = list_first_entry(&to_cq(cq)->done, struct work, list);

		wc[n] = work->wc;
		list_del(&work->list);
		kfree(work);
	}
	spin_unlock_irqrestore(&lock, flags);
	return n;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags notify)
{
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&lock, flags);
	to_cq(cq)->armed = true;
	missed = !list_empty(&to_cq(cq)->done);
	spin_unlock_irqrestore(&lock, flags);
	return missed && (notify & IB_CQ_REPORT_MISSED_EVENTS);
}

static void plug(struct ib_qp *qp, struct queue_pair *value)
{
	spin_lock_irq(&lock);
	to_adapter(qp->device)->qp[qp->qp_num] = value;
	spin_unlock_irq(&lock);
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *user)
{
	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = attr->qp_type == IB_QPT_GSI;
	INIT_LIST_HEAD(&to_qp(qp)->sends);
	INIT_LIST_HEAD(&to_qp(qp)->receives);
	plug(qp, to_qp(qp));
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *user)
{
	plug(qp, NULL);
	free_works(&to_qp(qp)->sends);
	free_works(&to_qp(qp)->receives);
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *user)
{
	to_address(ah)->attr = *init->ah_attr;
	to_address(ah)->attr.grh.sgid_attr = NULL;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_address(ah)->attr;
	return 0;
}

/* The core insists on these, though MADs need nothing of them. */
static int destroy_ah(struct ib_ah *ah, u32 flags) { return 0; }
static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *user) { return 0; }
static int accept_pd(struct ib_pd *pd, struct ib_udata *user) { return 0; }
static int dereg_mr(struct ib_mr *mr, struct ib_udata *user) { return 0; }
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access) { return ERR_PTR(-EOPNOTSUPP); }

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *user)
{
	return ERR_PTR(-EOPNOTSUPP);
}

/* What the kernel, and so sysfs, knows of the port. */

static int query_device(struct ib_device *dev, struct ib_device_attr *attr, struct ib_udata *user)
{
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->sys_image_guid = dev->node_guid;
	attr->max_pkeys = ARRAY_SIZE(pkeys);
	return 0;
}

static int query_port(struct ib_device *dev, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	attr->lid = to_adapter(dev)->lid;
	attr->sm_lid = SM_LID;
	attr->port_cap_flags = to_adapter(dev)->capabilities;
	attr->max_mtu = attr->active_mtu = IB_MTU_2048;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_QDR;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = ARRAY_SIZE(pkeys);
	return 0;
}

static int modify_port(struct ib_device *dev, u32 port, int mask, struct ib_port_modify *change)
{
	to_adapter(dev)->capabilities |= change->set_port_cap_mask;
	to_adapter(dev)->capabilities &= ~change->clr_port_cap_mask;
	return 0;
}

static int get_port_immutable(struct ib_device *dev, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	fixed->gid_tbl_len = 1;
	fixed->pkey_tbl_len = ARRAY_SIZE(pkeys);
	return 0;
}

static int query_gid(struct ib_device *dev, u32 port, int index, union ib_gid *gid)
{
	port_gid(to_adapter(dev)->lid, gid);
	return 0;
}

static int query_pkey(struct ib_device *dev, u32 port, u16 index, u16 *pkey)
{
	if (index >= ARRAY_SIZE(pkeys))
		return -EINVAL;
	*pkey = pkeys[index];
	return 0;
}

/* The management agents. A Set changes nothing, and is answered like a Get. */

static void fill_node_info(struct adapter *a, struct ib_node_info *info)
{
	info->base_version = info->class_version = 1;
	info->node_type = RDMA_NODE_IB_CA;
	info->num_ports = info->local_port_num = 1;
	info->sys_guid = info->node_guid = a->ib.node_guid;
	info->port_guid = cpu_to_be64(port_guid(a->lid));
	info->partition_cap = cpu_to_be16(ARRAY_SIZE(pkeys));
}

static void fill_port_info(struct adapter *a, struct ib_port_info *info)
{
	info->gid_prefix = cpu_to_be64(SUBNET_PREFIX);
	info->lid = cpu_to_be16(a->lid);
	info->sm_lid = cpu_to_be16(SM_LID);
	info->cap_mask = cpu_to_be32(a->capabilities);
	info->local_port_num = 1;
	info->link_width_enabled = info->link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_active = IB_WIDTH_4X;
	info->linkspeed_portstate = 7 << 4 | IB_PORT_ACTIVE;
	info->portphysstate_linkdown = IB_PORT_PHYS_STATE_LINK_UP << 4 | IB_PORT_PHYS_STATE_POLLING;
	info->linkspeedactive_enabled = IB_SPEED_QDR << 4 | 7;
	info->neighbormtu_mastersmsl = IB_MTU_2048 << 4;
	info->inittypereply_mtucap = IB_MTU_2048;
	info->vlcap_inittype = info->operationalvl_pei_peo_fpi_fpo = 1 << 4;
	info->guid_cap = 1;
}

static bool answer_smp(struct adapter *a, struct ib_smp *smp)
{
	int i;

	memset(smp->data, 0, sizeof(smp->data));
	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(smp->data, a->ib.node_desc, sizeof(smp->data));
		return true;
	case IB_SMP_ATTR_NODE_INFO:
		fill_node_info(a, (void *)smp->data);
		return true;
	case IB_SMP_ATTR_PORT_INFO:
		fill_port_info(a, (void *)smp->data);
		return true;
	case IB_SMP_ATTR_GUID_INFO:
		*(__be64 *)smp->data = cpu_to_be64(port_guid(a->lid));
		return true;
	case IB_SMP_ATTR_PKEY_TABLE:
		for (i = 0; i < ARRAY_SIZE(pkeys); i++)
			((__be16 *)smp->data)[i] = cpu_to_be16(pkeys[i]);
		return true;
	}
	return false;
}

static bool answer_pma(struct adapter *a, struct ib_pma_mad *pma)
{
	struct ib_class_port_info *class = (void *)pma->data;
	struct ib_pma_portcounters *counters = (void *)pma->data;
	struct ib_pma_portcounters_ext *wide = (void *)pma->data;

	memset(pma->data, 0, sizeof(pma->data));
	switch (pma->mad_hdr.attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		class->base_version = class->class_version = 1;
		class->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
		return true;
	case IB_PMA_PORT_COUNTERS:
		counters->port_select = 1;
		counters->symbol_error_counter = cpu_to_be16(a->lid * 100);	/* something to recognise */
		counters->port_xmit_packets = cpu_to_be32(a->sent);
		counters->port_rcv_packets = cpu_to_be32(a->received);
		return true;
	case IB_PMA_PORT_COUNTERS_EXT:
		wide->port_select = 1;
		wide->port_xmit_packets = cpu_to_be64(a->sent);
		wide->port_rcv_packets = cpu_to_be64(a->received);
		return true;
	}
	return false;
}

static int process_mad(struct ib_device *dev, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	const struct ib_mad_hdr *request = &in->mad_hdr;
	bool directed = request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	bool smp = directed || request->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED;
	bool ours = smp ? request->attr_id != IB_SMP_ATTR_SM_INFO : request->mgmt_class == IB_MGMT_CLASS_PERF_MGMT;
	bool known;

	if (!ours || (request->method != IB_MGMT_METHOD_GET && request->method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;	/* left to the registered agents */

	*out = *in;
	known = smp ? answer_smp(to_adapter(dev), (void *)out) : answer_pma(to_adapter(dev), (void *)out);
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = known ? 0 : cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	if (directed)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* Parameters. */

static int set_paused(const char *text, const struct kernel_param *param)
{
	int err = param_set_bool(text, param);

	run_cable(NULL, NULL);
	return err;
}
module_param_call(paused, set_paused, param_get_bool, &paused, 0644);

static struct ib_sa_client sa_client;
static DECLARE_COMPLETION(resolved);
static int resolve_status;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
static void path_found(int status, struct sa_path_rec *paths, unsigned int count, void *context)
#else
static void path_found(int status, struct sa_path_rec *paths, int count, void *context)
#endif
{
	resolve_status = status;
	complete(&resolved);
}

static int resolve(const char *text, const struct kernel_param *param)
{
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB, .numb_path = 1, .reversible = 1 };
	struct ib_sa_query *query;
	int id;

	if (!adapters[0])
		return -ENODEV;
	port_gid(1, &path.sgid);
	port_gid(2, &path.dgid);
	id = ib_sa_path_rec_get(&sa_client, &adapters[0]->ib, 1, &path,
				IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_DGID |
				IB_SA_PATH_REC_NUMB_PATH | IB_SA_PATH_REC_REVERSIBLE,
				20000, GFP_KERNEL, path_found, NULL, &query);
	if (id < 0)
		return id;
	wait_for_completion(&resolved);
	return resolve_status;
}
module_param_call(resolve, resolve, NULL, NULL, 0200);

static DECLARE_COMPLETION(greeted);

static void greeting_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	complete(&greeted);
}

static int send_greeting(struct ib_mad_agent *agent, struct ib_ah *ah)
{
	struct ib_mad_send_buf *send = ib_create_send_mad(agent, 1, 1, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
							  GFP_KERNEL, IB_MGMT_BASE_VERSION);
	int i, err;

	if (IS_ERR(send))
		return PTR_ERR(send);
	*(struct ib_mad_hdr *)send->mad = (struct ib_mad_hdr){
		.base_version = 1, .mgmt_class = 9, .class_version = 1, .method = IB_MGMT_METHOD_SEND,
	};
	for (i = IB_MGMT_MAD_HDR; i < IB_MGMT_MAD_SIZE; i++)
		((u8 *)send->mad)[i] = i;
	send->ah = ah;
	err = ib_post_send_mad(send, NULL);
	if (!err)
		wait_for_completion(&greeted);
	ib_free_send_mad(send);
	return err;
}

static int greet(const char *text, const struct kernel_param *param)
{
	struct rdma_ah_attr to = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = 2, .ah_flags = IB_AH_GRH };
	struct ib_mad_agent *agent;
	struct ib_ah *ah;
	int err;

	if (!adapters[0] || kstrtou8(text, 0, &to.sl))
		return -EINVAL;
	port_gid(2, &to.grh.dgid);
	agent = ib_register_mad_agent(&adapters[0]->ib, 1, IB_QPT_GSI, NULL, 0, greeting_sent, NULL, NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	ah = rdma_create_ah(agent->qp->pd, &to, RDMA_CREATE_AH_SLEEPABLE);
	err = PTR_ERR_OR_ZERO(ah);
	if (!err) {
		err = send_greeting(agent, ah);
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	}
	ib_unregister_mad_agent(agent);
	return err;
}
module_param_call(greet, greet, NULL, NULL, 0200);

/* Loading and unloading. */

static const struct ib_device_ops ops = {
	.owner = THIS_MODULE,
	.alloc_pd = accept_pd,
	.create_ah = create_ah,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.create_user_ah = create_ah,
	.dealloc_pd = accept_pd,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_cq = destroy_cq,
	.destroy_qp = destroy_qp,
	.get_dma_mr = get_dma_mr,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.modify_qp = modify_qp,
	.poll_cq = poll_cq,
	.post_recv = post_recv,
	.post_send = post_send,
	.process_mad = process_mad,
	.query_ah = query_ah,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
	.reg_user_mr = reg_user_mr,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_ah, address, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, completion_queue, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, protection_domain, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, queue_pair, ib),
};

static int add_adapter(int index)
{
	struct adapter *a = ib_alloc_device(adapter, ib);
	int err;

	if (!a)
		return -ENOMEM;
	a->lid = index + 1;
	a->ib.node_type = RDMA_NODE_IB_CA;
	a->ib.node_guid = cpu_to_be64(node_guid(a->lid));
	a->ib.phys_port_cnt = 1;
	a->ib.num_comp_vectors = 1;
	snprintf(a->ib.node_desc, sizeof(a->ib.node_desc), "guest ibp%d", index);
	ib_set_device_ops(&a->ib, &ops);
	err = ib_register_device(&a->ib, "ibp%d", NULL);
	if (err)
		ib_dealloc_device(&a->ib);
	else
		adapters[index] = a;
	return err;
}

static void remove_adapters(void)
{
	int i;

	set_paused("0", &(struct kernel_param){ .arg = &paused });
	for (i = 0; i < 2 && adapters[i]; i++) {
		struct adapter *a = adapters[i];

		ib_unregister_device(&a->ib);
		spin_lock_irq(&lock);
		adapters[i] = NULL;
		spin_unlock_irq(&lock);
		ib_dealloc_device(&a->ib);
	}
	ib_sa_unregister_client(&sa_client);
}

static int __init add_adapters(void)
{
	int err;

	ib_sa_register_client(&sa_client);
	err = add_adapter(0) ?: add_adapter(1);
	if (err)
		remove_adapters();
	return err;
}

module_init(add_adapters);
module_exit(remove_adapters);
MODULE_DESCRIPTION("Two InfiniBand adapters cabled back to back, for tests");
MODULE_LICENSE("Dual MIT/GPL");
