#include "lib/net/fec_histogram.h"

bool fec_histogram_add(struct fec_histogram *histogram, uint64_t low, uint64_t high, uint64_t blocks)
{
    const unsigned most_symbols = 63;

    if (histogram->count == MAX_FEC_BINS || low > high || high > most_symbols ||
        (histogram->count > 0 && low <= histogram->bins[histogram->count - 1].high))
        return false;
    histogram->bins[histogram->count++] = (struct fec_bin){(uint8_t)low, (uint8_t)high, blocks};
    return true;
}
