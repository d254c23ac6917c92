/* Written by coefficients.py. */
#pragma once

#define LN2 0x1.62e43p-1f
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
#define LN10 0x1.26bb1cp+1f
#define LN10_HIGH 0x1.26ap+1f
#define LN10_LOW 0x1.b1bbb6p-11f
/* exp(x) = 1 + x + x^2 P(x) */
#define EXP_TAIL(x) POLYNOMIAL_5(x, \
    0x1.fffff8p-2f, 0x1.55548ep-3f, 0x1.555b9ap-5f, 0x1.123bfp-7f, \
    0x1.684fe4p-10f)
#define EXPM1_TAIL(x) POLYNOMIAL_6(x, \
    0x1p-1f, 0x1.555554p-3f, 0x1.5554fp-5f, 0x1.111308p-7f, \
    0x1.6d4388p-10f, 0x1.9e0812p-13f)
/* 2^x = 1 + x P(x) */
#define EXP2_TAIL(x) POLYNOMIAL_6(x, \
    0x1.62e43p-1f, 0x1.ebfbd8p-3f, 0x1.c6af78p-5f, 0x1.3b30bp-7f, \
    0x1.5f0a66p-10f, 0x1.3f906cp-13f)
/* sinh(x) = x + x^3 P(x^2), cosh(x) = 1 + x^2 P(x^2) */
#define SINH_TAIL(x) POLYNOMIAL_2(x, \
    0x1.5554acp-3f, 0x1.122a2p-7f)
#define COSH_TAIL(x) POLYNOMIAL_3(x, \
    0x1p-1f, 0x1.5554e4p-5f, 0x1.6d5168p-10f)

#define LOG2_E 0x1.715476p+0f
#define LOG2_E_HIGH 0x1.714p+0f
#define LOG2_E_LOW 0x1.47652cp-12f
#define LOG10_E 0x1.bcb7b2p-2f
#define LOG10_E_HIGH 0x1.bcap-2f
#define LOG10_E_LOW 0x1.7b1526p-14f
#define LOG10_2 0x1.344136p-2f
#define LOG10_2_HIGH 0x1.344p-2f
#define LOG10_2_LOW 0x1.3509f8p-18f
/* log(1 + x) = x - x^2/2 + x^3 P(x) */
#define LOG_TAIL(x) POLYNOMIAL_8(x, \
    0x1.555564p-2f, -0x1.00023cp-2f, 0x1.99986p-3f, -0x1.54679p-3f, \
    0x1.236438p-3f, -0x1.0e6826p-3f, 0x1.025beap-3f, -0x1.2d3636p-4f)
/* cbrt(1 + x), to a third of the precision */
#define CBRT_ESTIMATE(x) POLYNOMIAL_3(x, \
    0x1.ffdf7ap-1f, 0x1.5a8fdap-2f, -0x1.aea074p-4f)

#define TWO_OVER_PI 0x1.45f306p-1f
#define QUARTER_PI 0x1.921fb6p-1f
#define QUARTER_PI_HIGH 0x1.921fbp-1f
#define QUARTER_PI_LOW 0x1.5110b4p-23f
/* pi/2 in four parts. Three are short, and the second ends at the last bit of a number below 1. */
#define HALF_PI_1 0x1.922p+0f
#define HALF_PI_2 -0x1.2cp-18f
#define HALF_PI_3 0x1.111p-26f
#define HALF_PI_4 -0x1.2e7b96p-40f
/* cos(x) = 1 - x^2/2 + x^4 P(x^2) */
#define COS_TAIL(x) POLYNOMIAL_3(x, \
    0x1.55554ap-5f, -0x1.6c0c2cp-10f, 0x1.99e9d4p-16f)
/* f(x) = x + x^3 P(x^2) */
#define SIN_TAIL(x) POLYNOMIAL_3(x, \
    -0x1.555546p-3f, 0x1.11077ap-7f, -0x1.9954a8p-13f)
#define TAN_TAIL(x) POLYNOMIAL_7(x, \
    0x1.555562p-2f, 0x1.110d32p-3f, 0x1.bae9fcp-5f, 0x1.5c2c5ep-6f, \
    0x1.65878ep-7f, 0x1.6d99fp-23f, 0x1.218bap-8f)
#define ASIN_TAIL(x) POLYNOMIAL_5(x, \
    0x1.5555cap-3f, 0x1.3301acp-4f, 0x1.74808cp-5f, 0x1.8c2538p-6f, \
    0x1.59652cp-5f)
#define ATAN_TAIL(x) POLYNOMIAL_6(x, \
    -0x1.555548p-2f, 0x1.99930ap-3f, -0x1.24049cp-3f, 0x1.bbd0e6p-4f, \
    -0x1.378c78p-4f, 0x1.14174p-5f)

/* erf(x) = x + x P(x^2) */
#define ERF_TAIL(x) POLYNOMIAL_7(x, \
    0x1.06eba8p-3f, -0x1.81274p-2f, 0x1.ce2d5p-4f, -0x1.b7fe8ep-6f, \
    0x1.542deep-8f, -0x1.a5099ep-11f, 0x1.4c2f4cp-14f)
/* (1 + 2x) exp(x^2) erfc(x) = 1 + P((x - 4) / (x + 4)) */
#define ERFC_TAIL(x) POLYNOMIAL_10(x, \
    0x1.dd2c8cp-3f, -0x1.1df1a8p-3f, 0x1.f7f578p-7f, 0x1.16ea9ap-4f, \
    -0x1.9dddeap-4f, 0x1.8010f8p-4f, -0x1.0f77bap-4f, 0x1.2f07dcp-5f, \
    -0x1.0f143ap-6f, 0x1.5af52p-8f)
