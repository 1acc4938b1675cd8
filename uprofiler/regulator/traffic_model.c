#include "regulator/traffic_model.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "kprofiler/kprofiler.h"
#include "util/file.h"

#define MIN_WEIGHT 1e-6
#define MAX_WEIGHT 1e6
/* Half of the traffic of a read-modify-write stream is reads. */
#define READS_SHARE 0.5
/* The Orin's models weigh a write as a third of a read. */
#define ORIN_SHARE (2.0 / 3)
#define ZEN2_FILLS(times)                                                          \
	times "dram_demand_fills + " times "dram_hardware_prefetch_fills + " times \
	      "dram_software_prefetch_fills + " times "l2_prefetch_l3_misses"
#define PESSIMISTIC(fills, prefetches) "2*" fills " + 2*" prefetches, .reduced = "2*" fills
#define READS(fills, prefetches) fills " + " prefetches, .reduced = (fills), .share = READS_SHARE

const struct known_model model_table[] = {
	{ "a53-pessimistic", "2*l2d_cache_refill", .equation = NULL },
	{ "a53-exact", "l2d_cache_refill + l2d_cache_wb", .equation = NULL },
	{ "a55-pessimistic", "2*l3d_cache_allocate", .equation = "1" },
	{ "a55-moderate1", "1/4*bus_access", .equation = "2" },
	{ "a55-moderate2", "l3d_cache_allocate + l3d_cache_refill", .equation = "3" },
	{ "a76-pessimistic", "2*l2d_cache_wr", .equation = "4" },
	{ "a76-moderate1", "l2d_cache_wr + l3d_cache_refill", .equation = "5" },
	{ "a76-moderate2", "l2d_cache_wr + l3d_cache_allocate", .equation = "6" },
	{ "a78-pessimistic", "2*l2d_cache_wr", .equation = "7" },
	{ "a78-moderate1", "l2d_cache_wr + l3d_cache_refill", .equation = "8" },
	{ "a78-moderate2", "1/4*bus_access_wr + l3d_cache_refill", .equation = "9" },
	{ "orin-moderate1", "1/3*l2d_cache_wr + l3d_cache_refill", "10", .share = ORIN_SHARE },
	{ "orin-moderate2", "1/12*bus_access_wr + l3d_cache_refill", "11", .share = ORIN_SHARE },
	{ "intel-pessimistic", .formula = "2*cache-misses" },
	{ "intel-reads", "cache-misses", .share = READS_SHARE },
	{ "skx-pessimistic", PESSIMISTIC("cache-misses", "skx_l3_prefetch_misses") },
	{ "skx-reads", READS("cache-misses", "skx_l3_prefetch_misses") },
	{ "icx-pessimistic", PESSIMISTIC("cache-misses", "icx_l3_prefetch_misses") },
	{ "icx-reads", READS("cache-misses", "icx_l3_prefetch_misses") },
	{ "spr-pessimistic", PESSIMISTIC("cache-misses", "spr_l3_prefetch_misses") },
	{ "spr-reads", READS("cache-misses", "spr_l3_prefetch_misses") },
	{ "zen2-pessimistic", .formula = ZEN2_FILLS("2*") },
	{ "zen2-reads", ZEN2_FILLS(""), .share = READS_SHARE },
	{ "zen3-pessimistic", PESSIMISTIC("dram_fills", "l2_prefetch_l3_misses") },
	{ "zen3-reads", READS("dram_fills", "l2_prefetch_l3_misses") },
	{ "zen4-pessimistic", PESSIMISTIC("dram_fills", "l2_own_prefetch_l3_misses") },
	{ "zen4-reads", READS("dram_fills", "l2_own_prefetch_l3_misses") },
	{ "zen5-pessimistic", .formula = "2*l2_dram_fills" },
	{ "zen5-reads", "l2_dram_fills", .share = READS_SHARE },
	{ 0 },
};

static const struct model_family families[] = {
	{ "a53", NULL, "a53-pessimistic", "a53-exact" },
	{ "a57", "a53", "a53-pessimistic", "a53-exact" },
	{ "a72", "a53", "a53-pessimistic", "a53-exact" },
	{ "a55", NULL, "a55-pessimistic", "a55-moderate1" },
	{ "a76", NULL, "a76-pessimistic", "a76-moderate1" },
	{ "a78", NULL, "a78-pessimistic", "a78-moderate1" },
	{ "orin", "a78", "a78-pessimistic", "orin-moderate1" },
	{ "intel", NULL, "intel-pessimistic", "intel-pessimistic" },
	{ "skx", "intel", "skx-pessimistic", "skx-pessimistic" },
	{ "icx", "intel", "icx-pessimistic", "icx-pessimistic" },
	{ "spr", "intel", "spr-pessimistic", "spr-pessimistic" },
	{ "zen2", NULL, "zen2-pessimistic", "zen2-pessimistic" },
	{ "zen3", NULL, "zen3-pessimistic", "zen3-pessimistic" },
	{ "zen4", NULL, "zen4-pessimistic", "zen4-pessimistic" },
	{ "zen5", NULL, "zen5-pessimistic", "zen5-pessimistic" },
};

static const struct model_family *family_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (strcasecmp(name, families[i].name) == 0)
			return &families[i];
	}
	return NULL;
}

static struct error *bad_formula(const char *text)
{
	return error_new(STATUS_USAGE,
			 "give a name such as a76-moderate1, or up to six events with positive "
			 "weights, as in \"1/4*bus_access_wr + l3d_cache_refill\"",
			 "\"%s\" is not a model", text);
}

/* Returns the number or fraction that @text starts with, or NAN unless a '*' follows it. */
static double parse_weight(const char *text)
{
	char *end;
	double weight = strtod(text, &end);

	if (*end == '/')
		weight /= strtod(end + 1, &end);
	return *end == '*' ? weight : NAN;
}

static struct error *parse_formula(const char *text, struct model *model)
{
	AUTO_FREE char *packed = xcalloc(strlen(text) + 1, 1);
	char *rest = packed;

	for (const char *at = text; *at; at++) {
		if (!isspace((unsigned char)*at))
			*rest++ = *at;
	}
	rest = packed;
	for (const char *term; (term = strsep(&rest, "+"));) {
		const char *star = strchr(term, '*'), *name = star ? star + 1 : term;
		double weight = star ? parse_weight(term) : 1;

		if (model->count == MODEL_MAX_TERMS || !*name ||
		    !(weight >= MIN_WEIGHT && weight <= MAX_WEIGHT))
			return bad_formula(text);
		model->terms[model->count].weight = weight;
		TRY(pmu_find(name, &model->terms[model->count++].event));
	}
	return NULL;
}

struct error *model_parse(const char *text, bool single, struct model *model)
{
	const struct model_family *family =
		family_named(text + (strncasecmp(text, "cortex-", 7) == 0 ? 7 : 0));
	const char *name = !family ? text : single ? family->single_counter : family->multi_counter;

	/* A formula may leave out the writes on purpose. */
	*model = (struct model){ MODEL_OWN, .scale = KPROFILER_LINE_BYTES, .share = READS_SHARE };
	for (const struct known_model *known = model_table; known->name; known++) {
		if (strcasecmp(name, known->name) != 0 &&
		    (!known->equation || strcmp(name, known->equation) != 0))
			continue;
		model->name = known->name;
		model->share = known->share ?: 1;
		model->is_reduced = single && known->reduced;
		return parse_formula(model->is_reduced ? known->reduced : known->formula, model);
	}

	struct error *error = parse_formula(text, model);

	if (!error || strpbrk(text, "+*"))
		return error;
	error_free(error);
	return bad_formula(text);
}

struct error *model_of_event(const char *name, struct model *model)
{
	*model = (struct model){ MODEL_OWN, 1, { { .weight = 1 } }, .scale = 1 };
	return pmu_find(name, &model->terms->event);
}

static void put_weight(double weight, FILE *file)
{
	if (weight == 1)
		return;
	if (weight < 1 && fabs(1 / weight - round(1 / weight)) < 1e-9)
		fprintf(file, "1/%.0f*", 1 / weight);
	else
		fprintf(file, "%g*", weight);
}

char *model_formula(const struct model *model)
{
	char *text;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	for (size_t i = 0; i < model->count; i++) {
		fputs(i ? " + " : "", file);
		put_weight(model->terms[i].weight, file);
		fputs(model->terms[i].event.name, file);
	}
	fclose(file);
	return text;
}

static long field_number(const char *cpuinfo, const char *key)
{
	return strtol(file_field(cpuinfo, key) ?: "0", NULL, 10);
}

/* Granite Rapids and later have no listed event for prefetches into the L3 cache. */
static const char *intel_family(long family, long model)
{
	switch (family == 6 ? model : 0) {
	case 0x55:
		return "skx";
	case 0x6a:
	case 0x6c:
		return "icx";
	case 0x8f:
	case 0xcf:
		return "spr";
	default:
		return "intel";
	}
}

/* Zen 1 has no model. Zen 3 and Zen 4 share a family, in alternating ranges of models. */
static const char *amd_family(long family, long model)
{
	if (family == 0x17 && model >= 0x30)
		return "zen2";
	if (family == 0x19)
		return model < 0x10 || (model >= 0x20 && model < 0x60) ? "zen3" : "zen4";
	return family >= 0x1a ? "zen5" : "";
}

const struct model_family *model_family_of(const char *core_type, const char *cpuinfo,
					   const char *board)
{
	const char *vendor = file_field(cpuinfo, "vendor_id") ?: "";
	long family = field_number(cpuinfo, "cpu family"), model = field_number(cpuinfo, "model");

	if (text_starts_with(core_type, "Cortex-A78"))
		return family_named(strstr(board, "nvidia,tegra234") ? "orin" : "a78");
	if (text_starts_with(core_type, "Cortex-"))
		return family_named(core_type + strlen("Cortex-"));
	if (text_starts_with(vendor, "GenuineIntel"))
		return family_named(intel_family(family, model));
	if (text_starts_with(vendor, "AuthenticAMD"))
		return family_named(amd_family(family, model));
	return NULL;
}

const struct model_family *model_family_here(const struct core *core)
{
	AUTO_FREE char *cpuinfo = file_read("/proc/cpuinfo");
	AUTO_CLOSE int fd = open("/proc/device-tree/compatible", O_RDONLY | O_CLOEXEC);
	size_t bytes = 0;
	AUTO_FREE char *board = fd < 0 ? NULL : file_read_fd(fd, 4096, &bytes);

	for (size_t i = 0; board && i < bytes; i++)
		board[i] = (char)(board[i] ?: ',');
	return model_family_of(core->type.text, cpuinfo, board ?: "");
}

bool model_is_of(const struct known_model *model, const struct model_family *family)
{
	return family && (text_starts_with(model->name, family->name) ||
			  (family->parent && text_starts_with(model->name, family->parent)));
}

struct error *model_of_core(int cpu, bool single, struct model *model)
{
	struct core core = core_read(CORES_DEVICES, cpu);
	const struct model_family *family = model_family_here(&core);

	if (!family)
		return error_new(STATUS_MACHINE,
				 "\"bbprof counters\" fits one for --model; " MODEL_OTHER_SOURCES,
				 "there is no model for core %d (%s)", cpu, core.type.text);
	return model_parse(family->name, single, model);
}
