/* Timing, which needs neither flatcu nor the driver. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int ascending(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

void race(contender *contenders, size_t count, size_t rounds)
{
    double *times = calloc((count + 1) * rounds, sizeof *times);
    if (!times)
        abort();
    for (size_t i = 0; i < count; i++)
        contenders[i].run(contenders[i].state);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = (round + turn) % count;
            times[i * rounds + round] = contenders[i].run(contenders[i].state);
        }
    }
    double *ratios = times + count * rounds;
    for (size_t i = 0; i < count; i++) {
        for (size_t round = 0; round < rounds; round++)
            ratios[round] = times[i * rounds + round] / times[round];
        qsort(ratios, rounds, sizeof *ratios, ascending);
        contenders[i].ratio = ratios[rounds / 2];
    }
    for (size_t i = 0; i < count; i++) {
        double *own = times + i * rounds;
        qsort(own, rounds, sizeof *own, ascending);
        contenders[i].low = own[rounds / 4];
        contenders[i].median = own[rounds / 2];
        contenders[i].high = own[rounds * 3 / 4];
    }
    free(times);
}

void print_times(const contender *contenders, size_t count, double scale, const char *unit)
{
    for (const contender *each = contenders; each < contenders + count; each++)
        printf("%-24s %8.3f %s (%.3f to %.3f), %.3f times the first, %.3f by rounds\n", each->name,
               each->median * scale, unit, each->low * scale, each->high * scale, each->median / contenders->median,
               each->ratio);
}
