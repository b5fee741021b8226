/* Hints to the compiler. */
#ifndef FCU_OS_COMPILER_H
#define FCU_OS_COMPILER_H

#ifdef __MINGW32__
#define FCU_PRINTF(format_index, first_index) __attribute__((format(gnu_printf, format_index, first_index)))
#else
#define FCU_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#endif

/* For declarations of the hot path's variables: all thread-local ones then share one lookup. */
#ifdef _WIN32
#define FCU_HIDDEN
#else
#define FCU_HIDDEN __attribute__((visibility("hidden")))
#endif

#define FCU_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FCU_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FCU_COLD __attribute__((cold))
/* For the path of a launch. Built as one unit, the library is past the size at which gcc inlines by itself. */
#define FCU_ALWAYS_INLINE __attribute__((always_inline)) inline
#define FCU_NOINLINE __attribute__((noinline))
/* For a short way through many small functions. Those that it seldom reaches must be FCU_NOINLINE. */
#define FCU_FLATTEN __attribute__((flatten))
/* Stops the compiler from working a value out anew at each use. */
#define FCU_KEEP_IN_REGISTER(variable) __asm__("" : "+r"(variable))
#define FCU_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
