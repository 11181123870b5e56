"""The product's foreign declarations against NVIDIA's real headers.

Both sides are reduced to what a call depends on: the width of each number and what each pointer leads to.
"""

import re
import subprocess

from harness import real_parts
from harness.machine import FOLDER

NUMBERS = {
    "int8": ["c_char", "u8", "i8"],
    "int32": ["c_int", "c_uint", "i32", "u32"],
    "int64": ["usize", "i64", "u64"],
    "float32": ["f32", "c_float"],
    "float64": ["f64", "c_double"],
    "void": ["c_void", ""],
}
# C++, because C cannot take a function's type apart.
PROGRAM = """
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
// nccl.h would bring in the C++ overloads of the runtime's functions.
#define __CUDA_RUNTIME_H__
#include <nccl.h>
#include <iostream>
#include <type_traits>

template <class T> std::string shape() {
  if constexpr (std::is_pointer_v<T>) return "*" + shape<std::remove_pointer_t<T>>();
  else if constexpr (std::is_void_v<T> || std::is_class_v<T>) return "void";
  else return (std::is_floating_point_v<T> ? "float" : "int") + std::to_string(8 * sizeof(T));
}
template <class R, class... A> std::string signature(R (*)(A...)) { return (shape<R>() + ... + (" " + shape<A>())); }
"""


def shape(rust, aliases):
    rust = rust.strip()
    if pointer := re.match(r"\*(?:mut|const) (.*)", rust):
        return "*" + shape(pointer[1], aliases)
    if rust in aliases:
        return shape(aliases[rust], aliases)
    [found] = [name for name, spellings in NUMBERS.items() if rust in spellings]
    return found


def test_functions_and_constants_match_the_headers(tmp_path):
    source = " ".join(re.sub(r"//.*", "", (FOLDER / "../../src/probe/ffi.rs").read_text()).split())
    aliases = dict(re.findall(r"type (\w+) = ([^;]+);", source))
    functions = {
        name: " ".join(
            shape(part.split(":")[-1], aliases) for part in [result, *filter(str.strip, arguments.split(","))]
        )
        for name, arguments, result in re.findall(
            r'type (\w+) = unsafe extern "C" fn\((.*?)\)(?: -> ([^;]+))?;', source
        )
    }
    constants = {name: str(int(value, 0)) for name, value in re.findall(r"pub const (\w+): \w+ = ([^;]+);", source)}
    assert len(functions) == source.count('extern "C"') > 0
    assert len(constants) == source.count("pub const") > 0

    # A name that is a macro stands for another symbol than the one that the product would look up.
    lines = [f'#undef {name}\nstd::cout << "{name} " << signature(decltype(&{name})()) << "\\n";' for name in functions]
    lines += [f'std::cout << "{name} " << (long long){name} << "\\n";' for name in constants]
    (tmp_path / "real.cpp").write_text(PROGRAM + "int main() {\n" + "\n".join(lines) + "\n}\n")
    headers = [f"-I{real_parts.cuda()}/targets/x86_64-linux/include", f"-I{real_parts.cudnn()}/include"]
    headers.append(f"-I{real_parts.nccl_header()}")
    subprocess.run(["g++", "-std=c++17", "-w", *headers, "real.cpp", "-o", "real"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "real"], capture_output=True, text=True, check=True).stdout
    assert functions | constants == dict(line.split(" ", 1) for line in printed.splitlines())
