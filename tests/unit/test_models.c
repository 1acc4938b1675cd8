/* The models and the rating of events, against the equations and Table I of the paper. */
#include <linux/perf_event.h>
#include <math.h>

#include "commands/counters/model_recommend.h"
#include "regulator/config.h"
#include "stats/random.h"
#include "support.h"

/* The events' numbers in the Arm architecture. */
enum {
	L2D_CACHE_REFILL = 0x17,
	L2D_CACHE_WB = 0x18,
	BUS_ACCESS = 0x19,
	L3D_CACHE_ALLOCATE = 0x29,
	L3D_CACHE_REFILL = 0x2a,
	L2D_CACHE_WR = 0x51,
	BUS_ACCESS_WR = 0x61,
};

TEST(each_model_is_its_equation)
{
	static const struct {
		const char *name, *number;
		double weights[2];
		uint64_t codes[2];
	} equations[] = {
		{ "a53-exact", "cortex-a72", { 1, 1 }, { L2D_CACHE_REFILL, L2D_CACHE_WB } },
		{ "a55-pessimistic", "1", { 2 }, { L3D_CACHE_ALLOCATE } },
		{ "a55-moderate1", "2", { 1.0 / 4 }, { BUS_ACCESS } },
		{ "a55-moderate2", "3", { 1, 1 }, { L3D_CACHE_ALLOCATE, L3D_CACHE_REFILL } },
		{ "a76-pessimistic", "4", { 2 }, { L2D_CACHE_WR } },
		{ "a76-moderate1", "5", { 1, 1 }, { L2D_CACHE_WR, L3D_CACHE_REFILL } },
		{ "a76-moderate2", "6", { 1, 1 }, { L2D_CACHE_WR, L3D_CACHE_ALLOCATE } },
		{ "a78-pessimistic", "7", { 2 }, { L2D_CACHE_WR } },
		{ "a78-moderate1", "8", { 1, 1 }, { L2D_CACHE_WR, L3D_CACHE_REFILL } },
		{ "a78-moderate2", "9", { 1.0 / 4, 1 }, { BUS_ACCESS_WR, L3D_CACHE_REFILL } },
		{ "orin-moderate1", "10", { 1.0 / 3, 1 }, { L2D_CACHE_WR, L3D_CACHE_REFILL } },
		{ "orin-moderate2", "11", { 1.0 / 12, 1 }, { BUS_ACCESS_WR, L3D_CACHE_REFILL } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(equations); i++) {
		struct model model;

		assert_ok(model_parse(equations[i].number, false, &model));
		assert_string_equal(model.name, equations[i].name);
		assert_int_equal(model.count, equations[i].weights[1] ? 2 : 1);
		assert_true(model.scale == 64);
		for (size_t at = 0; at < model.count; at++) {
			assert_true(model.terms[at].weight == equations[i].weights[at]);
			assert_int_equal(model.terms[at].event.type, PERF_TYPE_RAW);
			assert_int_equal(model.terms[at].event.vendor, PMU_ARM);
			assert_int_equal(model.terms[at].event.config, equations[i].codes[at]);
		}
	}
}

/* Returns the perf config of an x86 event. AMD keeps the event's bits 8 to 11 in bits 32 to 35. */
#define X86_CODE(event, umask) (((event)&0xff) | (umask) << 8 | (uint64_t)((event) >> 8) << 32)

/* The numbers are from tools/perf/pmu-events/arch/x86 in Linux, under the names in the comments. */
TEST(x86_models_have_the_events_of_the_vendors_lists)
{
	enum {
		NEAR_AND_FAR_DRAM = 0x08 | 0x40,
		LONGEST_LAT_CACHE_MISS = PERF_COUNT_HW_CACHE_MISSES
	};
	static const struct {
		const char *family;
		uint64_t configs[4], response;
	} lists[] = {
		/* ls_refills_from_sys, ls_hw_pf_dc_fill, ls_sw_pf_dc_fill and l2_pf_miss_l2_l3 */
		{ "zen2",
		  { X86_CODE(0x43, NEAR_AND_FAR_DRAM), X86_CODE(0x5a, NEAR_AND_FAR_DRAM),
		    X86_CODE(0x59, NEAR_AND_FAR_DRAM), X86_CODE(0x72, 0xff) },
		  0 },
		/* ls_any_fills_from_sys and l2_pf_miss_l2_l3 */
		{ "zen3", { X86_CODE(0x44, NEAR_AND_FAR_DRAM), X86_CODE(0x72, 0xff) }, 0 },
		{ "zen4", { X86_CODE(0x44, NEAR_AND_FAR_DRAM), X86_CODE(0x72, 0x1f) }, 0 },
		/* l2_fill_rsp_src */
		{ "zen5", { X86_CODE(0x165, NEAR_AND_FAR_DRAM) }, 0 },
		{ "intel", { LONGEST_LAT_CACHE_MISS }, 0 },
		/* OFFCORE_RESPONSE.PF_L3_DATA_RD.L3_MISS.ANY_SNOOP, and the same for PF_L3_RFO */
		{ "skx",
		  { LONGEST_LAT_CACHE_MISS, X86_CODE(0xb7, 1) },
		  0x3fbc000080 | 0x3fbc000100 },
		/* OCR.HWPF_L3.L3_MISS */
		{ "icx", { LONGEST_LAT_CACHE_MISS, X86_CODE(0xb7, 1) }, 0x94002380 },
		{ "spr", { LONGEST_LAT_CACHE_MISS, X86_CODE(0x2a, 1) }, 0x94002380 },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(lists); i++) {
		const char *name =
			formatted("%s-%s", lists[i / 2].family, i % 2 ? "pessimistic" : "reads");
		struct model model;

		assert_ok(model_parse(name, false, &model));
		for (size_t at = 0; at < ARRAY_SIZE(lists->configs); at++) {
			assert_int_equal(model.terms[at].event.config, lists[i / 2].configs[at]);
			assert_true(at >= model.count || model.terms[at].weight == (i % 2 ? 2 : 1));
		}
		assert_int_equal(model.terms[1].event.config1, lists[i / 2].response);
	}
}

TEST(a_model_with_prefetches_is_reduced_for_one_counter)
{
	struct model model;

	assert_ok(model_parse("zen3-pessimistic", true, &model));
	assert_string_equal(scoped(model_formula(&model)), "2*dram_fills");
	assert_true(model.is_reduced);
	assert_ok(model_parse("zen5", true, &model));
	assert_false(model.is_reduced);
}

TEST(formulas_are_read_and_written_alike)
{
	static const char *const bad[] = {
		"",	    "cycles +",	  "0*cycles", "-1*cycles", "1/0*cycles",	  "2*",
		"cycles*2", "nan*cycles", "a76-bold", "12",	   "r1+r2+r3+r4+r5+r6+r7"
	};
	struct model model;

	for (const struct known_model *known = model_table; known->name; known++) {
		assert_ok(model_parse(known->name, false, &model));
		assert_string_equal(scoped(model_formula(&model)), known->formula);
	}
	assert_ok(model_parse(" 0.25 * r4009+3/2*cycles:u", false, &model));
	assert_string_equal(scoped(model_formula(&model)), "1/4*r4009 + 1.5*cycles:u");
	assert_int_equal(model.terms[0].event.config, 0x4009);
	assert_int_equal(model.terms[1].event.levels, PMU_USER);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_error(model_parse(bad[i], false, &model), STATUS_USAGE, "give a name");
}

TEST(an_event_has_the_levels_that_its_name_asks_for)
{
	static const struct {
		const char *name;
		uint64_t config;
		unsigned int levels;
	} cases[] = {
		{ "page-faults", PERF_COUNT_SW_PAGE_FAULTS, 0 },
		{ "l2d_cache_refill:k", 0x17, PMU_KERNEL },
		{ "r4009:k:u", 0x4009, PMU_USER | PMU_KERNEL },
		/* Only libpfm4 has this one. */
		{ "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS, 0 },
		{ "cpu-migrations:u", PERF_COUNT_SW_CPU_MIGRATIONS, PMU_USER },
		{ "cpu-migrations:k=1", PERF_COUNT_SW_CPU_MIGRATIONS, PMU_KERNEL },
		{ "cpu-migrations:u=1:k", PERF_COUNT_SW_CPU_MIGRATIONS, PMU_USER | PMU_KERNEL },
	};
	struct pmu_event event;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(pmu_find(cases[i].name, &event));
		assert_int_equal(event.config, cases[i].config);
		assert_int_equal(event.levels, cases[i].levels);
	}
	assert_error(pmu_find(":u", &event), STATUS_USAGE, "unknown event");
	assert_error(pmu_find("cycles:x", &event), STATUS_USAGE, "unknown event");
}

static const char *family(const char *type, const char *cpuinfo, const char *board)
{
	const struct model_family *found = model_family_of(type, cpuinfo, board);

	return found ? found->multi_counter : "none";
}

#define X86(vendor, family, model)                                                                \
	"vendor_id\t: " vendor "\ncpu family\t: " #family "\nmodel name\t: 7\nmodel\t\t: " #model \
	"\n"

TEST(the_processor_chooses_the_model)
{
	assert_string_equal(family("Cortex-A57", "", ""), "a53-exact");
	assert_string_equal(family("Cortex-A55", "", ""), "a55-moderate1");
	assert_string_equal(family("Cortex-A76", "", "rockchip,rk3588,"), "a76-moderate1");
	assert_string_equal(family("Cortex-A78", "", ""), "a78-moderate1");
	assert_string_equal(family("Cortex-A78AE", "", "nvidia,p3701,nvidia,tegra234,"),
			    "orin-moderate1");
	assert_string_equal(family("Cortex-A720", "", ""), "none");
	assert_string_equal(family("P-core", X86("GenuineIntel", 6, 151), ""), "intel-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 23, 1), ""), "none");
	assert_string_equal(family("core", X86("AuthenticAMD", 23, 49), ""), "zen2-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 25, 1), ""), "zen3-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 25, 80), ""), "zen3-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 25, 17), ""), "zen4-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 25, 97), ""), "zen4-pessimistic");
	assert_string_equal(family("core", X86("AuthenticAMD", 26, 2), ""), "zen5-pessimistic");
	assert_string_equal(family("core", X86("GenuineIntel", 6, 85), ""), "skx-pessimistic");
	assert_string_equal(family("core", X86("GenuineIntel", 6, 106), ""), "icx-pessimistic");
	assert_string_equal(family("core", X86("GenuineIntel", 6, 207), ""), "spr-pessimistic");
}

TEST(a_count_is_reliable_within_15_percent_of_eighths)
{
	static const double reliable[][2] = { { 0, 0 },		{ 0.018, 0 },	{ 0.107, 0.125 },
					      { 0.143, 0.125 }, { 0.22, 0.25 }, { 0.97, 1 },
					      { 0.43, 0.375 },	{ 4.13, 4.125 } };
	static const double unreliable[] = { 0.02, 0.06, 0.105, 0.145, 0.21, 0.3 };

	for (size_t i = 0; i < ARRAY_SIZE(reliable); i++)
		assert_true(event_accuracy_fraction(reliable[i][0]) == reliable[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(unreliable); i++)
		assert_true(isnan(event_accuracy_fraction(unreliable[i])));
	assert_true(event_accuracy_steady_fraction((struct estimate){ 2.02, 1.8, 2.2 }) == 2);
	assert_true(isnan(event_accuracy_steady_fraction((struct estimate){ 2.6, 1.73, 2.97 })));
}

static void add_row(struct event_accuracy *accuracy, const char *name, double read, double modify,
		    double write, double cached)
{
	struct event_row row = { .available = read || modify || write, .cached_ratio = cached };

	assert_ok(pmu_find(name, &row.event));
	for (int op = 0; op < EVENT_ACCURACY_OPS; op++)
		row.ratios[op].value = NAN;
	row.ratios[KPROFILER_OP_READ] = (struct estimate){ read, read, read };
	row.ratios[KPROFILER_OP_MODIFY] = (struct estimate){ modify, modify, modify };
	row.ratios[KPROFILER_OP_WRITE] = (struct estimate){ write, write, write };
	row.ratios[KPROFILER_OP_PREFETCH_L3].value = 0;
	vec_append(&accuracy->rows, row);
}

/* The columns of the Cortex-A78AE. */
static struct event_accuracy table_one(double write_weight)
{
	struct event_accuracy accuracy = { .write_weight = write_weight };

	add_row(&accuracy, "mem_access", 1, 1, 4, 1);
	add_row(&accuracy, "l2d_cache_wr", 1, 1, 1, 0);
	add_row(&accuracy, "l2d_cache_refill", 0.5, 0, 0, 0);
	add_row(&accuracy, "l3d_cache_refill", 1, 1, 0, 0);
	add_row(&accuracy, "bus_access_wr", 0.5, 4, 4, 0);
	add_row(&accuracy, "l3d_cache_wb", 0, 0, 0, 0);
	scoped(accuracy.rows.at);
	return accuracy;
}

static struct model_score score_of(const struct event_accuracy *accuracy, const char *name)
{
	struct model_score model_score;
	struct model model;

	assert_ok(model_parse(name, false, &model));
	assert_true(event_accuracy_score(accuracy, &model, &model_score));
	return model_score;
}

TEST(models_overestimate_as_the_paper_says)
{
	struct event_accuracy even = table_one(1), orin = table_one(1.0 / 3);

	assert_true(score_of(&even, "7").safe && score_of(&even, "8").safe &&
		    score_of(&even, "9").safe);
	assert_true(score_of(&even, "7").ratios[KPROFILER_OP_WRITE] == 2);
	assert_true(score_of(&even, "7").ratios[KPROFILER_OP_MODIFY] == 1);
	assert_true(score_of(&even, "8").ratios[KPROFILER_OP_READ] == 2);
	assert_true(score_of(&even, "8").ratios[KPROFILER_OP_WRITE] == 1);
	assert_true(score_of(&even, "9").max == 1.125);
	assert_false(score_of(&even, "10").safe || score_of(&even, "11").safe);
	assert_true(score_of(&orin, "10").safe && score_of(&orin, "11").safe);
	assert_false(score_of(&even, "1000*l3d_cache_refill").safe);
}

static const struct rated_model *recommended(const struct counters_result *result,
					     const char *policy)
{
	vec_each(model, &result->models) {
		if (strcmp(model->recommended ?: "", policy) == 0)
			return model;
	}
	fail_msg("nothing is recommended for %s", policy);
	return NULL;
}

TEST(known_models_are_recommended_and_an_unknown_core_gets_fitted_ones)
{
	CLEANUP(result_deinit) struct counters_result known = { .head.kind = &counters_kind };
	CLEANUP(result_deinit) struct counters_result unknown = { .head.kind = &counters_kind };
	struct event_accuracy accuracy = table_one(1);
	struct core core = { 4, .type = { "Cortex-A78AE" } };

	model_recommend(&accuracy, &core, model_family_of(core.type.text, "", "nvidia,tegra234"),
			NULL, &known);
	assert_string_equal(recommended(&known, "memguard")->name, "a78-pessimistic");
	assert_string_equal(recommended(&known, "mempol")->name, "a78-moderate2");
	assert_int_equal(known.models.count, 5);
	assert_string_equal(known.events.at[0].verdict, "reliable");
	assert_string_equal(known.events.at[23].verdict, "unavailable");
	assert_true(isnan(known.events.at[23].fraction));

	model_recommend(&accuracy, &core, NULL, NULL, &unknown);
	assert_string_equal(recommended(&unknown, "memguard")->formula, "2*l2d_cache_wr");
	assert_string_equal(recommended(&unknown, "mempol")->formula,
			    "l3d_cache_refill + 1/4*bus_access_wr");
}

TEST(a_fit_is_safe_as_printed_or_there_is_none)
{
	struct random random = { 1 };
	int fits = 0;

	for (int i = 0; i < 300; i++) {
		struct event_accuracy accuracy = {
			.write_weight = 0.2 + (double)random_below(&random, 100) / 50
		};
		struct model model;

		for (int row = 0; row < 3; row++) {
			double ratios[3];

			for (int op = 0; op < 3; op++)
				ratios[op] = (double)(random_below(&random, 2) *
						      random_below(&random, 400)) /
					     100;
			add_row(&accuracy, formatted("r%d", row), ratios[0], ratios[1], ratios[2],
				0);
		}
		scoped(accuracy.rows.at);
		if (!event_accuracy_fit(&accuracy, i % 2, &model))
			continue;
		fits++;
		assert_between(score_of(&accuracy, scoped(model_formula(&model))).min, 1 - 1e-6,
			       1.002);
	}
	assert_between(fits, 50, 250);
}

TEST(a_budget_needs_its_unit)
{
	static const char *const bad[] = { "0MB/s", "100", "100M",  "100MB", "-1MB/s", "0%",
					   "%",	    "/s",  "2TB/s", "1e3/s", "1Mb/s" };
	struct amount amount;

	assert_true(amount_parse("1.5GB/s", &amount) && amount.value == 1.5e9 &&
		    amount.unit == AMOUNT_BYTES);
	assert_true(amount_parse("5k/s", &amount) && amount.value == 5e3 &&
		    amount.unit == AMOUNT_EVENTS);
	assert_true(amount_parse("25%", &amount) && amount.value == 0.25 &&
		    amount.unit == AMOUNT_SHARE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(amount_parse(bad[i], &amount));
}
