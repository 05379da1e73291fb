// SPDX-License-Identifier: GPL-2.0
/* The firmware's agent for vendor class 0x0A, through which registers are read in band. */
#include "simfw.h"

#define GENERAL_INFO 0x17
#define CHIP_MEMORY 0x50
#define ACCESS_REGISTER 0x51

#define KEY_SIZE 8
#define CAPABILITIES 128
#define CAN_ACCESS_REGISTERS BIT(20)
#define BLOCK_HEADER 4
#define BLOCK_BYTES 220
#define REGISTER_NOT_SUPPORTED 0x14

static u16 access_register(struct sim_function *fn, u32 id, u8 *data)
{
	unsigned int block = get_unaligned_be16(data);
	u8 reg[SIM_REGISTER_SIZE] = {};

	if (!fn->vendor_registers)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (fn->vendor_status)
		return fn->vendor_status;
	if (block >= sizeof(reg) / BLOCK_BYTES)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (id == fn->refused_register)
		return REGISTER_NOT_SUPPORTED;
	memcpy(reg, data + BLOCK_HEADER, BLOCK_BYTES);
	sim_read_register(fn, id, reg);
	if (fn->vendor_fill)
		memset(reg, fn->vendor_fill, sizeof(reg));
	memcpy(data + BLOCK_HEADER, reg + block * BLOCK_BYTES, BLOCK_BYTES);
	return 0;
}

/* The words from which mstlink learns what it is talking to. */
static u32 read_chip(u32 modifier)
{
	switch ((modifier & 0xffff) | modifier >> 24 << 16) {
	case 0:
		return 0x01100000; /* version 1, with a mailbox at 0x100000 */
	case 0xf0014:
		return 0x218; /* ConnectX-7 */
	case 0x100000:
		return ~0;
	}
	return 0;
}

u16 sim_answer_vendor(struct sim_function *fn, struct ib_mad *mad)
{
	u32 modifier = be32_to_cpu(mad->mad_hdr.attr_mod);
	u8 *data = mad->data + KEY_SIZE;

	switch (be16_to_cpu(mad->mad_hdr.attr_id)) {
	case GENERAL_INFO:
		put_unaligned_be32(fn->vendor_registers ? CAN_ACCESS_REGISTERS : 0,
				   data + CAPABILITIES);
		return 0;
	case ACCESS_REGISTER:
		return access_register(fn, modifier, data);
	case CHIP_MEMORY:
		fn->chip_accesses++;
		put_unaligned_be32(read_chip(modifier), data);
		return 0;
	}
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}
