#include "regulator/traffic_model.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "kprofiler/kprofiler.h"
#include "util/file.h"

#define MIN_WEIGHT 1e-6
#define MAX_WEIGHT 1e6
#define ZEN2_FILLS(times)                                                          \
	times "dram_demand_fills + " times "dram_hardware_prefetch_fills + " times \
	      "dram_software_prefetch_fills"

const struct known_model model_table[] = {
	{ "a53-pessimistic", "2*l2d_cache_refill", NULL },
	{ "a53-exact", "l2d_cache_refill + l2d_cache_wb", NULL },
	{ "a55-pessimistic", "2*l3d_cache_allocate", "1" },
	{ "a55-moderate1", "1/4*bus_access", "2" },
	{ "a55-moderate2", "l3d_cache_allocate + l3d_cache_refill", "3" },
	{ "a76-pessimistic", "2*l2d_cache_wr", "4" },
	{ "a76-moderate1", "l2d_cache_wr + l3d_cache_refill", "5" },
	{ "a76-moderate2", "l2d_cache_wr + l3d_cache_allocate", "6" },
	{ "a78-pessimistic", "2*l2d_cache_wr", "7" },
	{ "a78-moderate1", "l2d_cache_wr + l3d_cache_refill", "8" },
	{ "a78-moderate2", "1/4*bus_access_wr + l3d_cache_refill", "9" },
	{ "orin-moderate1", "1/3*l2d_cache_wr + l3d_cache_refill", "10" },
	{ "orin-moderate2", "1/12*bus_access_wr + l3d_cache_refill", "11" },
	{ "intel-pessimistic", "2*cache-misses", NULL },
	{ "intel-reads", "cache-misses", NULL },
	{ "zen2-pessimistic", ZEN2_FILLS("2*"), NULL },
	{ "zen2-reads", ZEN2_FILLS(""), NULL },
	{ "zen3-pessimistic", "2*dram_fills", NULL },
	{ "zen3-reads", "dram_fills", NULL },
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
	{ "zen2", NULL, "zen2-pessimistic", "zen2-pessimistic" },
	{ "zen3", NULL, "zen3-pessimistic", "zen3-pessimistic" },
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

	*model = (struct model){ MODEL_OWN, .scale = KPROFILER_LINE_BYTES };
	for (const struct known_model *known = model_table; known->name; known++) {
		if (strcasecmp(name, known->name) != 0 &&
		    (!known->equation || strcmp(name, known->equation) != 0))
			continue;
		model->name = known->name;
		return parse_formula(known->formula, model);
	}

	struct error *error = parse_formula(text, model);

	if (!error || strpbrk(text, "+*"))
		return error;
	error_free(error);
	return bad_formula(text);
}

struct error *model_of_event(const char *name, struct model *model)
{
	*model = (struct model){ MODEL_OWN, 1, { { .weight = 1 } }, 1 };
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

const struct model_family *model_family_of(const char *core_type, const char *cpuinfo,
					   const char *board)
{
	const char *vendor = file_field(cpuinfo, "vendor_id") ?: "";
	long family = field_number(cpuinfo, "cpu family");

	if (text_starts_with(core_type, "Cortex-A78"))
		return family_named(strstr(board, "nvidia,tegra234") ? "orin" : "a78");
	if (text_starts_with(core_type, "Cortex-"))
		return family_named(core_type + strlen("Cortex-"));
	if (text_starts_with(vendor, "GenuineIntel"))
		return family_named("intel");
	if (!text_starts_with(vendor, "AuthenticAMD"))
		return NULL;
	if (family == 0x17 && field_number(cpuinfo, "model") >= 0x30)
		return family_named("zen2");
	return family >= 0x19 ? family_named("zen3") : NULL;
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
