// SPDX-License-Identifier: GPL-2.0
/*
 * An independent view of cacheability on arm64, for tests. It asks the processor to translate each
 * address, and never looks at a page table.
 *
 * Reading /dev/witness at offset 0 gives one line with the reader's non-cacheable pages, and adds
 * that line to a log. Reading at offset 1 gives the log, and empties it. Offset 2 gives a line
 * with the frames behind the kernel's own non-cacheable mappings.
 *
 * The machine has no swap device, so a write stands in for one: it toggles PG_writeback on the
 * page that it writes from.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define PAR_FAULT BIT(0)
#define PAR_ATTRIBUTE(par) ((par) >> 56)
#define PAR_FRAME GENMASK_ULL(47, 12)
#define NORMAL_NON_CACHEABLE 0x44

static DEFINE_MUTEX(log_lock);
static char log[256 << 10];
static size_t log_bytes;

static bool is_uncached(unsigned long address)
{
	u64 par;

	asm volatile("at s1e0r, %1; isb; mrs %0, par_el1" : "=r"(par) : "r"(address));
	return !(par & PAR_FAULT) && PAR_ATTRIBUTE(par) == NORMAL_NON_CACHEABLE;
}

static void look(void)
{
	struct vm_area_struct *vma;
	unsigned long at, flags;
	u64 control;

	mmap_read_lock(current->mm);
	local_irq_save(flags);
	/* Otherwise a translation sets the access flag, and every page would count as touched. */
	control = read_sysreg(tcr_el1);
	write_sysreg(control & ~(TCR_HA | TCR_HD), tcr_el1);
	isb();
	for (vma = find_vma(current->mm, 0); vma; vma = find_vma(current->mm, vma->vm_end)) {
		for (at = vma->vm_start; at < vma->vm_end; at += PAGE_SIZE) {
			if (is_uncached(at))
				log_bytes += scnprintf(log + log_bytes, sizeof(log) - log_bytes,
						       "%lx ", at);
		}
	}
	write_sysreg(control, tcr_el1);
	isb();
	local_irq_restore(flags);
	mmap_read_unlock(current->mm);
	log_bytes += scnprintf(log + log_bytes, sizeof(log) - log_bytes, "\n");
}

/*
 * Logs the frames that are mapped non-cacheable in the vmalloc area. Its first 256 MiB are enough,
 * because it fills from the start and the tests map little.
 */
static void look_at_kernel(void)
{
	unsigned long at, flags;
	u64 par;

	for (at = VMALLOC_START; at < VMALLOC_START + SZ_256M; at += PAGE_SIZE) {
		local_irq_save(flags);
		asm volatile("at s1e1r, %1; isb; mrs %0, par_el1" : "=r"(par) : "r"(at));
		local_irq_restore(flags);
		if (!(par & PAR_FAULT) && PAR_ATTRIBUTE(par) == NORMAL_NON_CACHEABLE)
			log_bytes += scnprintf(log + log_bytes, sizeof(log) - log_bytes, "%llx ",
					       par & PAR_FRAME);
	}
}

static ssize_t witness_read(struct file *file, char __user *to, size_t capacity, loff_t *offset)
{
	size_t start = 0;
	ssize_t bytes;

	mutex_lock(&log_lock);
	if (!*offset) {
		start = log_bytes;
		look();
	} else if (*offset == 2) {
		start = log_bytes;
		look_at_kernel();
	}
	bytes = log_bytes - start;
	if (bytes > capacity || log_bytes + 1 == sizeof(log))
		bytes = -ENOSPC;
	else if (copy_to_user(to, log + start, bytes))
		bytes = -EFAULT;
	if (*offset)
		log_bytes = start;
	mutex_unlock(&log_lock);
	return bytes;
}

static ssize_t witness_write(struct file *file, const char __user *from, size_t bytes,
			     loff_t *offset)
{
	struct page *page;

	if (get_user_pages_fast((unsigned long)from, 1, FOLL_WRITE, &page) != 1)
		return -EFAULT;
	if (TestSetPageWriteback(page))
		TestClearPageWriteback(page);
	put_page(page);
	return bytes;
}

static const struct file_operations witness_operations = {
	.owner = THIS_MODULE,
	.read = witness_read,
	.write = witness_write,
};

static struct miscdevice witness = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "witness",
	.fops = &witness_operations,
};
module_misc_device(witness);

MODULE_DESCRIPTION("Reports non-cacheable pages by address translation");
MODULE_LICENSE("GPL");
