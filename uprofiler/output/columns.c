#include "output/columns.h"

column_list columns_of(const struct result *profile)
{
	column_list columns = { 0 };

	for (int kind = METER_KINDS; kind--;) {
		vec_each(meter, &profile->meters[kind]) {
			if (meter->seen)
				vec_push(&columns, kind, meter);
		}
	}
	return columns;
}

const struct effect_record *column_effect(const struct column *column,
					  const struct page_record *page)
{
	return page_effect(page, column->kind, column->meter->name);
}

struct label column_text(const struct column *column, const struct page_record *page)
{
	const struct effect_record *effect = column_effect(column, page);
	struct label label = { "" };

	if (effect && column->kind == METER_PHASE)
		snprintf(label.text, sizeof(label.text), "%.1f%%", 100 * effect->change.value);
	else if (effect)
		label = text_amount(effect->change.value);
	return label;
}
