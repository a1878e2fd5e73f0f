#pragma once

#include <array>

// Written by tools/fit_polynomials.py. Coefficients start from the constant term.
namespace pronghorn::maths {

// expm1(r) = r + r^2 P(r), for an argument of P in [-0.694, 0.694].
// Relative error 1.5e-09.
inline constexpr std::array kExpm1F32 = {0.5,
                                         0.16666671633720398,
                                         0.04166664555668831,
                                         0.008332662284374237,
                                         0.001388977630995214,
                                         0.00020091061014682055,
                                         2.483464777469635e-05};
// Relative error 7.0e-19.
inline constexpr std::array kExpm1F64 = {0.5,
                                         0.1666666666666666,
                                         0.04166666666666676,
                                         0.008333333333336183,
                                         0.0013888888888867858,
                                         0.00019841269837259852,
                                         2.480158731761313e-05,
                                         2.7557321773647903e-06,
                                         2.7557313942169067e-07,
                                         2.5051296436232538e-08,
                                         2.087744056038381e-09,
                                         1.61854498291133e-10,
                                         1.14715186532589e-11};

// 2^r = 1 + r P(r), to the accuracy of f32, for an argument of P in [-0.5, 0.5].
// Relative error 2.0e-09.
inline constexpr std::array kExp2F64 = {0.6931472028550825,    0.2402264791363535,
                                        0.05550332471108487,   0.009618437356985457,
                                        0.0013398874418540604, 0.0001535336208143583};

// log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), for an argument of P in [0, 0.0294].
// Relative error 8.1e-10.
inline constexpr std::array kLogF32 = {0.6666677594184875, 0.39977583289146423, 0.2987079620361328};
// Relative error 1.2e-18.
inline constexpr std::array kLogF64 = {0.6666666666666734, 0.39999999999416647, 0.28571428742026345,
                                       0.2222219860528107, 0.18183562838027054, 0.15314085214665352,
                                       0.14795629283497805};

// log2((1 + s) / (1 - s)) = s P(s^2), to the accuracy of f32, for an argument of P in [0, 0.0294].
// Relative error 6.9e-10.
inline constexpr std::array kLog2F64 = {2.885390079778988, 0.9617988537171608, 0.576713833669001,
                                        0.4317483408497781};

// h coth(h) = 1 + h^2 P(h^2), for an argument of P in [0, 0.0303].
// Relative error 2.3e-09.
inline constexpr std::array kCothF32 = {0.33333250880241394, -0.022133586928248405};
// Relative error 9.0e-19.
inline constexpr std::array kCothF64 = {0.333333333333332, -0.022222222221590426,
                                        0.0021164020203822548, -0.00021163383933947664,
                                        2.1185625119422136e-05};

// sinh(x) = x + x^3 P(x^2), for an argument of P in [0, 2.25].
// Relative error 3.7e-09.
inline constexpr std::array kSinhF32 = {0.16666662693023682, 0.008333519101142883,
                                        0.0001981543900910765, 2.894388444474316e-06};
// Relative error 2.4e-19.
inline constexpr std::array kSinhF64 = {
    0.16666666666666666,  0.008333333333333455,   0.00019841269841215309, 2.755731923586691e-06,
    2.50521069508446e-08, 1.6059144914919576e-10, 7.643029987833531e-13,  2.902255757388131e-15};

// sin(r) = r + r^3 P(r^2), for an argument of P in [0, 0.64].
// Relative error 4.2e-09.
inline constexpr std::array kSinF32 = {-0.16666653752326965, 0.00833209790289402,
                                       -0.00019506023090798408};
// Relative error 4.5e-18.
inline constexpr std::array kSinF64 = {-0.16666666666666624,    0.008333333333320321,
                                       -0.00019841269828061982, 2.7557313067285025e-06,
                                       -2.505065793081564e-08,  1.5890875541639205e-10};

// cos(r) = 1 + r^2 P(r^2), for an argument of P in [0, 0.64].
// Relative error 1.2e-10.
inline constexpr std::array kCosF32 = {-0.5, 0.04166664555668831, -0.0013887290842831135,
                                       2.4428643882856704e-05};
// Relative error 1.1e-19.
inline constexpr std::array kCosF64 = {-0.5,
                                       0.04166666666666657,
                                       -0.0013888888888868593,
                                       2.4801587286076644e-05,
                                       -2.7557313383592444e-07,
                                       2.087559370333721e-09,
                                       -1.135304940695396e-11};

// asin(s) = s + s^3 P(s^2), for an argument of P in [0, 0.25].
// Relative error 5.0e-09.
inline constexpr std::array kAsinF32 = {0.16666753590106964, 0.07495252043008804,
                                        0.0454760417342186, 0.02415209263563156,
                                        0.04221179708838463};

// erf(x) = 1 - exp(-x - x P(x)), for an argument of P in [0, 4].
// Relative error 3.9e-08.
inline constexpr std::array kErfF32 = {
    0.1283792108297348,     0.6366162300109863,    0.10281738638877869,     -0.01933353953063488,
    0.00022703390277456492, 0.0012328627053648233, -0.00037303054705262184, 3.943386400351301e-05};

}  // namespace pronghorn::maths
