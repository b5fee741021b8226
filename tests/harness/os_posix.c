#include "os.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

const char os_driver_name[] = "libcuda.so.1";

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer cannot see the C library's own locks. They order the names that dl_iterate_phdr gives, and the
   freeing of an ended thread's variables by another. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:visit_loaded\nrace:_dl_deallocate_tls\n";
}
#endif

static void print_stack(int signal_number)
{
    void *frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, LENGTH(frames)), STDOUT_FILENO);
    (void)raise(signal_number);
}

void os_report_crashes(void)
{
    const struct sigaction report = {.sa_handler = print_stack, .sa_flags = SA_RESETHAND};
    struct sigaction earlier;
    void *frame;
    /* Its first call loads a library, which a signal handler must not. */
    backtrace(&frame, 1);
    if (sigaction(SIGSEGV, NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
        sigaction(SIGSEGV, &report, NULL);
    sigaction(SIGQUIT, &report, NULL);
}

bool os_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

const char *os_real_path(const char *path)
{
    const char *real = realpath(path, host_memory(PATH_MAX));
    ck_assert_ptr_nonnull(real);
    return real;
}

FILE *os_open_file(const char *path, const char *mode)
{
    return fopen(path, mode);
}

bool os_set_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

bool os_wait_readable(int64_t descriptor, int milliseconds)
{
    struct pollfd wanted = {.fd = (int)descriptor, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) == 1 && wanted.revents == POLLIN;
}

void *os_library_symbol(const char *library, const char *name)
{
    void *opened = dlopen(library, RTLD_NOW);
    return opened ? dlsym(opened, name) : NULL;
}

void *os_loaded_symbol(const char *path, const char *name)
{
    void *opened = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    return opened ? dlsym(opened, name) : NULL;
}

static size_t count(const char *const *strings)
{
    size_t length = 0;
    while (strings[length])
        length++;
    return length;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

static const char **changed_environment(const char *const *changes)
{
    const char *const *inherited = (const char *const *)environ;
    const char **variables = (const char **)host_memory((count(inherited) + count(changes) + 1) * sizeof *variables);
    const char **end = variables;
    for (; *inherited; inherited++)
        if (!is_changed(*inherited, changes))
            *end++ = *inherited;
    for (; *changes; changes++)
        if (strchr(*changes, '='))
            *end++ = *changes;
    return variables;
}

int os_run(const char *const *command, const char *const *changes, const char *output_path)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, output_path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child;
    int error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command,
                             (char *const *)changed_environment(changes));
    posix_spawn_file_actions_destroy(&actions);
    ck_assert_msg(error == 0, "cannot run %s: %s", command[0], strerror(error));

    int status;
    while (waitpid(child, &status, 0) < 0)
        ck_assert_int_eq(errno, EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
