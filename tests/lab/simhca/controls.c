// SPDX-License-Identifier: GPL-2.0
/* The files under /sys/kernel/debug/simhca through which tests drive the devices. */
#include <linux/debugfs.h>
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "simhca.h"

#define CONTROL(type, dir, owner, name) debugfs_create_##type(#name, 0600, dir, &(owner)->name)

static struct dentry *root;

static int get_value(void *data, u64 *result)
{
	struct sim_value *value = data;

	guard(spinlock)(&value->port->lock);
	sim_generate_traffic(value->port);
	*result = value->value;
	return 0;
}

static int set_value(void *data, u64 wanted)
{
	struct sim_value *value = data;

	guard(spinlock)(&value->port->lock);
	sim_generate_traffic(value->port);
	value->value = wanted;
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(value_fops, get_value, set_value, "%llu\n");

static int get_state(void *data, u64 *state)
{
	*state = ((struct sim_port *)data)->state;
	return 0;
}

static int set_state(void *data, u64 state)
{
	if (state < IB_PORT_DOWN || state > IB_PORT_ACTIVE)
		return -EINVAL;
	sim_set_state(data, state);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(state_fops, get_state, set_state, "%llu\n");

static int clear_errors(void *data, u64 bits)
{
	struct sim_port *port = data;

	if (bits != 16 && bits != 64)
		return -EINVAL;
	guard(spinlock)(&port->lock);
	for (int i = SIM_TRAFFIC_COUNTERS; i < SIM_PMA_COUNTERS; i++)
		if (sim_pma_fields[i].extended)
			port->cleared[bits == 64][i] = port->pma[i].value;
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(clear_fops, NULL, clear_errors, "%llu\n");

/* A view of speeds_supported: writing a speed supports it and all slower ones. */
static int get_max_speed(void *data, u64 *speed)
{
	u32 supported = ((struct sim_end *)data)->speeds_supported;

	*speed = supported ? rounddown_pow_of_two(supported) : 0;
	return 0;
}

static int set_max_speed(void *data, u64 speed)
{
	if (!is_power_of_2(speed) || speed > IB_SPEED_XDR)
		return -EINVAL;
	((struct sim_end *)data)->speeds_supported = speed * 2 - 1;
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(max_speed_fops, get_max_speed, set_max_speed, "%llu\n");

/* Text may be any bytes and fill its field with no terminator, as a node description may. */
static ssize_t read_text(struct file *file, char __user *to, size_t count, loff_t *position)
{
	const char *text = file->private_data;

	return simple_read_from_buffer(to, count, position, text, strnlen(text, SIM_TEXT_SIZE));
}

static ssize_t write_text(struct file *file, const char __user *from, size_t count,
			  loff_t *position)
{
	char text[SIM_TEXT_SIZE + 1] = {};
	size_t length = count;

	if (count > sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, from, count))
		return -EFAULT;
	if (length && text[length - 1] == '\n')
		text[--length] = 0;
	if (length > SIM_TEXT_SIZE)
		return -EINVAL;
	memcpy(file->private_data, text, SIM_TEXT_SIZE);
	return count;
}

static const struct file_operations text_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.read = read_text,
	.write = write_text,
};

static int plug(void *data, u64 index)
{
	return sim_plug(min_t(u64, index, UINT_MAX));
}
DEFINE_DEBUGFS_ATTRIBUTE(plug_fops, NULL, plug, "%llu\n");

static int unplug(void *data, u64 index)
{
	return sim_unplug(min_t(u64, index, UINT_MAX));
}
DEFINE_DEBUGFS_ATTRIBUTE(unplug_fops, NULL, unplug, "%llu\n");

static void add_tally(struct dentry *dir, struct sim_tally *tally)
{
	CONTROL(atomic_t, dir, tally, commands);
	CONTROL(atomic_t, dir, tally, wire_mads);
	CONTROL(atomic_t, dir, tally, set_mads);
	CONTROL(atomic_t, dir, tally, traps);
}

static const char *prefixed(char *name, const char *prefix, const char *rest)
{
	snprintf(name, SIM_TEXT_SIZE, "%s%s", prefix, rest);
	return name;
}

static void add_end(struct dentry *dir, const char *prefix, struct sim_end *end)
{
	char name[SIM_TEXT_SIZE];

#define END_CONTROL(type, field) \
	debugfs_create_##type(prefixed(name, prefix, #field), 0600, dir, &end->field)
	END_CONTROL(u32, speeds_supported);
	END_CONTROL(u32, speeds_enabled);
	END_CONTROL(u32, widths_supported);
	END_CONTROL(u32, widths_enabled);
	END_CONTROL(u64, mkey);
	END_CONTROL(u32, mkey_level);
	debugfs_create_file_unsafe(prefixed(name, prefix, "max_speed"), 0600, dir, end,
				   &max_speed_fops);
}

static void add_counters(struct dentry *dir, struct sim_port *port)
{
	char name[SIM_TEXT_SIZE];

	for (int i = 0; i < SIM_PMA_COUNTERS; i++)
		debugfs_create_file_unsafe(sim_pma_fields[i].name, 0600, dir, &port->pma[i],
					   &value_fops);
	for (int i = 0; i < SIM_TRAFFIC_COUNTERS; i++)
		debugfs_create_u64(prefixed(name, "other_", sim_pma_fields[i].name), 0600, dir,
				   &port->other[i]);
	for (int i = 0; i < SIM_HW_COUNTERS; i++)
		debugfs_create_u64(sim_hw_descs[i].name, 0600, dir, &port->hw[i]);
	debugfs_create_file_unsafe("xmit_rate", 0600, dir, &port->rate[SIM_XMIT], &value_fops);
	debugfs_create_file_unsafe("rcv_rate", 0600, dir, &port->rate[SIM_RCV], &value_fops);
}

static void add_port(struct dentry *dir, struct sim_port *port)
{
	add_counters(dir, port);
	add_end(dir, "", &port->local);
	add_end(dir, "peer_", &port->peer);
	debugfs_create_file("peer_description", 0600, dir, port->peer_description, &text_fops);
	debugfs_create_file_unsafe("state", 0600, dir, port, &state_fops);
	debugfs_create_file_unsafe("clear_errors", 0200, dir, port, &clear_fops);
	CONTROL(u32, dir, port, lid);
	CONTROL(u32, dir, port, speed);
	CONTROL(u32, dir, port, kernel_speed);
	CONTROL(u32, dir, port, width);
	CONTROL(u32, dir, port, extended_errors);
	CONTROL(u32, dir, port, details);
	CONTROL(u32, dir, port, fec_counters);
	CONTROL(u32, dir, port, fec_mode);
	CONTROL(u32, dir, port, kernel_responder);
	CONTROL(u32, dir, port, no_smi);
}

void sim_add_controls(struct sim_hca *hca, const char *name)
{
	struct dentry *dir = debugfs_create_dir(name, root);
	struct dentry *ports = debugfs_create_dir("ports", dir);

	hca->controls = dir;
	add_tally(dir, &hca->tally);
	CONTROL(u32, dir, hca, stall);
	CONTROL(u32, dir, hca, fail);
	CONTROL(u32, dir, hca, drop_mads);
	CONTROL(u32, dir, hca, fw_pages);
	CONTROL(u32, dir, hca, reg_pages);
	debugfs_create_file("firmware", 0600, dir, hca->firmware, &text_fops);
	if (hca->hwmon) {
		CONTROL(u32, dir, hca, temperature);
		CONTROL(u32, dir, hca, temperature_crit);
	}
	if (hca->device_counters) {
		struct dentry *counters = debugfs_create_dir("hw_counters", dir);

		for (int i = 0; i < SIM_QUEUE_COUNTERS; i++)
			debugfs_create_u64(sim_hw_descs[i].name, 0600, counters, &hca->hw[i]);
	}

	/* Most devices have one port, so the first one's controls are also the device's. */
	add_port(dir, &hca->ports[0]);
	for (u32 i = 0; i < hca->ib.phys_port_cnt; i++) {
		struct dentry *port;
		char number[12];

		snprintf(number, sizeof(number), "%u", i + 1);
		port = debugfs_create_dir(number, ports);
		add_port(port, &hca->ports[i]);
		add_tally(port, &hca->ports[i].tally);
	}
}

void sim_controls_init(void)
{
	root = debugfs_create_dir("simhca", NULL);
	debugfs_create_file_unsafe("plug", 0200, root, NULL, &plug_fops);
	debugfs_create_file_unsafe("unplug", 0200, root, NULL, &unplug_fops);
}

void sim_controls_exit(void)
{
	debugfs_remove(root);
}
