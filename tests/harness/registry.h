/* Declaring tests. A test belongs to the suite that its file is named after. */
#ifndef HARNESS_REGISTRY_H
#define HARNESS_REGISTRY_H

#include <stdbool.h>

struct test {
    /* What TEST may set. */
    bool alone;        /* Needs a process of its own, in which flatcu has not been called yet. */
    bool once;         /* Does not depend on the driver's version, so runs with the newest only. */
    bool no_driver;    /* Runs where there is no driver, and nowhere else. */
    bool whole_device; /* Takes much of the device's memory, so no other test runs beside it on a GPU. */
    int timeout;       /* In seconds, where the runner's default is too short. */

    bool is_child;
    const char *name;
    const char *file;
    int line;
    void (*body)(void);
    char id[160]; /* suite/name */
};

/* TEST(name) { ... }, or TEST(name, .alone = true) { ... } */
#define TEST(test_name, ...)                                                                                           \
    static void test_body_##test_name(void);                                                                           \
    static struct test test_entry_##test_name = {                                                                      \
        .name = #test_name, .file = __FILE__, .line = __LINE__, .body = test_body_##test_name, __VA_ARGS__};           \
    __attribute__((used, section("test_list"))) static struct test *test_place_##test_name = &test_entry_##test_name;  \
    static void test_body_##test_name(void)

/* Gives each test its id. It comes before the others. */
void name_tests(void);
/* In the order of their files and lines, and then NULL. The caller frees the array. */
const struct test **sorted_tests(void);
const struct test *find_test(const char *id);

#endif
