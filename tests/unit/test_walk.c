/* The access loops touch exactly the bytes that they count, seen from outside the loops. */
#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "kprofiler/shared/slice.h"
#include "stats/random.h"
#include "stress/access_ops.h"
#include "support.h"

#define LINE KPROFILER_LINE_BYTES
#define LINE_WORDS (LINE / 8)
/* A walk starts this far into the arena, and as much follows it. */
#define MARGIN_LINES 8
#define MAX_LINES 300
#define ARENA_LINES (MAX_LINES + 2 * MARGIN_LINES)
#define ARENA_BYTES (64 << 10)

static uint64_t arena[ARENA_BYTES / 8] __attribute__((aligned(ARENA_BYTES)));
static uint64_t *const start = arena + MARGIN_LINES * LINE_WORDS;

/* Gives @check every operation from @first to @last, with all vectors, patterns and flushing. */
static void for_all(int first, int last, int rounds, uint64_t max_lines,
		    void (*check)(const struct kprofiler_access *access, struct random *random))
{
	struct random random = { 7 };
	int checked = 0;

	for (int op = first; op <= last; op++) {
		for (int variant = 0; variant < 18 * rounds; variant++) {
			struct kprofiler_access access = { op, variant % 3, variant / 3 % 3,
							   .flushed = variant / 9 % 2 };
			uint64_t lines = 1 + random_below(&random, max_lines >> walk_copies(op));

			access.bytes = lines * access_unit_bytes(op);
			if (access.pattern == KPROFILER_PATTERN_STRIDED)
				access.stride_bytes = LINE * (1 + random_below(&random, lines));
			if (walk_check(&access) == -EOPNOTSUPP)
				continue;
			assert_int_equal(walk_check(&access), 0);
			check(&access, &random);
			checked++;
		}
	}
	assert_true(checked >= 6 * rounds * (last - first));
}

static void advance_in_pieces(struct walk *walk, uint64_t lines, struct random *random)
{
	for (uint64_t piece; lines; lines -= piece) {
		piece = 1 + random_below(random, lines);
		walk_advance(walk, piece);
	}
}

static uint64_t word_after(const struct kprofiler_access *access, size_t word, uint64_t iterations)
{
	size_t first = start - arena, words = access->bytes / 8;

	if (word < first || word >= first + words)
		return word;
	switch (access->op) {
	case KPROFILER_OP_WRITE:
	case KPROFILER_OP_WRITE_NT:
		return UINT64_MAX;
	case KPROFILER_OP_MODIFY:
	case KPROFILER_OP_MODIFY_NT:
		return word + iterations;
	case KPROFILER_OP_COPY:
	case KPROFILER_OP_COPY_NT:
		return word < first + words / 2 ? word : word - words / 2;
	case KPROFILER_OP_ZERO:
		return 0;
	default:
		return word;
	}
}

static void check_contents(const struct kprofiler_access *access, struct random *random)
{
	struct walk walk;

	for (size_t word = 0; word < ARENA_LINES * LINE_WORDS; word++)
		arena[word] = word;
	walk_init(&walk, start, access);
	for (uint64_t iterations = 1; iterations <= 7; iterations += 6) {
		advance_in_pieces(&walk, (iterations - 1 ?: 1) * walk.iteration_lines, random);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		for (size_t word = 0; word < ARENA_LINES * LINE_WORDS; word++) {
			if (arena[word] != word_after(access, word, iterations))
				fail_msg("%s left word %zu wrong", access_op_names[access->op],
					 word);
		}
	}
}

TEST(an_iteration_changes_exactly_the_bytes_of_its_buffer)
{
	for_all(KPROFILER_OP_READ, KPROFILER_OP_ZERO, 3, MAX_LINES, check_contents);
	for_all(KPROFILER_OP_READ, KPROFILER_OP_ZERO, 3, 8, check_contents);
}

/* With the arena closed, every load and store faults, and tells where it starts. */
static volatile uint8_t accesses[ARENA_BYTES];

#ifdef __x86_64__
#define TRAP_FLAG 0x100

static uint64_t instruction_bytes(const struct kprofiler_access *access)
{
	return 16 << access->vectors;
}

static void get_past(ucontext_t *context, bool faulted)
{
	mprotect(arena, sizeof(arena), faulted ? PROT_READ | PROT_WRITE : PROT_NONE);
	context->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
}
#else
static uint64_t instruction_bytes(UNUSED const struct kprofiler_access *access)
{
	return 32;
}

static void get_past(ucontext_t *context, UNUSED bool faulted)
{
	context->uc_mcontext.pc += 4;
}
#endif

static void on_access(int signal, siginfo_t *info, void *context)
{
	size_t offset = (uintptr_t)info->si_addr - (uintptr_t)arena;

	if (signal == SIGSEGV && offset >= sizeof(arena))
		abort();
	if (signal == SIGSEGV)
		accesses[offset]++;
	get_past(context, signal == SIGSEGV);
}

static void check_accesses(const struct kprofiler_access *access, struct random *random)
{
	struct sigaction action = { .sa_sigaction = on_access, .sa_flags = SA_SIGINFO }, usual[2];
	uint64_t width = instruction_bytes(access), touched_bytes = 0;
	bool modifies = access->op == KPROFILER_OP_MODIFY || access->op == KPROFILER_OP_MODIFY_NT;
	struct walk walk;

	if (access->flushed)
		return;
	walk_init(&walk, start, access);
	memset((void *)accesses, 0, sizeof(accesses));
	sigaction(SIGSEGV, &action, &usual[0]);
	sigaction(SIGTRAP, &action, &usual[1]);
	mprotect(arena, sizeof(arena), PROT_NONE);
	advance_in_pieces(&walk, walk.iteration_lines, random);
	mprotect(arena, sizeof(arena), PROT_READ | PROT_WRITE);
	sigaction(SIGSEGV, &usual[0], NULL);
	sigaction(SIGTRAP, &usual[1], NULL);

	for (uint64_t at = 0; at < ARENA_LINES * LINE; at++) {
		bool inside = at - MARGIN_LINES * LINE < access->bytes && at % width == 0;

		if (accesses[at] != inside << modifies)
			fail_msg("%s took byte %d %d times", access_op_names[access->op], (int)at,
				 accesses[at]);
		touched_bytes += accesses[at] * width;
	}
	assert_int_equal(touched_bytes, walk.iteration_lines * access_counted_bytes(access->op));
}

TEST(an_iteration_loads_and_stores_exactly_the_bytes_that_it_counts)
{
	for_all(KPROFILER_OP_READ, KPROFILER_OP_COPY_NT, 1, 40, check_accesses);
}

/* The level of the prefetch that @child is about to execute, and its address; or 0. */
static int decode_prefetch(pid_t child, uintptr_t *address)
{
	struct user_regs_struct regs;

	ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) });
#ifdef __x86_64__
	uint32_t code = ptrace(PTRACE_PEEKTEXT, child, regs.rip, 0);

	*address = regs.rax;
	return (code & 0xe7ffff) == 0x00180f ? (int)(code >> 19 & 3) : 0;
#else
	uint32_t code = ptrace(PTRACE_PEEKTEXT, child, regs.pc, 0);

	*address = regs.regs[(code >> 5 & 31) % 31];
	return (code & 0xfffffc19) == 0xf9800000 ? (int)(code >> 1 & 3) + 1 : 0;
#endif
}

/* A prefetch leaves no trace, so a child is stepped through the lap. */
static void check_prefetches(const struct kprofiler_access *access, struct random *random)
{
	int seen[ARENA_LINES] = { 0 }, status;
	struct walk walk;

	if (access->flushed || access->vectors != walk_widest_vectors())
		return;
	walk_init(&walk, start, access);

	pid_t child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		advance_in_pieces(&walk, walk.iteration_lines, random);
		kill(getpid(), SIGKILL);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		uintptr_t address;
		int level = decode_prefetch(child, &address);

		if (level && address - (uintptr_t)arena < ARENA_LINES * LINE)
			seen[(address - (uintptr_t)arena) / LINE] += 1 << 4 * level;
		ptrace(PTRACE_SINGLESTEP, child, 0, 0);
	}
	for (uint64_t line = 0; line < ARENA_LINES; line++)
		assert_int_equal(seen[line],
				 (line - MARGIN_LINES < walk.iteration_lines)
					 << 4 * (access->op - KPROFILER_OP_PREFETCH_L1 + 1));
}

TEST(an_iteration_prefetches_each_line_once_to_its_level)
{
	for_all(KPROFILER_OP_PREFETCH_L1, KPROFILER_OP_PREFETCH_L3, 1, 30, check_prefetches);
}

static void check_chain(const struct kprofiler_access *access, struct random *random)
{
	bool seen[MAX_LINES] = { false };
	uint64_t *at = start;
	struct walk walk;

	memset(arena, 0, sizeof(arena));
	walk_init(&walk, start, access);
	while (!walk_prepare(&walk, 1 + random_below(random, 50)))
		;
	for (uint64_t step = 0; step < walk.iteration_lines; step++) {
		size_t line = (at - start) / LINE_WORDS;

		assert_in_range(line, 0, walk.iteration_lines - 1);
		assert_false(seen[line]);
		seen[line] = true;
		assert_ptr_equal(walk.link, at);
		at = *(uint64_t **)at;
		walk_advance(&walk, 1);
	}
	assert_ptr_equal(at, start);
	advance_in_pieces(&walk, 2 * walk.iteration_lines, random);
	assert_ptr_equal(walk.link, start);
	assert_false(walk.broken);
}

TEST(a_chase_visits_every_line_once)
{
	for_all(KPROFILER_OP_CHASE, KPROFILER_OP_CHASE, 20, MAX_LINES, check_chain);
}

/* Each line of a modify is marked with the turn in which it was taken. */
static uint32_t *order_of(struct kprofiler_access access, uint64_t *buffer)
{
	uint32_t lines = access.bytes / LINE, *order = scoped(xcalloc(lines, sizeof(*order)));
	struct walk walk;

	walk_init(&walk, memset(buffer, 0, access.bytes), &access);
	walk_prepare(&walk, lines);
	for (uint32_t turn = 0; turn < lines; turn++) {
		if (access.op == KPROFILER_OP_CHASE)
			order[turn] = ((uint64_t *)walk.link - buffer) / LINE_WORDS;
		walk_advance(&walk, 1);
		if (access.op == KPROFILER_OP_CHASE)
			continue;
		while (buffer[order[turn] * LINE_WORDS] != 1)
			order[turn]++;
		buffer[order[turn] * LINE_WORDS] = 0;
	}
	return order;
}

TEST(a_stride_goes_down_one_column_after_the_other)
{
	struct kprofiler_access access = { KPROFILER_OP_MODIFY, KPROFILER_PATTERN_STRIDED,
					   .bytes = 8 * LINE, .stride_bytes = 3 * LINE };
	const uint32_t wanted[] = { 0, 3, 6, 1, 4, 7, 2, 5 };

	assert_memory_equal(order_of(access, arena), wanted, sizeof(wanted));
	access.op = KPROFILER_OP_CHASE;
	assert_memory_equal(order_of(access, arena), wanted, sizeof(wanted));
}

TEST(a_random_order_has_no_step_to_predict)
{
	static const int ops[] = { KPROFILER_OP_MODIFY, KPROFILER_OP_CHASE };

	for (uint32_t lines = 1024; lines >= 512; lines -= 128) {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
			uint32_t *order = order_of(
				(struct kprofiler_access){ ops[i], KPROFILER_PATTERN_RANDOM,
							   .bytes = lines * LINE },
				arena);
			uint32_t repeats = 0, neighbors = 0;

			for (uint32_t turn = 2; turn < lines; turn++) {
				uint32_t step = order[turn] - order[turn - 1];

				repeats += step == order[turn - 1] - order[turn - 2];
				neighbors += step + 1 <= 2;
			}
			assert_between(repeats, 0, lines / 20.0);
			assert_between(neighbors, 0, lines / 20.0);
		}
	}
}

TEST(a_chase_stops_at_a_link_that_leaves_the_buffer)
{
	struct kprofiler_access access = { KPROFILER_OP_CHASE, .bytes = 4 * LINE };
	struct walk walk;

	walk_init(&walk, start, &access);
	assert_true(walk_prepare(&walk, 4));
	start[2 * LINE_WORDS] = (uintptr_t)(start + 4 * LINE_WORDS);
	walk_advance(&walk, 100);
	assert_true(walk.broken);
	assert_false(walk_is_for(&walk, &access));
}

TEST(a_slice_tallies_every_line_that_it_took)
{
	struct kprofiler_lane lane = { { KPROFILER_OP_MODIFY, .bytes = 100 * LINE },
				       .observed = 1 };
	uint64_t taken = 0;
	struct slice slice;
	struct walk walk;

	walk_init(&walk, memset(arena, 0, sizeof(arena)), &lane.access);
	slice_init(&slice, 1, 1, 100000, 1ULL << 40);
	assert_true(slice_barrier(&slice));

	struct kprofiler_tally tally = slice_run(&slice, &lane, &walk);

	for (int line = 0; line < 100; line++)
		taken += arena[line * LINE_WORDS];
	assert_int_equal(tally.lines + tally.untimed_lines, taken);
	assert_true(tally.lines && tally.untimed_lines && tally.ticks >= slice.ticks);
	assert_false(slice_is_invalid(&slice));
}

TEST(a_core_that_never_comes_or_never_ends_spoils_the_slice)
{
	struct kprofiler_lane lane = { .access.bytes = LINE,
				       .pace = 100ULL << KPROFILER_PACE_SHIFT };
	struct slice slice;
	struct walk walk;

	slice_init(&slice, 2, 1, 1000, 1000);
	assert_false(slice_barrier(&slice));
	slice_init(&slice, 1, 1, 1000, 1000);
	slice_idle(&slice);
	assert_true(slice_is_invalid(&slice));

	walk_init(&walk, arena, &lane.access);
	slice_init(&slice, 1, 1, 100000, 100000);

	struct kprofiler_tally tally = slice_run(&slice, &lane, &walk);

	assert_true(slice_is_invalid(&slice));
	/* A paced lane is never ahead by more than a line. */
	assert_between(tally.lines, 0, (double)tally.ticks / 100 + 1);
}
