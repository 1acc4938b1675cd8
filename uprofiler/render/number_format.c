#include "render/number_format.h"

#include <math.h>

struct label format_percent(double share, bool with_sign)
{
	struct label label = { "" };

	if (isfinite(share))
		snprintf(label.text, sizeof(label.text), with_sign ? "%+.1f%%" : "%.1f%%",
			 fabs(share) < 0.0005 ? 0 : 100 * share);
	return label;
}

struct label format_rate(double per_s, bool bytes)
{
	struct label label = { "" };

	if (isfinite(per_s) && bytes)
		return text_rate(per_s);
	if (isfinite(per_s))
		snprintf(label.text, sizeof(label.text), "%.40s/s", text_amount(per_s).text);
	return label;
}

struct label format_percent_bounds(struct estimate share)
{
	struct label label = { "" };

	if (isfinite(share.low) && isfinite(share.high))
		snprintf(label.text, sizeof(label.text), "%.1f to %.1f", 100 * share.low,
			 100 * share.high);
	return label;
}
