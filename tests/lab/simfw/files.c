// SPDX-License-Identifier: GPL-2.0
/* The files under /sys/kernel/debug/simfw, through which tests drive the cards. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "simfw.h"

#define NAME_SIZE 48

/* What one file stands for. */
struct sim_file {
	struct sim_function *fn;
	const struct sim_control *control;
	void *field;
};

static struct dentry *root;

static ssize_t read_control(struct file *opened, char __user *to, size_t count, loff_t *position)
{
	const struct sim_file *file = opened->private_data;
	char text[SIM_TEXT_SIZE];
	size_t length;

	mutex_lock(&file->fn->card->lock);
	sim_advance(file->fn);
	if (file->control->text)
		length = strnlen(memcpy(text, file->field, sizeof(text)), sizeof(text));
	else
		length = sprintf(text, "%llu\n", *(u64 *)file->field);
	mutex_unlock(&file->fn->card->lock);
	return simple_read_from_buffer(to, count, position, text, length);
}

/* Text may be any bytes and fill its field with no terminator, as a node description may. */
static int take_line(char line[static SIM_TEXT_SIZE + 1], const char __user *from, size_t count)
{
	memset(line, 0, SIM_TEXT_SIZE + 1);
	if (!count || count > SIM_TEXT_SIZE + 1)
		return -EINVAL;
	if (copy_from_user(line, from, count))
		return -EFAULT;
	if (line[count - 1] == '\n')
		line[count - 1] = 0;
	return line[SIM_TEXT_SIZE] ? -EINVAL : 0;
}

static int store(const struct sim_file *file, const char *line)
{
	const struct sim_control *control = file->control;
	u64 value;

	guard(mutex)(&file->fn->card->lock);
	sim_advance(file->fn);
	if (control->text)
		memcpy(file->field, line, SIM_TEXT_SIZE);
	else if (kstrtou64(line, 0, &value) && kstrtos64(line, 0, (s64 *)&value))
		return -EINVAL;
	else if (control->set)
		return control->set(file->fn, value);
	else
		*(u64 *)file->field = value;
	if (control->changed)
		control->changed(file->fn);
	return 0;
}

static ssize_t write_control(struct file *opened, const char __user *from, size_t count,
			     loff_t *position)
{
	char line[SIM_TEXT_SIZE + 1];

	return take_line(line, from, count) ?: store(opened->private_data, line) ?: count;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.read = read_control,
	.write = write_control,
};

static const struct file_operations action_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = write_control,
};

static int seen_show(struct seq_file *file, void *unused)
{
	struct sim_function *fn = file->private;
	unsigned long key;
	void *count;

	xa_for_each(&fn->seen, key, count)
		seq_printf(file, "%03lx %04lx %lu\n", key >> 16, key & 0xffff, xa_to_value(count));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(seen);

static int address_show(struct seq_file *file, void *unused)
{
	const struct sim_function *fn = file->private;

	seq_printf(file, "%04x:%02x:%02x.%u\n", fn->card->system.domain, fn->config.bus,
		   PCI_SLOT(fn->config.devfn), PCI_FUNC(fn->config.devfn));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(address);

static u64 *field_of(struct sim_function *fn, const struct sim_control *control)
{
	return (control->of_card ? (void *)fn->card : (void *)fn) + control->offset;
}

void sim_set_defaults(struct sim_function *fn)
{
	for (const struct sim_control *control = sim_controls; control->name; control++) {
		if (control->text)
			strscpy((char *)field_of(fn, control), control->text, SIM_TEXT_SIZE);
		else if (!control->is_action)
			memset64(field_of(fn, control), control->initial, control->count ?: 1);
	}
}

/* Fills in the next of a function's files, and returns the one after it. */
static __printf(5, 6) struct sim_file *add_file(struct sim_file *file, struct sim_function *fn,
						const struct sim_control *control, void *field,
						const char *format, ...)
{
	char name[NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	*file = (struct sim_file){ fn, control, field };
	debugfs_create_file(name, control->is_action ? 0200 : 0600, fn->folder, file,
			    control->is_action ? &action_fops : &control_fops);
	return file + 1;
}

int sim_add_files(struct sim_function *fn)
{
	static const struct sim_control counter;
	size_t count = SIM_MAX_COUNTERS + SIM_TRAFFIC_COUNTERS;
	const struct sim_control *control;
	struct sim_file *file;
	char name[NAME_SIZE];

	for (control = sim_controls; control->name; control++)
		count += control->count ?: 1;
	file = fn->files = kcalloc(count, sizeof(*file), GFP_KERNEL);
	if (!file)
		return -ENOMEM;
	if (fn->vf)
		snprintf(name, sizeof(name), "vf%u", fn->vf - 1);
	else
		snprintf(name, sizeof(name), "%u", fn->index);
	fn->folder = debugfs_create_dir(name, fn->vf ? fn->physical->folder : root);

	for (control = sim_controls; control->name; control++) {
		if (!control->count)
			file = add_file(file, fn, control, field_of(fn, control), "%s",
					control->name);
		for (unsigned int i = 0; i < control->count; i++)
			file = add_file(file, fn, control, field_of(fn, control) + i, "%s%u",
					control->name, i);
	}
	for (int i = 0; i < SIM_MAX_COUNTERS && sim_counters[i].name; i++)
		file = add_file(file, fn, &counter, &fn->counters[i], "%s", sim_counters[i].name);
	for (int i = 0; i < SIM_TRAFFIC_COUNTERS; i++)
		file = add_file(file, fn, &counter, &fn->other[i], "other_%s",
				sim_counters[i].name);
	debugfs_create_file("address", 0400, fn->folder, fn, &address_fops);
	debugfs_create_file("seen", 0400, fn->folder, fn, &seen_fops);
	return 0;
}

/* A virtual function's folder lies in its physical function's, which is removed first. */
void sim_remove_files(struct sim_function *fn)
{
	if (!fn->vf)
		debugfs_remove(fn->folder);
	kfree(fn->files);
}

/* "INDEX [PORTS [VIRTUAL_FUNCTIONS]]" */
static int add_card(const char *line)
{
	unsigned int index, ports = 1, vfs = 0;

	if (sscanf(line, "%u %u %u", &index, &ports, &vfs) < 1)
		return -EINVAL;
	return sim_add_card(index, ports, vfs);
}

static ssize_t write_card(struct file *opened, const char __user *from, size_t count,
			  loff_t *position)
{
	int (*action)(unsigned int index) = opened->private_data;
	char line[SIM_TEXT_SIZE + 1];
	unsigned int index;
	int err = take_line(line, from, count);

	if (err)
		return err;
	if (!action)
		return add_card(line) ?: count;
	return kstrtouint(line, 0, &index) ?: action(index) ?: count;
}

static const struct file_operations card_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = write_card,
};

void sim_files_init(void)
{
	root = debugfs_create_dir("simfw", NULL);
	debugfs_create_file("add", 0200, root, NULL, &card_fops);
	debugfs_create_file("plug", 0200, root, sim_plug_card, &card_fops);
	debugfs_create_file("unplug", 0200, root, sim_unplug_card, &card_fops);
	debugfs_create_file("remove", 0200, root, sim_remove_card, &card_fops);
}

void sim_files_exit(void)
{
	debugfs_remove(root);
}
