#include "lib/phy/registers.h"

#include <errno.h>
#include <math.h>

enum { STATUS_PENDING = 128, STATUS_UNAVAILABLE = 1023, LAST_STATUS = 3071 };

static uint64_t count_at(const struct mad_data *group, unsigned byte)
{
    return mad_field(group, byte, 64);
}

bool offers_registers(const struct mad_data *general_info)
{
    return mad_word_bits(general_info, 128, 20, 20);
}

int bit_errors_parse(const struct mad_data *group, struct bit_errors *ret)
{
    /* Chips before ConnectX-6 give no ratio of symbol errors, and keep effective errors in those errors' place. */
    bool has_symbol = mad_word_bits(group, 0x68, 15, 0) != 0;
    struct bit_errors errors = {
        .age = count_at(group, 0x00),
        .bits = count_at(group, 0x08),
        .effective = count_at(group, has_symbol ? 0x7c : 0x10),
        .symbol = has_symbol ? count_at(group, 0x10) : 0,
        .has_symbol = has_symbol,
    };
    uint64_t sound_bits = errors.bits;

    if (errors.bits == 0 || MAX(errors.effective, errors.symbol) > errors.bits)
        return -EBADMSG;
    for (unsigned lane = 0; lane < MAX_PORT_LANES; lane++) {
        errors.lanes[lane] = count_at(group, 0x20 + 8 * lane);
        if (errors.lanes[lane] > sound_bits)
            return -EBADMSG;
        sound_bits -= errors.lanes[lane];
    }
    *ret = errors;
    return 0;
}

static bool any_has_fallen(const struct bit_errors *before, const struct bit_errors *now)
{
    bool any = now->effective < before->effective || now->symbol < before->symbol;

    for (unsigned lane = 0; lane < MAX_PORT_LANES; lane++)
        any |= now->lanes[lane] < before->lanes[lane];
    return any;
}

bool bit_errors_can_follow(const struct bit_errors *before, const struct bit_errors *now)
{
    return now->age < before->age || !any_has_fallen(before, now);
}

double bit_errors_ratio(const struct bit_errors *before, const struct bit_errors *now)
{
    uint64_t errors = 0;

    if (before->bits == 0 || now->bits <= before->bits || now->age < before->age || any_has_fallen(before, now))
        return NAN;
    for (unsigned lane = 0; lane < MAX_PORT_LANES; lane++)
        errors += now->lanes[lane] - before->lanes[lane];
    return errors <= now->bits - before->bits ? (double)errors / (double)(now->bits - before->bits) : NAN;
}

int fec_counts_parse(const struct mad_data *group, struct fec_counts *ret)
{
    uint64_t clean_blocks = count_at(group, 0x88);
    struct fec_counts counts = {count_at(group, 0x78), count_at(group, 0x80), count_at(group, 0x98)};
    uint64_t largest = MAX(MAX(counts.corrected_blocks, counts.uncorrectable_blocks), counts.corrected_symbols);

    for (unsigned lane = 0; lane < FEC_REGISTER_LANES; lane++) {
        counts.lanes[lane] = count_at(group, 0xa0 + 8 * lane);
        largest = MAX(largest, counts.lanes[lane]);
    }
    if (largest == 0 && clean_blocks == 0)
        return -ENODATA;
    /* The fastest link would need centuries to get there. */
    if (largest > INT64_MAX)
        return -EBADMSG;
    *ret = counts;
    return 0;
}

int retransmissions_parse(const struct mad_data *group, uint64_t ret[static RETRANSMISSION_COUNTS])
{
    ret[CODEWORDS_RECEIVED] = count_at(group, 0x00);
    ret[CODEWORDS_REJECTED] = count_at(group, 0x08);
    ret[CODEWORDS_SENT] = count_at(group, 0x18);
    ret[CODEWORDS_RESENT] = count_at(group, 0x20);
    if (ret[CODEWORDS_REJECTED] > ret[CODEWORDS_RECEIVED] || ret[CODEWORDS_RESENT] > ret[CODEWORDS_SENT] ||
        MAX(ret[CODEWORDS_RECEIVED], ret[CODEWORDS_SENT]) > INT64_MAX)
        return -EBADMSG;
    return ret[CODEWORDS_RECEIVED] == 0 && ret[CODEWORDS_SENT] == 0 ? -ENODATA : 0;
}

int histogram_parse_bins(const struct mad_data *bins, struct fec_histogram *ret)
{
    /* By the kind of code. The others are no code at all, or a test pattern. */
    static const uint8_t repairable[16] = {[1] = 15, [2] = 7, [3] = 7};
    struct fec_histogram histogram = {.repairable = repairable[mad_word_bits(bins, 0x0, 31, 28)]};
    uint64_t count = mad_word_bits(bins, 0x4, 23, 16);

    if (histogram.repairable == 0)
        return -ENODATA;
    if (count == 0 || count > MAX_FEC_BINS)
        return -EBADMSG;
    for (unsigned i = 0; i < count; i++) {
        uint64_t low = mad_word_bits(bins, 0x10 + 4 * i, 5, 0), high = mad_word_bits(bins, 0x10 + 4 * i, 21, 16);

        /* A smaller code leaves the last bins blank. */
        if (i > 0 && low == 0 && high == 0)
            break;
        if (!fec_histogram_add(&histogram, low, high, 0))
            return -EBADMSG;
    }
    *ret = histogram;
    return 0;
}

int histogram_parse_counts(const struct mad_data *group, struct fec_histogram *histogram)
{
    uint64_t largest = 0;

    for (unsigned i = 0; i < histogram->count; i++) {
        histogram->bins[i].blocks = count_at(group, 8 * i);
        largest = MAX(largest, histogram->bins[i].blocks);
    }
    if (largest > INT64_MAX)
        return -EBADMSG;
    return largest == 0 ? -ENODATA : 0;
}

int status_parse(const struct mad_data *page)
{
    uint64_t group = mad_word_bits(page, 0x0, 15, 0), opcode = mad_word_bits(page, 0x4, 15, 0);

    if (group != 0 || opcode > LAST_STATUS)
        return -EBADMSG;
    return opcode == STATUS_PENDING || opcode == STATUS_UNAVAILABLE ? -ENODATA : (int)opcode;
}
