/* Whatever a client sends to hca_exporter_umad, only Gets from the list come out, and only so many. */
#include <endian.h>
#include <infiniband/umad_sm.h>

#include "lib/mad/gate.h"
#include "tests/fuzz/fuzz.h"

#define OWN_LID 1

/* No key, block 0, and of the register only the words that choose a harmless page. Neither may ask for a clear. */
static void check_vendor_mad(const uint8_t mad[static MAD_SIZE], unsigned attribute, uint32_t register_id)
{
    enum { KEY = 24, FIRST_WORD = 36, SECOND_WORD = 40, REST = 44, LATCHED_FLAGS_PAGE = 9 };

    for (size_t byte = KEY; byte < MAD_SIZE; byte++)
        REQUIRE(mad[byte] == 0 || (attribute == 0x51 && byte >= FIRST_WORD && byte < REST));
    REQUIRE(attribute == 0x51 || (attribute == 0x17 && register_id == 0));
    REQUIRE(attribute == 0x17 || register_id == 0x5002 || register_id == 0x5008 || register_id == 0x5031 ||
            register_id == 0x503e);
    REQUIRE(!(mad[SECOND_WORD] & 0x80) && mad[REST - 1] != LATCHED_FLAGS_PAGE);
}

/* Returns whether it would go on the wire. */
static bool check_mad(const struct mad_request *request)
{
    static const struct umad_smp blank;
    struct umad_smp mad;

    REQUIRE(strnlen(request->device, sizeof(request->device)) < sizeof(request->device));
    REQUIRE(!strchr(request->device, '/') && request->device[0] != '.' && request->port != 0);
    mad_encode(request, 1, (uint8_t *)&mad);

    unsigned attribute = be16toh(mad.attr_id);
    REQUIRE(mad.method == UMAD_METHOD_GET && mad.mkey == 0);
    if (mad.mgmt_class == 0x0a) {
        REQUIRE(request->argument == OWN_LID);
        check_vendor_mad((const uint8_t *)&mad, attribute, be32toh(mad.attr_mod));
        return false;
    }
    REQUIRE(be32toh(mad.attr_mod) <= UINT8_MAX);
    REQUIRE(mad.data[0] == 0 && memcmp(mad.data + 2, blank.data, sizeof(mad.data) - 2) == 0);
    if (mad.mgmt_class == UMAD_CLASS_PERF_MGMT) {
        REQUIRE(request->argument == OWN_LID);
        REQUIRE(attribute != 0 && attribute <= UINT8_MAX && strchr("\x01\x12\x15\x16\x1d\x1f", (int)attribute));
        return false;
    }
    REQUIRE(mad.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && mad.hop_cnt <= 1);
    REQUIRE(mad.dr_slid == PERMISSIVE_LID && mad.dr_dlid == PERMISSIVE_LID);
    REQUIRE(attribute == 0x10 || attribute == 0x11 || attribute == 0x15 || attribute == 0xff90);
    REQUIRE(mad.initial_path[1] == mad.hop_cnt * request->port);
    return mad.hop_cnt == 1;
}

/*
 * The input is a series of: a message's size, how often it is sent, the pause before it in tenths of a second, and the
 * message.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gate gate = {0};
    usec_t now = 0, local = 0, wire = 0;

    while (size >= 3) {
        size_t length = MIN(data[0] % 32U, size - 3);
        struct mad_request request;
        unsigned repeats = gate_parse(data + 3, length, &request) == 0 ? data[1] : 0;

        now += data[2] * (100 * MILLISECOND);
        while (repeats-- > 0) {
            int verdict = gate_admit(&gate, &request, now);

            if (verdict == GATE_CHECK_LID)
                gate.lid = OWN_LID;
            if (verdict == GATE_SEND || (verdict == GATE_CHECK_LID && request.argument == OWN_LID))
                *(check_mad(&request) ? &wire : &local) += 1;
        }
        REQUIRE(wire <= GATE_WIRE_BURST + now / GATE_WIRE_SPACING);
        REQUIRE(local <= GATE_LOCAL_BURST + now / GATE_LOCAL_SPACING);
        data += 3 + length;
        size -= 3 + length;
    }
    return 0;
}
