/* ---- Arithmetic ---- */

union float_bits {
    float value;
    uint32_t bits;
};

static void clear(float *x, int width)
{
    for (int i = 0; i < width; i++) x[i] = 0.0f;
}

static int all_finite(const float *x, int width)
{
    for (int i = 0; i < width; i++) {
        union float_bits each;
        each.value = x[i];
        if ((each.bits & 0x7f800000) == 0x7f800000) return 0;
    }
    return 1;
}

% if "halves" in products or vocabulary.bits < 32
/* A float16 is moved into a float32's fields, and then its exponent's bias is made up. */
static inline float from_half(uint16_t half)
{
    union float_bits wide;
    wide.bits = ((uint32_t)(int16_t)half << 13) & 0x8fffffff;
    return wide.value * {{ (2.0 ** 112)|number }};
}

% endif
% if "largest" in operations
static inline float larger(float a, float b) { return b > a ? b : a; }

% endif
% if "abs" in operations or "packed" in products
static inline float abs_of(float x)
{
    union float_bits size;
    size.value = x;
    size.bits &= 0x7fffffff;
    return size.value;
}

% endif
% if "relu" in operations
static inline float relu_of(float x) { return x < 0.0f ? 0.0f : x; }

% endif
% if "tanh" in operations or "sigmoid" in operations
/* A ratio of polynomials, within 2e-8 before rounding. */
static inline float tanh_of(float x)
{
    const float square = x * x;
    if (square > 81.0f) return x < 0.0f ? -1.0f : 1.0f;
    float p = {{ TANH_P[-1]|number }}, q = {{ TANH_Q[-1]|number }};
% for p in TANH_P[-2::-1]
    p = p * square + {{ p|number }}, q = q * square + {{ TANH_Q[loop.revindex0]|number }};
% endfor
    return x * p / q;
}

% endif
% if "sigmoid" in operations
static inline float sigmoid_of(float x) { return 0.5f * tanh_of(0.5f * x) + 0.5f; }

% endif
% if "round" in operations or "exp" in operations
/* To the nearest, for numbers within 2^22: the last bit of the sum is worth 1. */
static inline float round_of(float x)
{
    const volatile float large = x + 12582912.0f;
    return large - 12582912.0f;
}

% endif
% if "exp" in operations
/* 2^n times a series for the rest, with n written straight into a float's exponent. */
static float exp_of(float x)
{
    x = x < -87.0f ? -87.0f : x > 88.0f ? 88.0f : x;
    const float n = round_of(x * 1.442695f), rest = x - n * 0.693359375f + n * 2.1219444e-4f;
    union float_bits power;
    power.value = n + (8388608.0f + 127.0f);
    power.bits <<= 23;
    float series = 1.0f;
    for (int k = 7; k > 0; k--) series = 1.0f + series * rest / (float)k;
    return series * power.value;
}

% endif
% if "sqrt" in operations
/* Heron's method, from a guess that halves the exponent. A negative number gives NaN. */
static float sqrt_of(float x)
{
    union float_bits root;
    root.value = x;
    root.bits = x < 0.0f ? 0x7fc00000 : (root.bits >> 1) + 0x1fbd1df5;
    for (int step = 0; step < 3; step++) root.value = 0.5f * (root.value + x / root.value);
    return x == 0.0f ? x : root.value;
}

% endif
