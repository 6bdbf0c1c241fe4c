/* The best instruction set that both this CPU and its operating system can run:
 * 0 for baseline, 1 for AVX2, 2 for AVX-512. The features tested are those that setup.py enables. */
#ifndef TSDISTILL_CPU_PROBE_H
#define TSDISTILL_CPU_PROBE_H

#if defined(__clang__) /* first, because it poses as the other two */
#define TSDISTILL_COMPILER "clang"
#elif defined(_MSC_VER)
#define TSDISTILL_COMPILER "msvc"
#elif defined(__GNUC__)
#define TSDISTILL_COMPILER "gcc"
#else
#define TSDISTILL_COMPILER "unknown"
#endif

#if TSDISTILL_HAS_VECTOR_BUILDS && (defined(__x86_64__) || defined(_M_X64))

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
static void read_cpuid(unsigned leaf, unsigned r[4]) { __cpuidex((int *)r, (int)leaf, 0); }
static unsigned read_saved_registers(void) { return (unsigned)_xgetbv(0); }
#else
static void read_cpuid(unsigned leaf, unsigned r[4]) { /* <cpuid.h> clashes with Windows headers */
    __asm__ volatile("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0));
}
static unsigned read_saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has_all(unsigned word, unsigned bits) { return (word & bits) == bits; }

static int probe_cpu(void) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;            /* leaf 1, ECX */
    const unsigned bmi_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8;                 /* leaf 7, EBX */
    const unsigned f_dq_cd_bw_vl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
    const unsigned ymm_state = 0x06, zmm_state = 0xE6;                          /* XCR0 */
    unsigned r[4], saved;

    read_cpuid(0, r);
    if (r[0] < 7) return 0;
    read_cpuid(1, r);
    if (!has_all(r[2], fma_osxsave_avx)) return 0; /* XGETBV faults without OSXSAVE */
    saved = read_saved_registers();
    read_cpuid(7, r);
    if (!has_all(saved, ymm_state) || !has_all(r[1], bmi_avx2_bmi2)) return 0;
    return has_all(saved, zmm_state) && has_all(r[1], f_dq_cd_bw_vl) ? 2 : 1;
}

#else
static int probe_cpu(void) { return 0; }
#endif

#endif
