/* The bandwidth of the largest regions over time. */
#include <math.h>

#include "output/panels.h"
#include "render/gnuplot.h"

struct unit {
	double size;
	const char *name;
};

static const struct unit times[] = { { 1e6, "ms" }, { 1e9, "s" } };
static const struct unit rates[] = { { 1e3, "kB/s" }, { 1e6, "MB/s" }, { 1e9, "GB/s" } };

/* Returns whether it has any points. */
static bool put_data(FILE *script, const struct traffic_result *traffic, const char *region,
		     size_t curve, struct unit time, struct unit rate)
{
	double start_ns = 0;
	bool any = false;

	fprintf(script, "$traffic%zu << END\n", curve);
	vec_each(moment, &traffic->timeline) {
		if (strcmp(moment->region, region) != 0)
			continue;
		for (int end = 0; end < 2; end++)
			fprintf(script, "%g %g\n", (end ? moment->time_ns : start_ns) / time.size,
				moment->bytes_per_s / rate.size);
		start_ns = moment->time_ns;
		any = true;
	}
	fputs("END\n", script);
	return any;
}

void panel_traffic(FILE *script, const struct result *result)
{
	const struct traffic_result *traffic = &result->traffic;
	VEC(const char *) names AUTO_VEC = { 0 };
	double end_ns = fmax(traffic->runtime_ns, 1), most = 1;

	vec_each(moment, &traffic->timeline) {
		end_ns = fmax(end_ns, moment->time_ns);
		most = fmax(most, moment->bytes_per_s);
	}

	struct unit time = times[end_ns >= 2e9], rate = rates[(most >= 1e6) + (most >= 1e9)];
	/* A line far above the curves would flatten them. */
	bool limit = traffic->memory_bytes_per_s > 0 && traffic->memory_bytes_per_s < 3 * most;

	panel_begin(script, result, "bandwidth that the code asks for");
	vec_each(region, &traffic->lists[BREAKDOWN_REGION]) {
		if (names.count < PANEL_COLORS &&
		    put_data(script, traffic, region->name, names.count, time, rate))
			vec_push(&names, region->name);
	}
	fprintf(script,
		"set key top center horizontal maxcols 4\nset xlabel 'Time (%s)'\n"
		"set ylabel 'Read and written (%s)'\nset xrange [0:%g]\nset yrange [0:%g]\n"
		"plot 0 lc rgb '#444444' notitle",
		time.name, rate.name, end_ns / time.size,
		(names.count > 3 ? 1.35 : 1.2) *
			fmax(most, limit ? traffic->memory_bytes_per_s : 0) / rate.size);
	for (size_t i = 0; i < names.count; i++) {
		fprintf(script, ", $traffic%zu with lines lw 1.4 lc rgb '%s' title ", i,
			panel_colors[i]);
		gnuplot_text(script, names.at[i], 20);
	}
	if (limit)
		fprintf(script, ", %g dt 2 lc rgb '#888888' title 'one core from memory'",
			traffic->memory_bytes_per_s / rate.size);
	fputc('\n', script);
}
