/* What must hold on Windows alone. */
#include "toolkit/made_up.h"
#include "toolkit/real.h"

#include "os_windows.h"

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

/* No code page but UTF-8 has all of these. */
#define FOREIGN "\u00e9\u0436\u6f22\U0001f600"

static const char *copy_file(const char *from, const char *name)
{
    uint64_t size;
    const char *bytes = read_file(from, &size);
    write_file(scratch_path(name), bytes, size);
    return absolute(name);
}

TEST(a_driver_outside_system32_is_never_taken, .alone = true, .once = true)
{
    char path[4096] = "";
    skip_unless_simulator();
    const char *planted = copy_file(runner_setting("FLATCU_DRIVER"), "planted/nvcuda.dll");
    set_variable("FLATCU_DRIVER", NULL);
    set_variable("PATH", absolute("planted"));
    ck_assert(SetCurrentDirectoryW(os_wide(absolute("planted"))));
    ck_assert(LoadLibraryW(os_wide(planted)));
    int32_t status = fcuDriverGetPath(path, sizeof path, NULL);
    if (status == FCU_SUCCESS && *path)
        assert_contains(_strlwr(path), "/system32/nvcuda.dll");
    else
        assert_fails(FCU_ERROR_NO_DRIVER, fcuInit(0), "32/nvcuda.dll");
}

TEST(variables_and_the_drivers_path_are_utf8, .alone = true, .once = true)
{
    char path[4096];
    skip_unless_simulator();
    const char *driver = copy_file(runner_setting("FLATCU_DRIVER"), FOREIGN "/driver.dll");
    /* Past the C runtime, as a program with another one would. */
    ck_assert(SetEnvironmentVariableW(L"FLATCU_DRIVER", os_wide(driver)));
    assert_ok(fcuInit(0));
    assert_ok(fcuDriverGetPath(path, sizeof path, NULL));
    ck_assert_str_eq(path, driver);
}

TEST(a_modules_path_is_utf8_and_may_be_long, .once = true)
{
    uint64_t module;
    const char *path = copy_file(test_module_path(), format_text(FOREIGN "/%0200d/%0200d.ptx", 1, 2));
    assert_ok(fcuModuleLoad(test_context(), &module, path));
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_FILE_NOT_FOUND, fcuModuleLoad(test_context(), &module, "\xff.ptx"), "does not exist");
    assert_fails(FCU_ERROR_FILE_NOT_FOUND, fcuModuleLoad(test_context(), &module, "NUL"), "device");
}

TEST(the_notifiers_descriptor_is_an_event_that_stays_set_until_read, .once = true)
{
    uint64_t notifier, token, count;
    int32_t status;
    int64_t descriptor;
    DWORD flags;
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuNotifierGetDescriptor(&descriptor, notifier));
    HANDLE event = (HANDLE)(intptr_t)descriptor;
    ck_assert(GetHandleInformation(event, &flags) && !(flags & HANDLE_FLAG_INHERIT));
    assert_ok(fcuStreamNotify(test_stream(), notifier, 7));
    ck_assert_uint_eq(WaitForSingleObject(event, INFINITE), WAIT_OBJECT_0);
    ck_assert_uint_eq(WaitForSingleObject(event, 0), WAIT_OBJECT_0);
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert_uint_eq(WaitForSingleObject(event, 0), WAIT_TIMEOUT);
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(the_dll_is_never_unloaded, ISOLATED)
{
    HMODULE copy = LoadLibraryW(os_wide(copy_file(build_path(".libs/libflatcu-1.dll"), "copy.dll")));
    ck_assert(copy && FreeLibrary(copy));
    ck_assert_ptr_eq(GetModuleHandleW(L"copy.dll"), copy);
}

static DWORD WINAPI fail_once(void *unused)
{
    (void)unused;
    return (DWORD)fcuInit(0);
}

static size_t heap_blocks(void)
{
    size_t count = 0;
    for (_HEAPINFO block = {0}; _heapwalk(&block) == _HEAPOK;)
        count += block._useflag == _USEDENTRY;
    return count;
}

TEST(a_thread_that_ends_frees_its_message, ISOLATED)
{
    enum { THREADS = 64 };
    ck_assert_int_eq(fcuInit(0), FCU_ERROR_NO_DRIVER);
    size_t before = heap_blocks();
    ck_assert_uint_gt(before, 0);
    for (int i = 0; i < THREADS; i++) {
        HANDLE thread = CreateThread(NULL, 0, fail_once, NULL, 0, NULL);
        ck_assert_uint_eq(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
        CloseHandle(thread);
    }
    ck_assert_uint_lt(heap_blocks(), before + THREADS / 2);
}

#define flatcu(...) run_program(STRINGS(build_path("tests/.libs/flatcu.exe"), __VA_ARGS__), STRINGS())

TEST(the_command_runs_a_kernel, .once = true)
{
    struct finished doctor = flatcu("doctor");
    assert_contains(doctor.output, "device 0, from ptx: passed", "Kernels can run.");
    ck_assert_int_eq(doctor.status, 0);
}

TEST(the_command_takes_utf8_names_and_writes_an_image_unchanged, .no_driver = true)
{
    uint64_t size;
    skip_unless_installed("nvrtc");
    const char *source = scratch_path(FOREIGN " in.cu"), *image = scratch_path(FOREIGN " out.cubin");
    write_file(source, saxpy_source, strlen(saxpy_source));
    assert_contains(flatcu("compile", source, "--arch", "sm_80", "-o", image, "--json").output, FOREIGN " out.cubin");
    const char *cubin = read_file(image, &size);
    ck_assert(memchr(cubin, '\n', size));
    struct finished printed = flatcu("compile", source, "--arch", "sm_80", "-o", "-");
    ck_assert_int_eq(printed.status, 0);
    ck_assert_mem_eq(printed.output, cubin, size);
}
