/* Formats shares and rates for views. A value that is NAN gives an empty label. */
#pragma once

#include "stats/compare.h"
#include "util/text.h"

/* Returns "12.5%", or with a sign "+12.5%". */
struct label format_percent(double share, bool with_sign);
/* Returns the bounds in percent: "10.1 to 13.9". */
struct label format_percent_bounds(struct estimate share);
/* Returns "22.2 GB/s" if @bytes is true, and "5.00M/s" for a rate of events. */
struct label format_rate(double per_s, bool bytes);
