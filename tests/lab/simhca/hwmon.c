// SPDX-License-Identifier: GPL-2.0
/* A temperature sensor that, like mlx5's, asks the firmware for every number. */
#include <linux/hwmon.h>

#include "simhca.h"

static umode_t sensor_mode(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return 0444;
}

static int sensor_read(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		       long *value)
{
	struct sim_hca *hca = dev_get_drvdata(dev);
	int err = sim_firmware(hca, 1);

	hca->temperature_highest = max(hca->temperature_highest, hca->temperature);
	if (attr == hwmon_temp_input)
		*value = hca->temperature;
	else if (attr == hwmon_temp_highest)
		*value = hca->temperature_highest;
	else
		*value = hca->temperature_crit;
	return err;
}

static int sensor_label(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
			const char **label)
{
	*label = "asic";
	return 0;
}

static const struct hwmon_ops sensor_ops = {
	.is_visible = sensor_mode,
	.read = sensor_read,
	.read_string = sensor_label,
};

static const struct hwmon_channel_info *const sensor_channels[] = {
	HWMON_CHANNEL_INFO(temp, HWMON_T_INPUT | HWMON_T_HIGHEST | HWMON_T_CRIT | HWMON_T_LABEL),
	NULL
};

static const struct hwmon_chip_info sensor_chip = { .ops = &sensor_ops, .info = sensor_channels };

int sim_add_hwmon(struct sim_hca *hca, struct device *parent)
{
	struct device *hwmon;

	hca->temperature = 45000;
	hca->temperature_crit = 105000;
	hwmon = hwmon_device_register_with_info(parent, "mlx5", hca, &sensor_chip, NULL);
	if (IS_ERR(hwmon))
		return PTR_ERR(hwmon);
	hca->hwmon = hwmon;
	return 0;
}
