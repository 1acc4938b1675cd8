/* On random control flow, shared and hoisted counters come to what one for each access does. */
#include "e2e/roi_helpers.h"
#include "stats/random.h"

#define FUNCTIONS 12
#define LABELS 3

struct writer {
	FILE *file;
	struct random random;
	int function, variables, labels;
};

static int pick(struct writer *writer, int limit)
{
	return (int)random_below(&writer->random, limit);
}

static void put_statements(struct writer *writer, int depth, int loop);

static void put_block(struct writer *writer, int depth, int loop)
{
	fputs("{\n", writer->file);
	put_statements(writer, depth - 1, loop);
	fputs("}\n", writer->file);
}

/* Each access says how many bytes it is, which is the truth if it is volatile. */
static void put_access(struct writer *writer, int loop)
{
	static const char *const arrays[] = { "p",     "q", "heap",	   "global",
					      "bytes", "p", "cells[x & 3]" };
	const char *array = arrays[pick(writer, ARRAY_SIZE(arrays))];
	char *index = loop && pick(writer, 3) ? formatted("i%d", loop) : "x";

	fprintf(writer->file, "%s(%s, %s);\n", pick(writer, 2) ? "GET" : "PUT", array, index);
}

static void put_loop(struct writer *writer, int depth, int loop)
{
	int own = ++writer->variables, kind = pick(writer, 6);

	if (kind == 5) {
		/* Long enough to be run in steps. */
		fprintf(writer->file,
			"for (long i%d = 0, n = 3000 + x %% 9000; i%d < n; i%d++) {\n", own, own,
			own);
		put_access(writer, own);
		put_access(writer, own);
		fputs("}\n", writer->file);
		return;
	}
	fprintf(writer->file, "for (long i%d = 0, n = %s; i%d < n%s; i%d += %d)", own,
		kind < 2	  ? formatted("%d", 1 + pick(writer, 40)) :
		kind == 2 && loop ? formatted("i%d %% 7", loop) :
				    "x % 11",
		own, kind == 4 ? " && CHANCE(9)" : "", own, 1 + pick(writer, 3));
	put_block(writer, depth, own);
}

static void put_jump(struct writer *writer, int loop)
{
	static const char *const jumps[] = { "return x", "longjmp(jump, 1)", "break", "continue" };
	int kind = pick(writer, loop ? 6 : 4);

	if (kind < 2)
		fprintf(writer->file, "if (!CHANCE(4) && fuel-- > 0) goto label%d;\n",
			pick(writer, LABELS));
	else
		fprintf(writer->file, "if (!CHANCE(%d)) %s;\n", kind == 3 ? 200 : 7,
			jumps[kind - 2]);
}

static void put_statements(struct writer *writer, int depth, int loop)
{
	for (int left = 1 + pick(writer, 4); left--;) {
		int kind = pick(writer, depth > 0 ? 12 : 5);

		if (kind < 4) {
			put_access(writer, loop);
		} else if (kind == 4) {
			pick(writer, 2) ? put_jump(writer, loop) : put_access(writer, loop);
		} else if (kind < 8) {
			put_loop(writer, depth, loop);
		} else if (kind < 10) {
			fputs("if (CHANCE(2))", writer->file);
			put_block(writer, depth, loop);
			fputs(pick(writer, 2) ? "else" : "", writer->file);
			put_block(writer, depth, loop);
		} else if (kind == 10 && writer->function) {
			fprintf(writer->file, "if (fuel-- > 0) x += %s%d(q, p, x);\n",
				pick(writer, 2) ? "f" : "pointer", pick(writer, writer->function));
		} else if (!loop && writer->labels < LABELS) {
			/* A jump into the middle of something makes loops with two entries. */
			fprintf(writer->file, "label%d:;\n", writer->labels++);
		}
	}
}

static const char prelude[] =
	"#include <setjmp.h>\n#include \"expect.h\"\n"
	"typedef KIND unsigned long word;\n"
	"static word *heap, global[1024], *cells[4]; static KIND unsigned char *bytes;\n"
	"static long fuel, got, put; static jmp_buf jump;\n"
	"#define CHANCE(n) ((x = x * 6364136223846793005UL + 1442695040888963407UL) / 4099 % (n))\n"
	"#define GET(array, at) (TALLY(got, array), x += (array)[(at) % 1024])\n"
	"#define PUT(array, at) ((array)[(at) % 1024] = x, TALLY(put, array))\n"
	"#define TALLY(sum, array) (TRUTH && (char *)(array) - (char *)heap < 16384UL ? "
	"sum += sizeof(*(array)) : 0)\n";

static void write_program(uint64_t seed)
{
	struct writer writer = { fopen("flow.c", "w"), { seed }, 0, 0, 0 };

	fputs(prelude, writer.file);
	for (; writer.function < FUNCTIONS; writer.function++) {
		writer.labels = 0;
		fprintf(writer.file,
			"static unsigned long f%d(word *p, word *q, unsigned long x) {\n",
			writer.function);
		for (int i = 0; i < 3; i++)
			put_statements(&writer, 3, 0);
		while (writer.labels < LABELS)
			fprintf(writer.file, "label%d:;\n", writer.labels++);
		fprintf(writer.file,
			"return x; }\nstatic __typeof__(f0) *volatile pointer%d = f%d;\n",
			writer.function, writer.function);
	}
	fputs("static unsigned long check;\nint main(void) {\nword local[1024] = { 0 };\n"
	      "heap = (word *)new_words(2048); bytes = (void *)(heap + 1024);\n"
	      "cells[0] = cells[3] = heap; cells[1] = global; cells[2] = local;\n"
	      "for (volatile int round = 0; round < 8; round++) {\n",
	      writer.file);
	for (int i = 0; i < FUNCTIONS; i++)
		fprintf(writer.file,
			"fuel = 20; if (!setjmp(jump)) { BBPROF_ROI_BEGIN(\"flow\");\n"
			"check += f%d(cells[round & 3], cells[round / 2], check + round);\n"
			"BBPROF_ROI_END(\"flow\"); }\n",
			i);
	fputs("}\nprintf(\"%lu\\n\", check);\n"
	      "if (TRUTH) expect(\"flow\", \"heap_bytes_read\", got), "
	      "expect(\"flow\", \"heap_bytes_written\", put);\nreturn 0; }\n",
	      writer.file);
	assert_int_equal(fclose(writer.file), 0);
}

/* The program's checksum, and its counts. */
static char *outcome(const char *mode, const char *level, double *added)
{
	static const char *const keys[] = { "calls",
					    "heap_bytes_read",
					    "heap_bytes_written",
					    "static_bytes_read",
					    "static_bytes_written",
					    "stack_bytes_read",
					    "stack_bytes_written",
					    "instructions",
					    "integer_ops" };

	cc(mode, level, "-DKIND=", "-DTRUTH=0", "-I", roi_source(""), "flow.c", "-o", "app");

	char *text = formatted("%.*s", 20, roi("./app").out);
	const json_t *region = roi_record("regions", "flow");

	*strchrnul(text, '\n') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		text = formatted("%s %s=%.0f", text, keys[i], number_at(region, keys[i]));
	assert_between(number_at(region, "heap_bytes_read"), 1000, 1e12);
	*added += number_at(region, "added_instructions");
	return text;
}

static uint64_t seeds(void)
{
	return strtoull(getenv("BBPROF_FLOW_SEEDS") ?: "6", NULL, 10);
}

static const char *prepare(uint64_t seed)
{
	use_clang();
	write_program(seed);
	return formatted("-O%d", (int)(1 + seed % 3));
}

TEST(optimized_counting_equals_naive_counting)
{
	double naive = 0, optimized = 0;

	for (uint64_t seed = 0; seed < seeds(); seed++) {
		const char *level = prepare(seed);
		char *expected = outcome("--naive", level, &naive);

		assert_string_equal(
			formatted("seed %d: %s", (int)seed, outcome("-g", level, &optimized)),
			formatted("seed %d: %s", (int)seed, expected));
	}
	assert_between(optimized, 1, naive / 2);
}

TEST(both_equal_what_the_program_counts_for_itself)
{
	for (uint64_t seed = 100; seed < 100 + seeds() / 2; seed++) {
		cc(prepare(seed), "-DKIND=volatile", "-DTRUTH=1", "-I", roi_source(""), "flow.c",
		   "-o", "app");

		struct finished run = roi("./app");

		check_expectations(run, 2);
		/* Run alone, it takes only the plain code. */
		assert_contains(
			run.out,
			succeeds(run_with((struct launch){ .program = "./app" }, "alone")).out);
	}
}
