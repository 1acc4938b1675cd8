#include "effects/seccomp_filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "effects/syscall_rules.h"

/*
 * The most descriptors that the filter compares with, since a BPF jump spans at most 255
 * instructions. With more, a call on any descriptor needs a stop.
 */
#define MAX_SHARED_FDS 100

static void add_instruction(filter_program *program, int code, uint32_t value, size_t if_true,
			    size_t if_false)
{
	vec_push(program, (uint16_t)code, (uint8_t)if_true, (uint8_t)if_false, value);
}

static void add_return(filter_program *program, uint32_t action)
{
	add_instruction(program, BPF_RET | BPF_K, action, 0, 0);
}

/* Loads 32 bits. Both architectures are little-endian, so these are an argument's low half. */
static void add_load(filter_program *program, size_t offset)
{
	add_instruction(program, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

#define ARGUMENT(index) (offsetof(struct seccomp_data, args) + (index) * sizeof(uint64_t))

/* Adds code that allows the call unless its @argument passes @test against one of the @values. */
static void allow_unless(filter_program *program, const struct syscall_rule *rule, int argument,
			 int test, const uint32_t *values, size_t count)
{
	add_instruction(program, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)rule->number, 0, count + 3);
	add_load(program, ARGUMENT(argument));
	for (size_t i = 0; i < count; i++)
		add_instruction(program, BPF_JMP | test | BPF_K, values[i], count - i, 0);
	add_return(program, SECCOMP_RET_ALLOW);
	add_return(program, SECCOMP_RET_TRACE);
}

/* Adds code that allows any call whose instruction ends at @pc. */
static void allow_from(filter_program *program, remote_addr pc)
{
	size_t low_half = offsetof(struct seccomp_data, instruction_pointer);

	add_load(program, low_half);
	add_instruction(program, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)pc, 0, 3);
	add_load(program, low_half + sizeof(uint32_t));
	add_instruction(program, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(pc >> 32), 0, 1);
	add_return(program, SECCOMP_RET_ALLOW);
}

static bool needs_no_stop(const struct sandbox *sandbox, enum rule_kind kind)
{
	/* A snapshot checks mprotect() against the memory that it has protected. */
	if (kind == RULE_PROCESS || kind == RULE_CLOCK || kind == RULE_FUTEX ||
	    kind == RULE_MPROTECT)
		return !sandbox->is_fork;
	return kind == RULE_HARMLESS ||
	       (kind == RULE_LOOKUP && overlay_is_empty(&sandbox->overlay));
}

filter_program sandbox_filter(const struct sandbox *sandbox, const descriptor_list *shared_fds,
			      bool trusts_reading, const struct syscall_set *seen_calls,
			      remote_addr scratch)
{
	static const uint32_t advice[] = { MADV_REMOVE, MADV_HWPOISON, MADV_HWPOISON + 1 };
	uint32_t fds[MAX_SHARED_FDS];
	filter_program program = { 0 };

	for (size_t i = 0; i < shared_fds->count && i < MAX_SHARED_FDS; i++)
		fds[i] = shared_fds->at[i].fd;
	add_load(&program, offsetof(struct seccomp_data, arch));
	add_instruction(&program, BPF_JMP | BPF_JEQ | BPF_K, ARCH_AUDIT, 1, 0);
	add_return(&program, SECCOMP_RET_TRACE);
	if (scratch)
		allow_from(&program, scratch + ARCH_SYSCALL_BYTES);
	add_load(&program, offsetof(struct seccomp_data, nr));
	for (const struct syscall_rule *rule = syscall_rules;
	     rule < syscall_rules + syscall_rule_count; rule++) {
		bool depends_on_fd = rule->kind >= RULE_READ && rule->kind <= RULE_CHANGE;

		/* bbprof's own code in the target calls madvise(). */
		if (seen_calls && !seen_calls->has[rule->number] && rule->kind != RULE_MADVISE)
			continue;
		if (needs_no_stop(sandbox, rule->kind)) {
			add_instruction(&program, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)rule->number,
					0, 1);
			add_return(&program, SECCOMP_RET_ALLOW);
		} else if (depends_on_fd && shared_fds->count <= MAX_SHARED_FDS) {
			allow_unless(&program, rule, 0, BPF_JEQ, fds, shared_fds->count);
		} else if (rule->kind == RULE_MADVISE) {
			allow_unless(&program, rule, 2, BPF_JEQ, advice, ARRAY_SIZE(advice));
		} else if (rule->kind == RULE_MMAP) {
			allow_unless(&program, rule, 3, BPF_JSET, &(uint32_t){ MAP_SHARED }, 1);
		} else if (rule->kind == RULE_OPEN && rule->flags && trusts_reading) {
			allow_unless(&program, rule, rule->flags, BPF_JSET,
				     &(uint32_t){ O_ACCMODE | O_CREAT | O_TRUNC }, 1);
		}
	}
	add_return(&program, SECCOMP_RET_TRACE);
	return program;
}
