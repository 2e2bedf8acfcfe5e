/* run.py includes this in every file of its copy. Each program and library reads the variable once.
 * It includes no header, as a file may set feature macros before its first. */
#ifndef MUTANTS_SWITCH_H
#define MUTANTS_SWITCH_H

__attribute__((weak, visibility("hidden"))) int gsv_mutant;

extern char *mutant_getenv(const char *name) __asm__("getenv");
extern int mutant_atoi(const char *text) __asm__("atoi");

__attribute__((constructor, no_sanitize("thread"))) static void choose_mutant(void)
{
    const char *number = mutant_getenv("GSV_MUTANT");

    gsv_mutant = number ? mutant_atoi(number) : 0;
}

#endif
