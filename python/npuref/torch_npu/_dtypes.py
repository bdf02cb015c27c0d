"""torch_npu's dtype arguments. One below 256 is torch's ScalarType; any other is CANN's number plus 256."""

OFFSET = 256

# torch_npu's names, with CANN's numbers.
CANN = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 6,
    "int64": 9,
    "bfloat16": 27,
    "int4": 29,
    "hifloat8": 34,
    "float8_e5m2": 35,
    "float8_e4m3fn": 36,
    "float8_e8m0fnu": 37,
    "float4_e2m1fn_x2": 40,
    "float4_e1m2fn_x2": 41,
}
FP4 = E2M1, E1M2 = CANN["float4_e2m1fn_x2"], CANN["float4_e1m2fn_x2"]

_SCALAR_TYPES = {
    0: "uint8",
    1: "int8",
    3: "int32",
    5: "float16",
    6: "float32",
    15: "bfloat16",
    23: "float8_e5m2",
    24: "float8_e4m3fn",
    44: "float8_e8m0fnu",
    45: "float4_e2m1fn_x2",
}


def cann_number(argument: str, number: int) -> int:
    if number >= OFFSET:
        return number - OFFSET
    if number not in _SCALAR_TYPES:
        raise ValueError(
            f"{argument} is {number}; it must be a float dtype of torch or torch_npu, not CANN's number"
        )
    return CANN[_SCALAR_TYPES[number]]
