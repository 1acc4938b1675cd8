#include "live/injected_code.h"

#include <elf.h>
#include <sys/param.h>
#include <sys/ptrace.h>

#include "arch/clock_stub.h"
#include "memmap/maps.h"
#include "ptrace/breakpoint.h"

/* Calls that return to further places are timed by the tracer. */
#define MAX_STUBS 64
/* Stubs lie this far apart, so that the address after one's trap is not in the next. */
#define STUB_STRIDE_BYTES (ARCH_CLOCK_STUB_BYTES + ARCH_TRAP_BYTES)
/* The usual value of vm.mmap_min_addr. */
#define LOWEST_ADDRESS 0x10000
/* More than the largest XSAVE area. */
#define MAX_REGSET_BYTES 32768

REMOTE_BLOB(call, "uprofiler/live/call_job.payload.bin")

static struct error *keep_from_children(struct tracee *tracee, pid_t tid, remote_addr start,
					uint64_t bytes)
{
	return remote_advise(tracee, tid, (struct range){ start, start + bytes }, MADV_DONTFORK,
			     &(bool){ false });
}

struct error *injected_code_load(struct injected_code *code, struct tracee *tracee, pid_t tid,
				 size_t pages)
{
	TRY(remote_load(tracee, tid, call_blob(), sizeof(struct call_job) + cold_job_bytes(pages),
			&code->payload));
	code->job_capacity = pages;
	return keep_from_children(tracee, tid, code->payload.code, code->payload.bytes);
}

static bool is_stub_page(const struct injected_code *code, remote_addr page)
{
	vec_each(known, &code->stub_pages) {
		if (*known == page)
			return true;
	}
	return false;
}

/* Maps @page for stubs unless that is done. Sets *@is_ours to false if the program uses it. */
static struct error *map_stub_page(struct injected_code *code, struct tracee *tracee, pid_t tid,
				   remote_addr page, bool *is_ours)
{
	struct syscall map = { SYS_mmap,
			       .args = { page, page_bytes(), PROT_READ | PROT_EXEC,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1 } };

	*is_ours = is_stub_page(code, page);
	if (*is_ours)
		return NULL;

	struct error *error = remote_syscall(tracee, tid, &map, "map memory in the target");

	if (syscall_failed(map.result)) {
		error_free(error);
		return NULL;
	}
	TRY(error);
	vec_push(&code->stub_pages, page);
	*is_ours = true;
	return keep_from_children(tracee, tid, page, page_bytes());
}

static bool is_in_range(struct range range, remote_addr address)
{
	return range.start <= address && address < range.end;
}

/* Returns the highest free page in @range that lies right below a mapping, or 0. */
static remote_addr find_free_page(pid_t tid, struct range range)
{
	CLEANUP(maps_deinit) struct maps maps;
	remote_addr found = 0, free_from = LOWEST_ADDRESS;

	error_free(maps_read(&maps, tid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		remote_addr page = vma->range.start - page_bytes();

		/* A stack needs the space below it. */
		if (vma->range.start > free_from && is_in_range(range, page) &&
		    strcmp(vma->path, "[stack]") != 0)
			found = page;
		free_from = vma->range.end;
	}
	return found;
}

/* Returns a place in @range that no stub uses, or 0. The program may still have memory there. */
static remote_addr choose_address(const struct injected_code *code, pid_t tid, struct range range)
{
	remote_addr address = range.end - range.start == 1 ? range.start : 0;

	vec_each(stub, &code->stubs) {
		remote_addr next = stub->address + STUB_STRIDE_BYTES;

		if (stub->address && is_in_range(range, next))
			address = next;
	}
	address = address ?: find_free_page(tid, range);
	vec_each(stub, &code->stubs) {
		if (MAX(address, stub->address) - MIN(address, stub->address) < STUB_STRIDE_BYTES)
			return 0;
	}
	return address;
}

struct error *injected_code_add_stub(struct injected_code *code, struct tracee *tracee, pid_t tid,
				     remote_addr site)
{
	struct range targets[2];
	size_t count = arch_jump_targets(site, targets);

	for (size_t i = 0; i < count; i++) {
		remote_addr address = choose_address(code, tid, targets[i]);
		bool is_ours = false;

		if (address)
			TRY(map_stub_page(code, tracee, tid, page_floor(address), &is_ours));
		if (is_ours)
			TRY(map_stub_page(code, tracee, tid,
					  page_floor(address + ARCH_CLOCK_STUB_BYTES - 1),
					  &is_ours));
		if (!is_ours)
			continue;
		TRY(tracee_write(tracee, address, arch_clock_stub, ARCH_CLOCK_STUB_BYTES));
		vec_push(&code->stubs, site, address);
		return NULL;
	}
	vec_push(&code->stubs, .site = site);
	return NULL;
}

static const struct clock_stub *stub_of_site(const struct injected_code *code, remote_addr site)
{
	vec_each(stub, &code->stubs) {
		if (stub->site == site)
			return stub;
	}
	return NULL;
}

bool injected_code_lacks_stub(const struct injected_code *code, remote_addr site)
{
	return code->stubs.count < MAX_STUBS && !stub_of_site(code, site);
}

bool injected_code_is_mapped(const struct injected_code *code)
{
	return code->payload.bytes || code->stub_pages.count;
}

struct error *injected_code_unmap(struct injected_code *code, struct tracee *tracee, pid_t tid)
{
	vec_each(page, &code->stub_pages)
		TRY(remote_syscall(tracee, tid,
				   &(struct syscall){ SYS_munmap, .args = { *page, page_bytes() } },
				   "unmap memory in the target"));
	if (code->payload.bytes)
		TRY(remote_unload(tracee, tid, code->payload));
	injected_code_forget(code);
	return NULL;
}

void injected_code_forget(struct injected_code *code)
{
	vec_free(&code->stubs);
	vec_free(&code->stub_pages);
	free(code->key_rights.iov_base);
	*code = (struct injected_code){ 0 };
}

struct error *injected_code_write_job(const struct injected_code *code, const struct tracee *tracee,
				      const struct cold_job *job)
{
	return tracee_write(tracee, code->payload.data + sizeof(struct call_job), job,
			    cold_job_bytes(job->count));
}

struct error *injected_code_enter(struct injected_code *code, const struct tracee *tracee,
				  pid_t tid, const struct regs *entry)
{
	struct call_job job = { .opens_keys = code->opens_keys,
				.has_tags = arch_has_memory_tags() };
	struct regs regs = *entry;

	if (code->opens_keys) {
		code->key_rights =
			(struct iovec){ code->key_rights.iov_base ?: xcalloc(1, MAX_REGSET_BYTES),
					MAX_REGSET_BYTES };
		if (ptrace(PTRACE_GETREGSET, tid, ARCH_KEYS_REGSET, &code->key_rights))
			return error_system("cannot read the target's protection keys");
	}
	_Static_assert(sizeof(*entry) <= sizeof(job.regs), "struct regs must fit the job");
	memcpy(job.regs, entry, sizeof(*entry));
	TRY(tracee_write(tracee, code->payload.data, &job, sizeof(job)));
	code->tid = tid;
	code->entry = *entry;
	code->was_turned_back = false;
	code->fault_address = 0;
	arch_set_call(&regs, code->payload.code, code->payload.data, code->payload.data);
	return tracee_set_regs(tid, &regs);
}

uint64_t injected_code_start_ticks(const struct injected_code *code, const struct tracee *tracee)
{
	uint64_t ticks = 0;

	error_free(tracee_read(tracee, code->payload.data + offsetof(struct call_job, start_ticks),
			       &ticks, sizeof(ticks)));
	return ticks;
}

struct error *injected_code_link(struct injected_code *code, struct tracee *tracee,
				 remote_addr site)
{
	const struct clock_stub *stub = stub_of_site(code, site);

	if (!stub || !stub->address)
		return breakpoint_arm(tracee, site);
	code->linked_site = site;
	return breakpoint_add_jump(tracee, site, stub->address);
}

struct error *injected_code_unlink(struct injected_code *code, struct tracee *tracee)
{
	remote_addr site = code->linked_site;

	code->linked_site = 0;
	return breakpoint_is_armed(tracee, site) ? breakpoint_remove_jump(tracee, site) : NULL;
}

/* Returns the stub that holds @pc or ends at it, as after its trap; or NULL. */
static const struct clock_stub *stub_at(const struct injected_code *code, remote_addr pc)
{
	vec_each(stub, &code->stubs) {
		if (stub->address && pc - stub->address <= ARCH_CLOCK_STUB_BYTES)
			return stub;
	}
	return NULL;
}

bool injected_code_contains(const struct injected_code *code, remote_addr pc)
{
	return pc - code->payload.code < code->payload.bytes || stub_at(code, pc);
}

uint64_t injected_code_leave(struct injected_code *code, const struct tracee *tracee,
			     struct regs *regs, const siginfo_t *fault)
{
	const struct clock_stub *stub = stub_at(code, arch_pc(regs));
	uint64_t saved[CLOCK_STUB_SAVED_WORDS] = { 0 };

	if (!stub) {
		*regs = code->entry;
		code->was_turned_back = true;
		if (code->opens_keys)
			ptrace(PTRACE_SETREGSET, code->tid, ARCH_KEYS_REGSET, &code->key_rights);
		if (fault && fault->si_signo == SIGSEGV && fault->si_code == SEGV_PKUERR &&
		    !code->opens_keys)
			code->opens_keys = true;
		else if (fault)
			code->fault_address = page_floor(arch_fault_address(fault));
		return 0;
	}
	error_free(tracee_read(tracee, arch_sp(regs) - sizeof(saved), saved, sizeof(saved)));

	uint64_t ticks = arch_undo_clock_stub(regs, stub->address, saved);

	arch_set_pc(regs, stub->site);
	return ticks;
}
