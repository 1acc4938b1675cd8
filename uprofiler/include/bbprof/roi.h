/*
 * Marks the regions that "bbprof roi" measures. Unless "bbprof cc" compiles them, the markers are
 * nothing. A name is a string literal, and a region ends in the function in which it begins.
 */
#ifndef BBPROF_ROI_H
#define BBPROF_ROI_H

#ifdef BBPROF_ROI

#ifdef __cplusplus
extern "C" {
#endif
/* The pass replaces each call. Nothing defines these. */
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
