"""Compile the kernels once for each instruction set that the target may have.

TSDISTILL_BUILD=checked turns on bounds checks and the kernels' assertions;
TSDISTILL_BUILD=sanitized adds AddressSanitizer and UndefinedBehaviorSanitizer to those.
Neither vectorises, so both build the baseline level alone.
On Windows clang-cl is used if it is installed, because MSVC vectorises few of the loops;
TSDISTILL_COMPILER=msvc uses MSVC all the same.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/tsdistill/_kernels")
BUILD = os.environ.get("TSDISTILL_BUILD", "release")
if BUILD not in ("release", "checked", "sanitized"):
    raise SystemExit(f"TSDISTILL_BUILD is {BUILD!r}: use release, checked or sanitized")
COMPILER = os.environ.get("TSDISTILL_COMPILER", "")
if COMPILER not in ("", "msvc"):
    raise SystemExit(f"TSDISTILL_COMPILER is {COMPILER!r}: unset it or use msvc")
if sys.maxsize < 2**32:
    raise SystemExit("tsdistill needs a 64-bit Python")

PLATFORM = sysconfig.get_platform()
IS_UNIVERSAL = PLATFORM.endswith("universal2")  # macOS: Intel and Apple silicon in one binary
IS_X86_64 = PLATFORM.endswith(("x86_64", "amd64")) or IS_UNIVERSAL
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
HAS_VECTOR_BUILDS = IS_X86_64 and BUILD == "release"

MODULES = ["cpu", "simd_baseline", *(["simd_avx2", "simd_avx512"] if HAS_VECTOR_BUILDS else [])]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": BUILD != "release",
    "initializedcheck": BUILD != "release",
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# Or clang on x86 turns the kernels' conditional moves back into branches, which mispredict.
KEEP_MOVES = ["-mllvm", "-x86-cmov-converter=false"]


def gnu_flags(module: str) -> list[str]:
    """The flags of gcc and clang."""
    # Without contraction every instruction set rounds alike; the rest lets loops vectorise.
    flags = ["-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", "-fno-wrapv"]
    flags.append("-Wno-unused-function")  # Cython writes converters that it then never calls
    flags += {
        "release": ["-O3", "-g0"],  # -funroll-loops gains 2% and adds 40% to the wheel
        "checked": ["-O1", "-g0"],
        "sanitized": ["-O1", "-g", *SANITIZERS],
    }[BUILD]
    avx2 = ["-mavx2", "-mbmi", "-mbmi2", "-mfma"]
    avx512 = [*avx2, *(f"-mavx512{part}" for part in ("f", "cd", "bw", "dq", "vl"))]
    by_module = {"simd_avx2": avx2, "simd_avx512": [*avx512, "-mprefer-vector-width=512"]}
    for flag in by_module.get(module, []):
        flags += ["-Xarch_x86_64", flag] if IS_UNIVERSAL else [flag]
    return flags


def msvc_flags(module: str) -> list[str]:
    by_module = {"simd_avx2": ["/arch:AVX2"], "simd_avx512": ["/arch:AVX512"]}
    # Since Visual Studio 2022, /fp:precise does not contract.
    return ["/fp:precise", *by_module.get(module, [])]


def accepts(command: list[str]) -> bool:
    """Whether a compiler, with its flags, compiles an empty file."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "empty.c")
        source.touch()
        arguments = ["-c", source, "-o", source.with_suffix(".o")]
        return subprocess.run([*command, *arguments], capture_output=True).returncode == 0


def find_clang_cl() -> str | None:
    default_folder = Path(os.environ.get("PROGRAMFILES", ""), "LLVM", "bin")
    return shutil.which("clang-cl") or shutil.which("clang-cl", path=default_folder)


def switch_to_clang_cl(compiler, clang_cl: str) -> None:
    """Compile with clang-cl, and keep Visual Studio's headers and linker."""
    compiler.cc = clang_cl
    options = [option for option in compiler.compile_options if option != "/GL"]  # MSVC's alone
    options.append(f"--target={'x86_64' if IS_X86_64 else 'aarch64'}-pc-windows-msvc")
    # setuptools passes these with /I, which would hide the headers that belong to clang.
    options += [f"/imsvc{folder}" for folder in type(compiler).include_dirs]
    compiler.compile_options = options


def translate(source: str) -> Path:
    """Run Cython on a .pyx file, unless its C is up to date."""
    [translated] = cythonize(
        source, build_dir=f"build/cython-{BUILD}", compiler_directives=DIRECTIVES
    )
    return Path(translated.sources[0])


def renamed(c_file: Path, module: str) -> Path:
    """A C file that compiles a translation as the module of this name."""
    if c_file.stem == module:
        return c_file
    wrapper = c_file.with_stem(module)
    text = f'#define PyInit_{c_file.stem} PyInit_{module}\n#include "{c_file.name}"\n'
    if not wrapper.exists() or wrapper.read_text() != text:
        wrapper.write_text(text)
    return wrapper


class BuildKernels(build_ext):
    def choose_compiler(self) -> tuple[Callable[[str], list[str]], str]:
        """Return a function that gives a module's flags, and the words that force inlining."""
        if self.compiler.compiler_type != "msvc":
            command, prefix = self.compiler.compiler_so, ""
        else:
            if not self.compiler.initialized:
                self.compiler.initialize(self.plat_name)
            if COMPILER == "msvc" or not (clang_cl := find_clang_cl()):
                return msvc_flags, "__forceinline"
            switch_to_clang_cl(self.compiler, clang_cl)
            command, prefix = [clang_cl], "/clang:"

        def spelt(flags: list[str]) -> list[str]:
            return [prefix + flag for flag in flags]

        tuning = KEEP_MOVES if IS_X86_64 and accepts(command + spelt(KEEP_MOVES)) else []
        always_inline = "inline __attribute__((always_inline, unused))"
        return lambda module: spelt(gnu_flags(module) + tuning), always_inline

    def build_extensions(self) -> None:
        flags_of, always_inline = self.choose_compiler()
        # The levels take equally long, so running them all at once leaves no core idle.
        self.parallel = len(MODULES)
        for module, extension in zip(MODULES, self.extensions, strict=True):
            c_file = translate(extension.sources[0])
            extension.sources = [renamed(c_file, module).as_posix()]
            extension.depends = [str(path) for path in (c_file, *KERNELS.glob("*.h"), "setup.py")]
            extension.extra_compile_args = flags_of(module)
            if BUILD == "release":  # each constant passed to an inline function gets its own loop
                extension.define_macros += [("CYTHON_INLINE", always_inline), ("NDEBUG", "1")]
        super().build_extensions()


def extension_of(module: str) -> Extension:
    macros = [("TSDISTILL_HAS_VECTOR_BUILDS", str(int(HAS_VECTOR_BUILDS)))]
    if IS_ABI3:
        macros.append(("Py_LIMITED_API", "0x030B0000"))
    return Extension(
        f"tsdistill._kernels.{module}",
        [(KERNELS / ("cpu.pyx" if module == "cpu" else "simd.pyx")).as_posix()],
        include_dirs=[KERNELS.as_posix()],
        define_macros=macros,
        undef_macros=[] if BUILD == "release" else ["NDEBUG"],
        extra_link_args=SANITIZERS if BUILD == "sanitized" else [],
        py_limited_api=IS_ABI3,
    )


def readme_without_links() -> str:
    """The package's description, where links to the repository's files would lead nowhere."""
    text = Path("README.md").read_text(encoding="utf-8")
    return re.sub(r"!\[.*\n|\[([^]]+)\]\((?!https:)[^)]+\)", r"\1", text)


setup(
    long_description=readme_without_links(),
    long_description_content_type="text/markdown",
    ext_modules=[extension_of(module) for module in MODULES],
    cmdclass={"build_ext": BuildKernels},
    options={
        "build": {"build_base": f"build/{BUILD}"},
        "bdist_wheel": {"py_limited_api": "cp311"} if IS_ABI3 else {},
    },
)
