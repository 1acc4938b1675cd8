#include "memmap/memory_image.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "util/proc.h"

#define CHUNK_BYTES (1UL << 20)

/* Returns the address at which the start of @vma's file is mapped, or 0. */
static remote_addr find_header(const struct maps *maps, const struct vma *vma)
{
	remote_addr header = 0;
	uint64_t last_end = 0;

	for (size_t i = vma - maps->vmas.at + 1; i--;) {
		const struct vma *part = &maps->vmas.at[i];

		if (part->device != vma->device || part->inode != vma->inode)
			continue;
		/* Several segments of a small file can start in its first page. */
		if (header && (part->file_offset || part->range.end != last_end))
			break;
		header = part->file_offset ? 0 : part->range.start;
		last_end = part->range.start;
	}
	return header;
}

static bool write_at(int fd, const void *data, size_t bytes, uint64_t offset)
{
	return pwrite(fd, data, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool copy_segment(int fd, pid_t tid, const Elf64_Phdr *segment, uint64_t bias)
{
	AUTO_FREE char *chunk = xcalloc(1, CHUNK_BYTES);

	for (uint64_t done = 0; done < segment->p_filesz; done += CHUNK_BYTES) {
		size_t bytes = MIN(CHUNK_BYTES, segment->p_filesz - done);

		if (!proc_read_memory(tid, bias + segment->p_vaddr + done, chunk, bytes) ||
		    !write_at(fd, chunk, bytes, segment->p_offset + done))
			return false;
	}
	return true;
}

/* Restores the link-time addresses of the symbol tables, to which glibc adds the load bias. */
static bool restore_dynamic(int fd, const Elf64_Phdr *segment, uint64_t bias)
{
	Elf64_Dyn entry;

	for (uint64_t at = segment->p_offset; at < segment->p_offset + segment->p_filesz;
	     at += sizeof(entry)) {
		if (pread(fd, &entry, sizeof(entry), (off_t)at) != sizeof(entry))
			return false;
		if ((entry.d_tag != DT_SYMTAB && entry.d_tag != DT_STRTAB &&
		     entry.d_tag != DT_HASH && entry.d_tag != DT_GNU_HASH &&
		     entry.d_tag != DT_VERSYM) ||
		    entry.d_un.d_ptr < bias)
			continue;
		entry.d_un.d_ptr -= bias;
		if (!write_at(fd, &entry, sizeof(entry), at))
			return false;
	}
	return true;
}

static bool copy_object(int fd, pid_t tid, remote_addr start)
{
	Elf64_Ehdr header;

	if (!proc_read_memory(tid, start, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_phentsize != sizeof(Elf64_Phdr))
		return false;

	AUTO_FREE Elf64_Phdr *segments = xcalloc(header.e_phnum, sizeof(*segments));
	const Elf64_Phdr *first = NULL, *dynamic = NULL;
	uint64_t bias = 0;

	if (!proc_read_memory(tid, start + header.e_phoff, segments,
			      header.e_phnum * sizeof(*segments)))
		return false;
	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment->p_type != PT_LOAD)
			continue;
		first = first ?: segment;
		bias = start - (first->p_vaddr - first->p_offset);
		if (!copy_segment(fd, tid, segment, bias))
			return false;
	}
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	return (!dynamic || restore_dynamic(fd, dynamic, bias)) &&
	       write_at(fd, &header, sizeof(header), 0);
}

int memory_image_open(const struct maps *maps, const struct vma *vma)
{
	remote_addr start = find_header(maps, vma);
	int fd = start ? memfd_create("image", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !copy_object(fd, maps->tid, start))
		cleanup_close(&fd);
	return fd;
}
