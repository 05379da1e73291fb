/* The script ofed_info, and the comparison of versions. */
#include "lib/node/ofed.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    const char *half = text + strlen(text) / 2;
    char version[VERSION_SIZE];

    REQUIRE(ofed_versions_agree(text, half) == ofed_versions_agree(half, text));
    if (ofed_parse_info(text, version) == 0) {
        REQUIRE(version[0] >= '0' && version[0] <= '9' && !strpbrk(version, ": \n") && strstr(text, version));
        REQUIRE(ofed_versions_agree(version, version));
    }
    return 0;
}
