/* Scores pairs on a bare Cortex-M4, and reports each number as a line of hexadecimal digits. */

#include "qtl.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CPACR REGISTER(0xe000ed88)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_NOW REGISTER(0xe000e018)

enum { WRITE = 0x04, EXIT = 0x18, FINISHED = 0x20026, FAILED = 0x20023, PAINT = 0x5aa55aa5 };

extern const char pairs[]; /* sentences, each ended by NUL, up to an empty one */
extern char flash_start[], flash_end[], ram_start[];
extern uint32_t stack_bottom[], stack_top[];

static qtl_work work;

static void semihost(uint32_t request, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void report(uint32_t number)
{
    char line[] = "00000000\n";
    for (int n = 7; n >= 0; n--, number >>= 4) line[n] = "0123456789abcdef"[number & 15];
    semihost(WRITE, (uintptr_t)line);
}

static uint32_t ticks_since(uint32_t start) { return (start - SYSTICK_NOW) & 0xffffff; }

static const char *after(const char *text)
{
    while (*text) text++;
    return text + 1;
}

__attribute__((noinline)) static void measure(void)
{
    uint32_t rounds = 500000, start = SYSTICK_NOW; /* a million instructions */
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(rounds) : : "cc", "memory");
    report(ticks_since(start));

    for (const char *a = pairs; *a; a = after(after(a))) {
        union { float value; uint32_t bits; } score = {.bits = 0x7fc00000};
        const char *b = after(a);
        start = SYSTICK_NOW;
        qtl_score(&work, a, b, &score.value);
        report(ticks_since(start));
        report(score.bits);
    }
}

void reset(void)
{
    CPACR |= 0xf << 20; /* the FPU */
    SYSTICK_RELOAD = 0xffffff, SYSTICK_CONTROL = 5;
    while (!SYSTICK_NOW) {}

    volatile uint32_t *deepest = stack_bottom;
    for (volatile uint32_t *at = deepest; at < stack_top - 64; at++) *at = PAINT;
    measure();
    while (*deepest == PAINT) deepest++;

    report(flash_end - flash_start);
    report((char *)stack_bottom - ram_start);
    report((char *)stack_top - (char *)deepest);
    semihost(EXIT, FINISHED);
}

static void fault(void) { semihost(EXIT, FAILED); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
