// SPDX-License-Identifier: GPL-2.0
/* The module in the port: its EEPROM as SFF-8636 or CMIS lays it out, and firmware's summary. */
#include "simfw.h"

#define PAGE_BYTES 256
#define MAX_READ 128
#define NAME_SIZE 16
#define I2C_ADDRESS 0x50
#define ID_QSFP28 0x11
#define ID_OSFP 0x19
#define CONNECTOR_MPO 0x0c
#define CONNECTOR_NONE 0x23
#define WAVELENGTH (850 * 20)
#define STATUS_ABSENT 3
#define STATUS_BUS_ERROR 9
#define SFF_LANES 4

/* Each turns a control's unit into a field's. */
typedef u16 (*unit_t)(u64 value);

static u16 degrees(u64 millidegrees)
{
	return (s64)millidegrees * 256 / 1000;
}

static u16 tenfold(u64 value)
{
	return value * 10;
}

static u16 halved(u64 value)
{
	return value / 2;
}

static u16 unchanged(u64 value)
{
	return value;
}

/* Whole dBm, rounded. A step of 1 dB is a factor of 1.259, and -40.5 dBm is 89125 pW. */
static u16 dbm(u64 microwatts)
{
	u64 bound = 89125;
	int level = -41;

	for (; level < 30 && bound <= microwatts * 1000000; level++)
		bound = bound * 1258925 / 1000000;
	return max(level, -40);
}

static void put_values(u8 *at, const u64 *values, unsigned int count, unit_t unit)
{
	for (unsigned int i = 0; i < count; i++)
		put_unaligned_be16(unit(values[i]), at + 2 * i);
}

static void put_alarms(u8 *at, const struct sim_limits *limits, unit_t unit)
{
	put_unaligned_be16(unit(limits->high_alarm), at);
	put_unaligned_be16(unit(limits->low_alarm), at + 2);
}

static void put_limits(u8 *at, const struct sim_limits *limits, unit_t unit)
{
	put_alarms(at, limits, unit);
	put_unaligned_be16(unit(limits->high_warning), at + 4);
	put_unaligned_be16(unit(limits->low_warning), at + 6);
}

static void put_name(u8 *at, const char *name)
{
	memcpy_and_pad(at, NAME_SIZE, name, strnlen(name, NAME_SIZE), ' ');
}

static void put_sff_8636(const struct sim_module *module, unsigned int page, u8 *bytes)
{
	bool copper = module->kind == SIM_COPPER;

	bytes[0] = ID_QSFP28;
	bytes[1] = 7; /* the revision */
	bytes[2] = copper ? BIT(2) : 0; /* it has no further pages */
	if (!copper) {
		put_values(bytes + 22, &module->temperature, 1, degrees);
		put_values(bytes + 26, &module->voltage, 1, tenfold);
		put_values(bytes + 34, module->rx_power, SFF_LANES, tenfold);
		put_values(bytes + 42, module->bias, SFF_LANES, halved);
		put_values(bytes + 50, module->tx_power, SFF_LANES, tenfold);
	}
	if (page == 0) {
		bytes[128] = ID_QSFP28;
		bytes[130] = copper ? CONNECTOR_NONE : CONNECTOR_MPO;
		bytes[131] = 0x80; /* byte 192 names the standard */
		bytes[146] = copper ? module->length : module->length / 2;
		bytes[147] = copper ? 0xa0 : 0; /* passive copper, or 850 nm VCSEL */
		put_name(bytes + 148, module->vendor);
		put_name(bytes + 168, module->part);
		memcpy(bytes + 184, "A1", 2);
		put_unaligned_be16(copper ? 0 : WAVELENGTH, bytes + 186);
		bytes[192] = copper ? 0x0b : 0x02; /* 100GBASE-CR4, or -SR4 */
		put_name(bytes + 196, module->serial);
		memcpy(bytes + 212, "240101  ", 8);
		bytes[220] = copper ? 0 : 0x3c; /* which monitors there are */
	} else if (page == 3) {
		put_limits(bytes + 128, &module->temperature_limits, degrees);
		put_limits(bytes + 144, &module->voltage_limits, tenfold);
		put_limits(bytes + 176, &module->rx_power_limits, tenfold);
		put_limits(bytes + 184, &module->bias_limits, halved);
		put_limits(bytes + 192, &module->tx_power_limits, tenfold);
	}
}

/* Six bits, and above them a code for whole metres. */
static u8 cmis_length(const struct sim_module *module)
{
	return 1 << 6 | min_t(u64, module->length, 0x3f);
}

static void put_cmis(const struct sim_module *module, unsigned int page, u8 *bytes)
{
	bytes[0] = ID_OSFP;
	bytes[1] = 0x50; /* the revision */
	bytes[3] = 3 << 1; /* ready */
	put_values(bytes + 14, &module->temperature, 1, degrees);
	put_values(bytes + 16, &module->voltage, 1, tenfold);
	bytes[85] = 1; /* multimode fibre */
	/* One application, on four lanes of either half of the module. */
	memcpy(bytes + 86, "\x4f\x11\x44\x11\xff", 5);

	if (page == 0) {
		bytes[128] = ID_OSFP;
		put_name(bytes + 129, module->vendor);
		put_name(bytes + 148, module->part);
		memcpy(bytes + 164, "A1", 2);
		put_name(bytes + 166, module->serial);
		memcpy(bytes + 182, "240101  ", 8);
		bytes[202] = cmis_length(module);
		bytes[203] = CONNECTOR_MPO;
	} else if (page == 1) {
		put_unaligned_be16(WAVELENGTH, bytes + 138);
		bytes[151] = BIT(4); /* received power is an average */
		bytes[159] = 0x03; /* it monitors temperature and supply */
		bytes[160] = 0x07; /* and bias and both powers */
		bytes[176] = 0x11; /* the media lanes at which the application may begin */
	} else if (page == 2) {
		put_limits(bytes + 128, &module->temperature_limits, degrees);
		put_limits(bytes + 136, &module->voltage_limits, tenfold);
		put_limits(bytes + 176, &module->tx_power_limits, tenfold);
		put_limits(bytes + 184, &module->bias_limits, halved);
		put_limits(bytes + 192, &module->rx_power_limits, tenfold);
	} else if (page == 0x11) {
		memset(bytes + 128, 0x44, 4); /* every lane's data path is activated */
		put_values(bytes + 154, module->tx_power, SIM_LANES, tenfold);
		put_values(bytes + 170, module->bias, SIM_LANES, halved);
		put_values(bytes + 186, module->rx_power, SIM_LANES, tenfold);
	}
}

/* MCIA. The data follow four words. */
void sim_read_eeprom(struct sim_function *fn, void *reg)
{
	unsigned int offset = MLX5_GET(mcia_reg, reg, device_address);
	unsigned int size = MLX5_GET(mcia_reg, reg, size);
	u8 bytes[PAGE_BYTES] = {};

	if (fn->module.kind == SIM_NO_MODULE) {
		MLX5_SET(mcia_reg, reg, status, STATUS_ABSENT);
		return;
	}
	if (MLX5_GET(mcia_reg, reg, i2c_device_address) != I2C_ADDRESS || size > MAX_READ ||
	    offset + size > PAGE_BYTES) {
		MLX5_SET(mcia_reg, reg, status, STATUS_BUS_ERROR);
		return;
	}
	if (fn->module.kind == SIM_CMIS)
		put_cmis(&fn->module, MLX5_GET(mcia_reg, reg, page_number), bytes);
	else
		put_sff_8636(&fn->module, MLX5_GET(mcia_reg, reg, page_number), bytes);
	memcpy(reg + 16, bytes + offset, size);
}

/* PDDR's page 3. */
void sim_put_module_page(const struct sim_function *fn, bool microwatts, u8 *page)
{
	static const u8 types[] = {
		[SIM_NO_MODULE] = 4, [SIM_SFF_8636] = 2, [SIM_CMIS] = 2, [SIM_COPPER] = 3
	};
	const struct sim_module *module = &fn->module;
	bool cmis = module->kind == SIM_CMIS;
	unsigned int lanes = cmis ? SIM_LANES : SFF_LANES;
	unit_t power = microwatts ? unchanged : dbm;

	page[4] = types[module->kind] << 4;
	if (module->kind == SIM_NO_MODULE)
		return;
	page[5] = cmis ? cmis_length(module) : module->length;
	page[6] = cmis ? 8 : 0; /* OSFP, or QSFP28 */
	put_name(page + 0x14, module->vendor);
	put_name(page + 0x24, module->part);
	memcpy(page + 0x34, "A1  ", 4);
	put_name(page + 0x3c, module->serial);
	if (module->kind == SIM_COPPER)
		return;
	put_values(page + 0x4c, &module->temperature, 1, degrees);
	put_values(page + 0x4e, &module->voltage, 1, tenfold);
	put_values(page + 0x50, module->rx_power, lanes, power);
	put_values(page + 0x60, module->tx_power, lanes, power);
	put_values(page + 0x70, module->bias, lanes, halved);
	put_alarms(page + 0x80, &module->temperature_limits, degrees);
	put_alarms(page + 0x84, &module->voltage_limits, tenfold);
	put_alarms(page + 0x88, &module->rx_power_limits, power);
	put_alarms(page + 0x8c, &module->tx_power_limits, power);
	put_alarms(page + 0x90, &module->bias_limits, halved);
	page[0x9e] = 0x1f; /* it has all five monitors */
}
