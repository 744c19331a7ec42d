#!/usr/bin/env bash
# The Python module, on the library that is beside the programs, and as pip installs it.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

need_python() {
    python3 -c "import sys, $1; sys.exit(sys.version_info < (3, 11))" 2>/dev/null || skip "it needs Python 3.11 with $1"
}

# A sanitiser's runtime must be loaded first, and would take what the interpreter keeps for leaks.
python_here() {
    local library=("$bin"/../lib/libbbpool.so.*)
    LD_PRELOAD=$(ldd "${library[0]}" | awk '/libasan/ { print $3 " libstdc++.so.6" }') ASAN_OPTIONS=detect_leaks=0 \
    BBPOOL_BIN=$bin BBPOOL_LIBRARY=${library[0]} BBPOOL_CUDA_MODULE='' PYTHONPATH=$root/python python3 -B "$@"
}

test_the_module() {
    need_python numpy
    python_here "$root/tests/python/test_bbpool.py"
}

test_its_example_receives_what_py3gpp_sends() {
    need_python 'py3gpp, matplotlib'
    python_here "$root/examples/constellation.py" out.png
    [ -s out.png ]
}

test_pip_installs_it_from_a_git_url() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "pip builds the library anew; make test-full does it"
    need_python ensurepip
    python3 -m venv venv
    env -u MAKEFLAGS -u SANITIZE -u O venv/bin/pip install -q "git+file://$root" py3gpp matplotlib
    BBPOOL_CUDA_MODULE='' venv/bin/python "$root/examples/constellation.py"
}

run_tests
