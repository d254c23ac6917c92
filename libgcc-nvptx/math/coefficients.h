/* Written by coefficients.py. */
#pragma once

#define LN2 0x1.62e42fefa39efp-1
#define LN2_HIGH 0x1.62e42fefa3p-1
#define LN2_LOW 0x1.3de6af278ece6p-42
#define LN10 0x1.26bb1bbb55516p+1
#define LN10_HIGH 0x1.26bb1b8p+1
#define LN10_LOW 0x1.daaa8ac16ea57p-26
/* exp(x) = 1 + x + x^2 P(x) */
#define EXP_TAIL(x) POLYNOMIAL_10(x, \
    0x1.000000000000cp-1, 0x1.5555555555515p-3, 0x1.555555554fe4p-5, 0x1.111111112119bp-7, \
    0x1.6c16c185f760fp-10, 0x1.a01a014dbc99ep-13, 0x1.a01995e460d9dp-16, 0x1.71ded720eda62p-19, \
    0x1.28b0d4566b2bbp-22, 0x1.adfa45d221166p-26)
#define EXPM1_TAIL(x) POLYNOMIAL_11(x, \
    0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554cp-5, 0x1.111111110f64bp-7, \
    0x1.6c16c16c1b327p-10, 0x1.a01a01b00a52p-13, 0x1.a01a018b482d1p-16, 0x1.71ddf7f822582p-19, \
    0x1.27e51969ca95fp-22, 0x1.af5f5e1bfc32ap-26, 0x1.1f107d14a1626p-29)
/* 2^x = 1 + x P(x) */
#define EXP2_TAIL(x) POLYNOMIAL_11(x, \
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a5p-3, 0x1.c6b08d704a122p-5, 0x1.3b2ab6fb9ffb3p-7, \
    0x1.5d87fe78a111cp-10, 0x1.4309130f139cbp-13, 0x1.ffcbfc595bcf6p-17, 0x1.62bfc71ea7788p-20, \
    0x1.b5253f6036401p-24, 0x1.e61c1058a1947p-28, 0x1.e9471c875b804p-32)
/* sinh(x) = x + x^3 P(x^2), cosh(x) = 1 + x^2 P(x^2) */
#define SINH_TAIL(x) POLYNOMIAL_5(x, \
    0x1.5555555555559p-3, 0x1.111111110f642p-7, 0x1.a01a01b00fcc5p-13, 0x1.71ddf7e787cabp-19, \
    0x1.af5f7e056c165p-26)
#define COSH_TAIL(x) POLYNOMIAL_5(x, \
    0x1.000000000000cp-1, 0x1.555555554fdd8p-5, 0x1.6c16c18616ed7p-10, 0x1.a0199584f4af5p-16, \
    0x1.28b12fe550e4bp-22)

#define LOG2_E 0x1.71547652b82fep+0
#define LOG2_E_HIGH 0x1.715476p+0
#define LOG2_E_LOW 0x1.4ae0bf85ddf44p-26
#define LOG10_E 0x1.bcb7b1526e50ep-2
#define LOG10_E_HIGH 0x1.bcb7b1p-2
#define LOG10_E_LOW 0x1.49b9438ca9aaep-28
#define LOG10_2 0x1.34413509f79ffp-2
#define LOG10_2_HIGH 0x1.34413509f7p-2
#define LOG10_2_LOW 0x1.3fde623e2566bp-43
/* log(1 + x) = x - x^2/2 + x^3 P(x) */
#define LOG_TAIL(x) POLYNOMIAL_19(x, \
    0x1.55555555555p-2, -0x1.fffffffffef72p-3, 0x1.99999999a6ccdp-3, -0x1.5555555668378p-3, \
    0x1.2492491f973b7p-3, -0x1.ffffff2ac5e1ap-4, 0x1.c71c73249b3fdp-4, -0x1.9999c36f4d14p-4, \
    0x1.745d19138dd46p-4, -0x1.5550b9b25a307p-4, 0x1.3b0e23d251141p-4, -0x1.24dc71724effap-4, \
    0x1.11b33f4daec09p-4, -0x1.fb1944ebe5abbp-5, 0x1.d14b89f60de9dp-5, -0x1.d4c4051bac60ap-5, \
    0x1.0a2e298fb0646p-4, -0x1.dff38a0ca67a1p-5, 0x1.9b952a4b91f7p-6)
/* cbrt(1 + x), to a third of the precision */
#define CBRT_ESTIMATE(x) POLYNOMIAL_6(x, \
    0x1.ffffe679e8635p-1, 0x1.55511fe79242fp-2, -0x1.c69a5daa4d0dbp-4, 0x1.ff29b59739818p-5, \
    -0x1.6caad4887e31p-5, 0x1.aac7cda9dc5a3p-6)

#define TWO_OVER_PI 0x1.45f306dc9c883p-1
#define QUARTER_PI 0x1.921fb54442d18p-1
#define QUARTER_PI_HIGH 0x1.921fb54442d18p-1
#define QUARTER_PI_LOW 0x1.1a62633145c07p-55
/* pi/2 in four parts. Three are short, and the second ends at the last bit of a number below 1. */
#define HALF_PI_1 0x1.921fb54p+0
#define HALF_PI_2 0x1.10b462p-30
#define HALF_PI_3 -0x1.cb3b398p-55
#define HALF_PI_4 -0x1.d747f23e32ed7p-83
/* cos(x) = 1 - x^2/2 + x^4 P(x^2) */
#define COS_TAIL(x) POLYNOMIAL_6(x, \
    0x1.555555555554bp-5, -0x1.6c16c16c1503fp-10, 0x1.a01a019c95689p-16, -0x1.27e4f7f6ea6fcp-22, \
    0x1.1ee9dfb7cf91ep-29, -0x1.8fa8985847226p-37)
/* f(x) = x + x^3 P(x^2) */
#define SIN_TAIL(x) POLYNOMIAL_6(x, \
    -0x1.5555555555548p-3, 0x1.111111110f76cp-7, -0x1.a01a019bf47c8p-13, 0x1.71de356101f76p-19, \
    -0x1.ae5e55ce16221p-26, 0x1.5d8e865cf0aa1p-33)
#define TAN_TAIL(x) POLYNOMIAL_14(x, \
    0x1.55555555554e5p-2, 0x1.1111111118edp-3, 0x1.ba1ba1b3ea089p-5, 0x1.664f49bee262fp-6, \
    0x1.226e10072a2abp-7, 0x1.d6d98374c434cp-9, 0x1.7d57bd5929be7p-10, 0x1.3817e0dac65f2p-11, \
    0x1.d122367ec085fp-13, 0x1.20c626fd62311p-13, -0x1.d5ac18eadffd7p-16, 0x1.7d3d475f40bb5p-14, \
    -0x1.7ed64cce28ddap-15, 0x1.6109199a243dcp-16)
#define ASIN_TAIL(x) POLYNOMIAL_12(x, \
    0x1.555555555538fp-3, 0x1.333333336e26dp-4, 0x1.6db6db42dc67cp-5, 0x1.f1c72c11eeafep-6, \
    0x1.6e89f85557e58p-6, 0x1.1c6ba0146a008p-6, 0x1.c70301f298704p-7, 0x1.8e9fc26940bb2p-7, \
    0x1.ad039c008b9f5p-8, 0x1.3f20bef217577p-6, -0x1.08868a923d7cdp-6, 0x1.04fbc67cdbda1p-5)
#define ATAN_TAIL(x) POLYNOMIAL_13(x, \
    -0x1.555555555553p-2, 0x1.9999999994e1ep-3, -0x1.24924922e351p-3, 0x1.c71c712b3fb59p-4, \
    -0x1.745d068f93d9ep-4, 0x1.3b1288c9f3e77p-4, -0x1.110317edfcb27p-4, 0x1.e0f550d0a36c7p-5, \
    -0x1.a99421eb554f4p-5, 0x1.6def7a3d81b76p-5, -0x1.1967f150b9b48p-5, 0x1.47dd0bde21154p-6, \
    -0x1.99098d71c24b2p-8)

/* erf(x) = x + x P(x^2) */
#define ERF_TAIL(x) POLYNOMIAL_12(x, \
    0x1.06eba8214db68p-3, -0x1.812746b0379b4p-2, 0x1.ce2f21a040a5ep-4, -0x1.b82ce311f49a9p-6, \
    0x1.565bccf8bd912p-8, -0x1.c02db035571f1p-11, 0x1.f9a2ba5a675fap-14, -0x1.f4ca4de40ff53p-17, \
    0x1.b97ffcd589cc3p-20, -0x1.5c08c58c8dedp-23, 0x1.d7298f0290a9p-27, -0x1.abe1004c263f1p-31)
/* (1 + 2x) exp(x^2) erfc(x) = 1 + P((x - 4) / (x + 4)) */
#define ERFC_TAIL(x) POLYNOMIAL_21(x, \
    0x1.dd2c8b74febf7p-3, -0x1.1df1ad154a26fp-3, 0x1.f7f5df66fc8c5p-7, 0x1.16ecefcfa34aep-4, \
    -0x1.9ddb23c3e1ccp-4, 0x1.7fee004e5a391p-4, -0x1.0fb06dfef8f04p-4, 0x1.3079edece79d4p-5, \
    -0x1.096238633657p-6, 0x1.49c6755ad932cp-8, -0x1.8d4ab80e3268p-11, -0x1.a1e1291ed1459p-13, \
    0x1.3be24d71627fep-13, -0x1.991f6c54d6e87p-16, -0x1.78dfc628dc96cp-17, 0x1.7d179b6f0942cp-18, \
    0x1.4d3b253fa3ddep-22, -0x1.a38648fe61c59p-21, 0x1.f0c51c9c003d2p-25, 0x1.3dcad635e971dp-24, \
    -0x1.31dccf42f3464p-27)

/* For pow: atanh(x) = x + x^3/3 + x^5 P(x^2) */
#define ATANH_TAIL(x) POLYNOMIAL_7(x, \
    0x1.9999999999b46p-3, 0x1.2492492455a66p-3, 0x1.c71c723013e35p-4, 0x1.745ce910ca9cbp-4, \
    0x1.3b1f0ea55ec38p-4, 0x1.0f7d00c562fb4p-4, 0x1.0e5bdf22d7e8p-4)
/* For powf: log2(1 + x) = x P(x), 2^x = 1 + x P(x) */
#define SHORT_LOG2(x) POLYNOMIAL_13(x, \
    0x1.71547652a1c8ap+0, -0x1.715476564aa59p-1, 0x1.ec709ebcc0e85p-2, -0x1.715470b482bbp-2, \
    0x1.2776519bb121dp-2, -0x1.ec72a8902b1ep-3, 0x1.a63f55941c624p-3, -0x1.7142ad9510c99p-3, \
    0x1.452901b9181bep-3, -0x1.2521b4ec4c2abp-3, 0x1.286751ee834c1p-3, -0x1.24bfb15b0a13bp-3, \
    0x1.3d8107ffc5a1cp-4)
#define SHORT_EXP2(x) POLYNOMIAL_6(x, \
    0x1.62e430c688ed4p-1, 0x1.ebfbdcf8b4486p-3, 0x1.c6aed61c2af16p-5, 0x1.3b2cc347135d2p-7, \
    0x1.5f44dc126b0e5p-10, 0x1.4258d7d758223p-13)
/* 1 / gamma(1 + x) = 1 + x P(x), lgamma(2 + x) = x P(x) */
#define GAMMA_TAIL(x) POLYNOMIAL_14(x, \
    0x1.2788cfc6fb61bp-1, -0x1.4fcf4026afa26p-1, -0x1.5815e8fa2858p-5, 0x1.5512320b4337ap-3, \
    -0x1.59af103bf7ffcp-5, -0x1.3b4af282dff8ap-7, 0x1.d919c5031db4ap-8, -0x1.317113a3c4d3cp-10, \
    -0x1.c364d02f67a72p-13, 0x1.0c8ab2f2e4ad8p-13, -0x1.51d658b34d54p-16, -0x1.50387d98bff2ap-20, \
    0x1.3182705412cbbp-20, -0x1.aecfba2bb3dd9p-23)
#define LGAMMA_NEAR_2(x) POLYNOMIAL_18(x, \
    0x1.b0ee6072093cep-2, 0x1.4a34cc4a60fa7p-2, -0x1.13e001a557544p-4, 0x1.51322ac7d7c8p-6, \
    -0x1.e404fc21dd138p-8, 0x1.7add6eaea4ecfp-9, -0x1.38ac5bfb353a2p-10, 0x1.0b36af1b9a928p-11, \
    -0x1.d3fd6b4b135e6p-13, 0x1.a127e63a167ddp-14, -0x1.78d8e1ab918a9p-15, 0x1.5805dc3dd984fp-16, \
    -0x1.3d4e7861844cp-17, 0x1.2650625c4fa25p-18, -0x1.08ee202f856efp-19, 0x1.ece3c11527a9bp-21, \
    -0x1.3835de71deedcp-21, 0x1.2d320fa41a656p-22)
/* lgamma(x) = (x - 1/2) (log(x) - 1) + STIRLING_CONSTANT + P(1/x^2) / x */
#define STIRLING_CONSTANT 0x1.acfe390c97d69p-2
#define STIRLING_TAIL(x) POLYNOMIAL_6(x, \
    0x1.5555555555544p-4, -0x1.6c16c16b25907p-9, 0x1.a019fa0fae01ep-11, -0x1.380cf3da887b3p-11, \
    0x1.b6883e8f6574bp-11, -0x1.ac0c4c929c19cp-10)
/* The bits of 2/pi, from 64 places before the point. */
#define TWO_OVER_PI_BITS \
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, \
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, \
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, \
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab
