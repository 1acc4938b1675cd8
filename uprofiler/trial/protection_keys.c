#include "trial/protection_keys.h"

#include "util/file.h"
#include "util/text.h"

#define KEY_FIELD "ProtectionKey:"

static struct error *remove_key(struct run *run, const struct vma *vma)
{
	struct syscall call = { SYS_pkey_mprotect,
				.args = { vma->range.start, vma->range.end - vma->range.start,
					  vma->prot, 0 } };

	return remote_syscall(&run->tracee, run->tid, &call, "remove a protection key in a trial");
}

struct error *protection_keys_remove(struct run *run)
{
	if (!run->uses_protection_keys)
		return NULL;

	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, run->tid, MAPS_BRIEF));

	AUTO_FREE char *smaps = file_read("/proc/%d/smaps", run->tid);
	const struct vma *vma = NULL;

	/* Each mapping has a line that starts with "START-END", and then lines of fields. */
	for (char *rest = smaps, *line; (line = strsep(&rest, "\n"));) {
		char *end;
		remote_addr start = strtoull(line, &end, 16);

		if (*end == '-')
			vma = maps_find(&maps, start);
		else if (vma && text_starts_with(line, KEY_FIELD) &&
			 strtol(line + strlen(KEY_FIELD), NULL, 10))
			TRY(remove_key(run, vma));
	}
	return NULL;
}
