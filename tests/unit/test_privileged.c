/* The umad program's readings, on a made-up sysfs and card. */
#include "tests/unit/made_up_nic.h"
#include "tests/unit/made_up_sysfs.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): it is in no library. */
#include "umad/readings.c"

static struct privileged_reply last_reply;

static int ask(enum privileged_kind kind, const char *subject, struct eeprom_range range)
{
    struct privileged_request request = {(uint8_t)kind, .range = range};

    text_copy(request.subject, sizeof(request.subject), subject);
    make_reading(&made_up_sysfs, &request, sizeof(request), &last_reply);
    return last_reply.result;
}

static int ask_mark(const char *address)
{
    return ask(PRIVILEGED_MANAGEMENT_MARK, address, (struct eeprom_range){0});
}

static int ask_module(UNUSED void *data, const struct eeprom_range *range, uint8_t *bytes)
{
    int r = ask(PRIVILEGED_MODULE_MEMORY, "eth0", *range);

    memcpy(bytes, last_reply.memory, range->length);
    return r;
}

static void make_cards(void)
{
    make_sysfs();
    put_link("class/net/eth0/device", "../../" ADAPTER);
    put_file("class/net/eth0/ifindex", "10");
    put_link("class/net/eth1/device", "../../" PLAIN_CARD);
    put_file("class/net/eth1/ifindex", "11");
}

START_TEST(only_rdma_functions_are_asked_and_only_the_mark_is_told)
{
    static const uint8_t blank[sizeof(last_reply.memory)];

    make_cards();
    ck_assert_int_eq(ask_mark(ADAPTER), 0);
    put_file("bus/pci/devices/" ADAPTER "/vpd", "SN123 VA MLX:MODL=C7010Z:SMDL=SW_MNG:PCI=V0");
    put_file("bus/pci/devices/" OTHER_ADAPTER "/vpd", "SN456 VA MLX:MODL=CX755106A");
    put_file("bus/pci/devices/" PLAIN_CARD "/vpd", "SMDL=SW_MNG");
    ck_assert_int_eq(ask_mark(ADAPTER), 1);
    ck_assert_mem_eq(last_reply.memory, blank, sizeof(blank));
    ck_assert_int_eq(ask_mark(OTHER_ADAPTER), 0);
    ck_assert_int_eq(ask_mark(PLAIN_CARD), -ENODEV);
    ck_assert_int_eq(ask_mark("../0000:3b:00.0"), -EBADMSG);
    ck_assert_int_eq(ask(PRIVILEGED_MODULE_MEMORY, "eth1", module_identifier_range), -ENODEV);
    ck_assert_int_eq(ask(PRIVILEGED_KINDS, "", module_identifier_range), -ENOSYS);
    ck_assert_uint_eq(nics[1].module_reads, 0);
}

START_TEST(a_module_reads_the_same_through_it_and_then_costs_one_or_two_reads)
{
    static const struct {
        void (*make)(struct made_up_module *module);
        unsigned reads;
    } kinds[] = {{make_qsfp28, 1}, {make_osfp, 2}, {make_sfp, 1}};

    make_cards();
    FOREACH (kind, kinds) {
        struct module_constants constants = {0};
        struct transceiver relayed, direct;

        kind->make(&nics[0].module);
        ck_assert_int_eq(transceiver_read(ask_module, NULL, &constants, &relayed), 0);
        nics[0].module_reads = 0;
        ck_assert_int_eq(transceiver_read(ask_module, NULL, &constants, &relayed), 0);
        ck_assert_uint_eq(nics[0].module_reads, kind->reads);

        transceiver_read(made_up_module_read, &nics[0].module, &(struct module_constants){0}, &direct);
        ck_assert_str_eq(relayed.serial, direct.serial);
        for (enum monitor i = 0; i < MONITORS; i++) {
            ck_assert_mem_eq(relayed.monitors[i].values, direct.monitors[i].values, sizeof(direct.monitors[i].values));
            ck_assert_double_eq(relayed.monitors[i].thresholds[HIGH_ALARM], direct.monitors[i].thresholds[HIGH_ALARM]);
        }
    }
}

START_TEST(no_range_clears_a_modules_flags)
{
    const struct eeprom_range cmis_values = {0x50, 0, 14, 4}, flags = {0x50, 0, 3, 19};

    make_cards();
    make_qsfp28(&nics[0].module);
    ck_assert_int_eq(ask(PRIVILEGED_MODULE_MEMORY, "eth0", flags), -EBADMSG);
    ck_assert_int_eq(ask(PRIVILEGED_MODULE_MEMORY, "eth0", cmis_values), -EMEDIUMTYPE);
    ck_assert(!nics[0].module.flags_were_cleared);
}

START_TEST(each_subject_has_its_own_limits)
{
    const struct privileged_rate *rate = &privileged_rates[PRIVILEGED_MANAGEMENT_MARK];
    struct privileged_gate gate = {0};
    usec_t started = monotonic_now();
    unsigned served = 0;

    make_cards();
    for (unsigned i = 0; i < 3 * rate->burst; i++)
        served += ask_mark(ADAPTER) == 0;
    ck_assert_uint_ge(served, rate->burst);
    ck_assert_uint_le(served, rate->burst + (monotonic_now() - started) / rate->spacing);
    ck_assert_int_eq(ask_mark(OTHER_ADAPTER), 0);

    for (unsigned i = 0; i < PRIVILEGED_MOST_USERS; i++)
        ck_assert_int_eq(privileged_enter(&gate, PRIVILEGED_MODULE_MEMORY, 0), 0);
    ck_assert_int_eq(privileged_enter(&gate, PRIVILEGED_MODULE_MEMORY, HOUR), -EBUSY);
    privileged_leave(&gate);
    ck_assert_int_eq(privileged_enter(&gate, PRIVILEGED_MODULE_MEMORY, HOUR), 0);
}

SUITE("privileged", only_rdma_functions_are_asked_and_only_the_mark_is_told,
      a_module_reads_the_same_through_it_and_then_costs_one_or_two_reads, no_range_clears_a_modules_flags,
      each_subject_has_its_own_limits)
