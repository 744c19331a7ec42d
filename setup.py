"""Builds libbbpool with make, and puts it in the Python package."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        folder = Path("python" if self.editable_mode else self.build_lib, "bbpool", "lib")
        subprocess.run(["make", f"-j{os.cpu_count()}", "python-libraries", f"PYTHON_LIBRARIES={folder}"], check=True)


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r'BBPOOL_VERSION "(.*)"', Path("include/bbpool/version.h").read_text())[0],
    cmdclass={"build_py": BuildWithLibrary},
    distclass=PlatformDistribution,
    options={"build": {"build_base": "build/python"}},
)
