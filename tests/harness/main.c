/* The program that tests/runner starts. It runs the named tests in order, and stops at the first that fails, so that
   no test meets what a failure left behind. */
#include "harness.h"
#include "os.h"

static int list_tests(void)
{
    const struct test **tests = sorted_tests();
    for (size_t i = 0; tests[i]; i++) {
        const struct test *test = tests[i];
        if (!test->is_child)
            printf("%s %d %d %d %d %d\n", test->id, test->alone, test->once, test->no_driver, test->whole_device,
                   test->timeout);
    }
    free((void *)tests);
    return 0;
}

static int look_for_device(void)
{
    int32_t status = fcuInit(0);
    if (status != 0)
        puts(error_message(status));
    return status != 0;
}

int main(int argc, char **argv)
{
    name_tests();
    if (argc == 2 && strcmp(argv[1], "--list") == 0)
        return list_tests();
    if (argc == 2 && strcmp(argv[1], "--has-device") == 0)
        return look_for_device();
    if (argc < 2) {
        puts("Start the tests with tests/runner.");
        return FAILED;
    }

    /* A crash must not take the test's last words with it. */
    setvbuf(stdout, NULL, _IONBF, 0);
    os_report_crashes();
    for (int i = 1; i < argc; i++) {
        const struct test *test = find_test(argv[i]);
        if (!test) {
            printf("There is no test %s.\n", argv[i]);
            return FAILED;
        }
        if (test->is_child)
            return (int)run_test(test);
        if (i > 1)
            reset_fixture();
        enum outcome outcome = run_test(test);
        if (outcome == FAILED) {
            /* A leak report or an exit handler would only bury the failure. */
            _Exit(FAILED);
        }
        report(outcome == SKIPPED ? "skipped" : "passed", test->id);
    }
    return PASSED;
}
