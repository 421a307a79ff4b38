/* Makes an x86-64 Linux process see a processor that has nothing newer than AVX2.
 *
 * XLA's matrix library picks its kernels by the CPUID instruction, and obeys no setting. So, once
 * `hide` is called, that instruction traps, and is answered here with the newer features cleared.
 * The bits are those of Intel's Software Developer's Manual, volume 2A, "CPUID".
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static const unsigned char CPUID[] = {0x0f, 0xa2};
enum { EXTENDED_FEATURES = 7 };

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *cause, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (cause->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], CPUID, sizeof CPUID)) {
        signal(number, SIG_DFL); /* A real fault, which now ends the process as usual. */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == EXTENDED_FEATURES) {
        /* Every AVX-512, AVX10, VNNI and AMX feature is in this leaf. */
        b &= subleaf ? 0 : bit_FSGSBASE | bit_BMI | bit_AVX2 | bit_BMI2 | bit_RDSEED | bit_ADX;
        a = c = d = 0;
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof CPUID;
}

/* Gives 0, or -1 if this processor or kernel cannot trap CPUID. */
int hide(void) {
    struct sigaction trap = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, &trap, NULL) ? -1 : allow_cpuid(0);
}
