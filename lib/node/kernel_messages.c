#include "lib/node/kernel_messages.h"

#include <errno.h>
#include <fnmatch.h>

#include "lib/sysfs/pci.h"

/* The kernel gives whatever a program writes to the log a facility above its own, and so a greater number. */
#define LAST_KERNEL_PRIORITY 7

const char *const kernel_message_kind_names[KERNEL_MESSAGE_KINDS] = {
    [KERNEL_FIRMWARE_CRASH] = "firmware_crash",
    [KERNEL_RECOVERY_FAILED] = "recovery_failed",
    [KERNEL_SYNDROME] = "syndrome",
    [KERNEL_HEARTBEAT_LOST] = "heartbeat_lost",
    [KERNEL_COMMAND_TIMEOUT] = "command_timeout",
    [KERNEL_START_FAILED] = "start_failed",
    [KERNEL_SLOT_POWER_LOW] = "slot_power_low",
    [KERNEL_SLOT_POWER_ENOUGH] = "slot_power_enough",
    [KERNEL_OVERHEATING] = "overheating",
    [KERNEL_MODULE_ERROR] = "module_error",
    [KERNEL_MODULE_UNPLUGGED] = "module_unplugged",
    [KERNEL_MODULE_PLUGGED] = "module_plugged",
    [KERNEL_PCIE_ERROR] = "pcie_error",
    [KERNEL_TRANSMIT_TIMEOUT] = "transmit_timeout",
};

/* In Linux 6.12's words. The driver is the one that is bound to the PCI function. */
static const struct known_line {
    const char *driver; /* NULL for any */
    enum kernel_message_kind kind;
    const char *pattern;
    const char *cut_at; /* where the line goes on to what should not be passed on */
} known_lines[] = {
    /* mlx5/core/health.c */
    {"mlx5_core", KERNEL_FIRMWARE_CRASH, "Fatal error * detected"},
    {"mlx5_core", KERNEL_RECOVERY_FAILED, "health recovery failed"},
    {"mlx5_core", KERNEL_RECOVERY_FAILED, "health recovery flow aborted*"},
    {"mlx5_core", KERNEL_RECOVERY_FAILED, "Driver is in error state. Unloading"},
    {"mlx5_core", KERNEL_SYNDROME, "Health issue observed, *", ", severity("},
    {"mlx5_core", KERNEL_HEARTBEAT_LOST, "device's health compromised - reached miss count"},
    {"mlx5_core", KERNEL_PCIE_ERROR, "PCI slot is unavailable"},
    /* mlx5/core/cmd.c, main.c and en_main.c */
    {"mlx5_core", KERNEL_COMMAND_TIMEOUT, "*(0x*) *timeout. Will cause a leak of a command resource"},
    {"mlx5_core", KERNEL_COMMAND_TIMEOUT, "*(0x*) canceled on out of queue timeout."},
    {"mlx5_core", KERNEL_START_FAILED, "Firmware over * MS in * state, aborting"},
    {"mlx5_core", KERNEL_START_FAILED, "mlx5_init_one failed with error code *"},
    {"mlx5_core", KERNEL_TRANSMIT_TIMEOUT, "TX timeout detected"},
    /* mlx5/core/events.c */
    {"mlx5_core", KERNEL_SLOT_POWER_LOW, "Detected insufficient power on the PCIe slot*"},
    {"mlx5_core", KERNEL_SLOT_POWER_ENOUGH, "PCIe slot advertised sufficient power*"},
    {"mlx5_core", KERNEL_OVERHEATING, "High temperature on sensors with bit set *"},
    {"mlx5_core", KERNEL_MODULE_ERROR, "Port module event\\[error]: module *"},
    {"mlx5_core", KERNEL_MODULE_UNPLUGGED, "Port module event: module *, Cable unplugged"},
    {"mlx5_core", KERNEL_MODULE_PLUGGED, "Port module event: module *, Cable plugged"},
    /* mlx4/catas.c, cmd.c and eq.c */
    {"mlx4_core", KERNEL_FIRMWARE_CRASH, "Internal error detected:", ":"},
    {"mlx4_core", KERNEL_FIRMWARE_CRASH, "device is going to be reset"},
    {"mlx4_core", KERNEL_COMMAND_TIMEOUT, "command 0x* timed out (go bit not cleared)"},
    {"mlx4_core", KERNEL_OVERHEATING, "Temperature Threshold was reached!*"},
    {"mlx4_core", KERNEL_MODULE_ERROR, "Bad cable detected on port *"},
    {"mlx4_core", KERNEL_MODULE_ERROR, "Unsupported cable detected"},
    /* bnxt_re/qplib_rcfw.c */
    {"bnxt_en", KERNEL_COMMAND_TIMEOUT, "*: FW STALL Detected. *"},
    /* efa/efa_com.c */
    {"efa", KERNEL_COMMAND_TIMEOUT, "Wait for completion (polling) timeout"},
    {"efa", KERNEL_COMMAND_TIMEOUT, "The device didn't send any completion for admin cmd *", " (ctx "},
    /* irdma/main.c, which resets the function after either */
    {"ice", KERNEL_FIRMWARE_CRASH, "critical PE Error, *"},
    {"ice", KERNEL_FIRMWARE_CRASH, "HMC Error"},
    /* pci/pcie/aer.c; older kernels say "Uncorrected" */
    {NULL, KERNEL_PCIE_ERROR, "*PCIe Bus Error: severity=Uncorrect*"},
};

static bool is_of_driver(const struct known_line *line, const char *driver)
{
    return !line->driver || equal(line->driver, driver);
}

bool kernel_driver_logs(const char *driver, enum kernel_message_kind kind)
{
    FOREACH (line, known_lines)
        if (line->kind == kind && is_of_driver(line, driver))
            return true;
    return false;
}

static bool take_number(char **fields, uint64_t *ret)
{
    const char *field = strsep(fields, ",");

    return field && text_to_u64(field, ret) == 0;
}

/* The lines after the message are the kernel's own, since it escapes every newline within a message. */
static const char *find_address(char *properties)
{
    static const char key[] = " DEVICE=+pci:";

    for (const char *line; (line = strsep(&properties, "\n"));)
        if (starts_with(line, key) && is_pci_address(line + strlen(key)))
            return line + strlen(key);
    return NULL;
}

/* A message reads "DRIVER ADDRESS[ INTERFACE]: ", then perhaps "FUNCTION:LINE:(pid N): ", then the driver's words. */
static char *find_words(char *after_driver)
{
    char *words = strstr(after_driver, ": ");

    if (!words)
        return NULL;
    words += strlen(": ");

    char *origin = strstr(words, ":(pid "), *end = origin ? strstr(origin, "): ") : NULL;
    return end && origin < words + strcspn(words, " ") ? end + strlen("): ") : words;
}

static void take_words(struct kernel_message *message, const struct known_line *line, char *words)
{
    char *rest = line->cut_at ? strstr(words, line->cut_at) : NULL;

    if (rest)
        *rest = '\0';
    /* One of mlx5's syndromes has a newline in its name. */
    if ((rest = strstr(words, "\\x0a")))
        *rest = '\0';
    text_trim(words, strlen(words));
    text_copy(message->text, sizeof(message->text), words);
    for (char *at = message->text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
}

int kernel_message_parse(char *record, struct kernel_message *ret)
{
    char *fields = strsep(&record, ";"), *message = strsep(&record, "\n");
    uint64_t priority;

    *ret = (struct kernel_message){0};
    if (!message || !take_number(&fields, &priority) || !take_number(&fields, &ret->sequence) ||
        !take_number(&fields, &ret->logged_at) || ret->sequence == UINT64_MAX)
        return -EBADMSG;

    const char *address = find_address(record), *driver = strsep(&message, " ");
    char *words = message ? find_words(message) : NULL;
    if (priority > LAST_KERNEL_PRIORITY || !address || strlen(address) >= PCI_ADDRESS_SIZE || !words)
        return 0;

    FOREACH (line, known_lines)
        if (is_of_driver(line, driver) && fnmatch(line->pattern, words, 0) == 0) {
            ret->kind = (uint8_t)line->kind;
            text_copy(ret->address, sizeof(ret->address), address);
            take_words(ret, line, words);
            return 1;
        }
    return 0;
}
