/* Seeded random programs, checked against the model. */
#include "model/model.h"
#include "unit.h"

/* Sanitizers make it several times slower. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define PROGRAMS 150
#else
#define PROGRAMS 1000
#endif

#define STEPS 400

TEST(the_library_agrees_with_the_model, ONCE)
{
    size_t programs = test_long() ? 50 * PROGRAMS : PROGRAMS, steps = 0;
    uint64_t random = test_seed(), program[STEPS * MODEL_STEP / sizeof random];

    for (size_t done = 0; done < programs; done++) {
        for (size_t i = 0; i < COUNT_OF(program); i++)
            program[i] = random_next(&random);
        steps += model_run((const uint8_t *)program, sizeof program);
    }
    print_message("%zu programs, %zu steps\n", programs, steps);
    assert_at_least(steps, 100 * programs);
}
