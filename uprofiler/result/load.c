/* From a file to a result, whichever form it has. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "experiment/profile_legacy.h"
#include "util/file.h"
#include "util/signals.h"

#define LIMIT_BYTES (2UL << 30)

struct error *result_load_in_mode(struct result *result, const char *path, const char *mode)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat info = { 0 };
	size_t bytes;

	if (fd >= 0 && !fstat(fd, &info) && (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)))
		return result_foreign(path);

	bool too_large = (size_t)info.st_size > LIMIT_BYTES;
	AUTO_FREE char *text = fd < 0 || too_large ? NULL : file_read_fd(fd, LIMIT_BYTES, &bytes);

	if (!text && (too_large || errno == EFBIG))
		return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT,
				 "%s is larger than the %lu GiB that a result can be", path,
				 LIMIT_BYTES >> 30);
	if (!text)
		return signals_check() ?:
			       error_errno(STATUS_USAGE, RESULT_FOREIGN_HINT, "cannot read %s",
					   path);
	if (text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff"))
		return error_new(STATUS_USAGE,
				 "save it as UTF-8, or convert it with \"iconv -f UTF-16\"",
				 "%s is in UTF-16, and a result is in UTF-8", path);
	if (legacy_is_likely(text, bytes))
		return legacy_parse(result, text, bytes, path, mode && strcmp(mode, "drop") == 0);
	TRY(result_parse(result, text, bytes, path));
	if (mode && result_is_legacy(result) && strcmp(result->mode, mode) != 0)
		return error_new(STATUS_USAGE, "give --mode with the original's own file",
				 "%s was converted in another mode than %s", path, mode);
	return NULL;
}

struct error *result_load(struct result *result, const char *path)
{
	return result_load_in_mode(result, path, NULL);
}
