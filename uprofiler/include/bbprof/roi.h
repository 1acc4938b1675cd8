/*
 * Marks the code regions (regions of interest) that "bbprof roi" measures. The markers do nothing
 * unless "bbprof cc" compiles the file. A region's name must be a string literal, and a region must
 * end in the function in which it begins.
 */
#ifndef BBPROF_ROI_H
#define BBPROF_ROI_H

#ifdef BBPROF_ROI

#ifdef __cplusplus
extern "C" {
#endif
/* These are never defined: bbprof's compiler pass replaces each call. */
__attribute__((nothrow)) void bbprof_marker_begin(const char *name, const char *file, int line);
__attribute__((nothrow)) void bbprof_marker_end(const char *name, const char *file, int line);
#ifdef __cplusplus
}
#endif

#define BBPROF_ROI_BEGIN(name) bbprof_marker_begin("" name, __FILE__, __LINE__)
#define BBPROF_ROI_END(name) bbprof_marker_end("" name, __FILE__, __LINE__)

#else

#define BBPROF_ROI_BEGIN(name) ((void)0)
#define BBPROF_ROI_END(name) ((void)0)

#endif
#endif
