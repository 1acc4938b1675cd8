#include "memmap/maps.h"

#include <ctype.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "util/file.h"
#include "util/text.h"

static char *next_word(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* Decodes \012 in a path. The newline is the only character that the kernel escapes. */
static void unescape(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* Parses a line of the form: START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void parse_vma(struct maps *maps, char *line)
{
	struct vma vma = { .range.start = strtoull(line, &line, 16) };

	if (*line != '-')
		return;
	vma.range.end = strtoull(line + 1, &line, 16);
	line = next_word(line);
	if (vma.range.end <= vma.range.start || strcspn(line, " ") != 4)
		return;
	vma.prot = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
		   (line[2] == 'x' ? PROT_EXEC : 0);
	vma.shared = line[3] == 's';
	vma.file_offset = strtoull(next_word(line), &line, 16);

	unsigned int major = strtoul(next_word(line), &line, 16);

	vma.device = makedev(major, strtoul(line + (*line == ':'), &line, 16));
	vma.inode = strtoull(next_word(line), &line, 10);
	line = next_word(line);
	unescape(line);
	vma.path = line;
	vec_append(&maps->vmas, vma);
}

static void parse_detail(struct vma *vma, char *line)
{
	if (text_starts_with(line, "Rss:")) {
		vma->resident = strtoull(next_word(line), NULL, 10);
	} else if (text_starts_with(line, "Referenced:")) {
		vma->referenced = strtoull(next_word(line), NULL, 10);
	} else if (text_starts_with(line, "THPeligible:")) {
		vma->may_have_huge_pages = strtoull(next_word(line), NULL, 10);
	} else if (text_starts_with(line, "VmFlags:")) {
		vma->special = strstr(line, " io") || strstr(line, " pf") || strstr(line, " ht");
		vma->wants_huge_pages = strstr(line, " hg");
		/* MAP_DROPPABLE memory is wiped too, but its owner expects that at any time. */
		vma->lost_in_fork =
			strstr(line, " dc") || (strstr(line, " wf") && !strstr(line, " dp"));
		vma->sealed = strstr(line, " sl");
		vma->is_shadow_stack = strstr(line, " ss");
		vma->has_tags = strstr(line, " mt");
	}
}

void maps_parse(struct maps *maps, char *text)
{
	*maps = (struct maps){ .text = text };
	for (char *line; (line = strsep(&text, "\n"));) {
		if (!isupper((unsigned char)*line))
			parse_vma(maps, line);
		else if (maps->vmas.count)
			parse_detail(&maps->vmas.at[maps->vmas.count - 1], line);
	}
}

struct error *maps_read(struct maps *maps, pid_t tid, enum maps_depth depth)
{
	const char *name = depth == MAPS_DETAILS ? "smaps" : "maps";
	char *text = file_read("/proc/%d/%s", tid, name);

	*maps = (struct maps){ 0 };
	if (!text && errno == EACCES)
		return error_new(
			STATUS_MACHINE, "run bbprof as root",
			"the target has forbidden debuggers to inspect it (PR_SET_DUMPABLE)");
	if (!text)
		return error_errno(STATUS_MACHINE,
				   "bbprof needs /proc, and a kernel with CONFIG_PROC_PAGE_MONITOR",
				   "cannot read the target's %s", name);
	maps_parse(maps, text);
	maps->tid = tid;
	return NULL;
}

void maps_deinit(struct maps *maps)
{
	vec_free(&maps->vmas);
	free(maps->text);
	maps->text = NULL;
}

static int compare_address(const void *key, const void *item)
{
	remote_addr address = *(const remote_addr *)key;
	const struct vma *vma = item;

	return address < vma->range.start ? -1 : address >= vma->range.end;
}

const struct vma *maps_find(const struct maps *maps, remote_addr address)
{
	if (!maps->vmas.count)
		return NULL;
	return bsearch(&address, maps->vmas.at, maps->vmas.count, sizeof(struct vma),
		       compare_address);
}
