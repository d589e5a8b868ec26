"""The build script's choice of compilers and GPUs, on machines made of stand-in programs."""

import re
import shutil
import subprocess

import pytest
from host import ROOT

NVCC = """
case $1 in
  --version) echo "Cuda compilation tools, release {version}, V{version}.1" && exit ;;
  --list-gpu-code) printf 'sm_%s\\n' {architectures} && exit ;;
esac
for argument; do [[ $argument != -ccbin=* ]] || gcc=$("${{argument#*=}}"); done
if [ "$gcc" -gt {newest_gcc} ]; then
  echo "error: #error -- unsupported GNU version! gcc versions later than {newest_gcc} are not supported!"
  exit 1
fi
[ -z "{fault}" ] || ! echo "mathcalls.h(206): error: {fault}"
"""

# It has GCC 12 and 13 to offer.
APT_GET = """
[ "$1" != update ] || exit 0
package=${!#}
[[ $package == g++-1[23] ]] || exit 100
[ "$2" != --simulate ] || exit 0
printf '#!/bin/bash\\necho %s' "${package#*-}" >"$HOME/$package" && chmod +x "$HOME/$package"
"""

TOOLS = "awk basename bash cat chmod cut dirname env find grep id mktemp paste rm sed sort tail tr uniq"


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.nvccs = []
        for name in TOOLS.split():
            (folder / name).symlink_to(shutil.which(name))
        self.program("c++", "echo 14")
        self.program("apt-get", APT_GET)
        self.program("sudo", '"$@"')
        self.program("dpkg-query", "exit 1")
        self.pypi_nvcc = self.toolkit("pypi", "13.2")

    def program(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/bash\n{text}\n")
        path.chmod(0o755)
        return str(path)

    def toolkit(self, name, version, newest_gcc=15, fault=""):
        architectures = "61 70 75 80 86 89 90" if version < "13" else "75 80 86 89 90 100 120 103"
        text = NVCC.format(version=version, architectures=architectures, newest_gcc=newest_gcc, fault=fault)
        return self.program(f"{name}/bin/nvcc", text)

    def install(self, version, **traits):
        self.nvccs.append(self.toolkit(f"cuda-{version}", version, **traits))
        return self.nvccs[-1]

    def plug_in(self, *cards, driver="580.65"):
        answers = f"*compute_cap) printf '%s\\n' {' '.join(cards)} ;; *) echo {driver} ;;"
        self.program("nvidia-smi", f"case $1 in {answers} esac")

    def run(self, command, **variables):
        script = f"""
            set -euo pipefail
            . scripts/lib/packages.sh
            . scripts/lib/toolkit.sh
            installed_nvccs() {{ for nvcc in {" ".join(self.nvccs)}; do echo "$nvcc"; done; }}
            python_environment() {{ echo "$HOME/pypi"; }}
            result=$({command})
            printf %s "$result"
        """
        variables |= dict.fromkeys(["PATH", "HOME"], str(self.folder))
        return subprocess.run(
            ["bash", "-c", script], cwd=ROOT, env=variables, capture_output=True, text=True, check=False
        )


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_an_installed_compiler_that_works_is_taken(machine):
    nvcc = machine.install("13.0")
    result = machine.run("find_nvcc")
    assert result.stdout == nvcc
    assert "Using nvcc 13.0" in result.stderr
    assert "Installing" not in result.stderr


@pytest.mark.parametrize(("newest_gcc", "installed"), [(12, "g++-12"), (13, "g++-13")])
def test_a_gcc_that_nvcc_accepts_is_installed(machine, newest_gcc, installed):
    nvcc = machine.install("12.0", newest_gcc=newest_gcc)
    result = machine.run("find_nvcc")
    assert result.stdout == nvcc
    assert f"with {machine.folder / installed}" in result.stderr


@pytest.mark.parametrize(
    ("version", "traits", "cause"),
    [
        ("11.8", {}, "is not nvcc 12 or later"),
        ("12.0", {"newest_gcc": 11}, "gcc versions later than 11"),
        ("13.0", {"fault": "rsqrt is incompatible"}, "rsqrt is incompatible"),
        ("12.4", {"newest_gcc": 13, "fault": "cospi is incompatible"}, "cospi is incompatible"),
    ],
)
def test_a_compiler_that_fails_is_passed_over_unless_it_was_named(machine, version, traits, cause):
    nvcc = machine.install(version, **traits)
    result = machine.run("find_nvcc")
    assert result.stdout == machine.pypi_nvcc
    assert cause in result.stderr

    result = machine.run("find_nvcc", CUDACXX=nvcc)
    assert result.returncode != 0
    assert cause in result.stderr


def test_an_old_driver_gets_cuda_12_or_a_warning(machine):
    machine.plug_in("8.6", driver="535.261.03")
    machine.install("13.0")
    command = 'nvcc=$(find_nvcc) && warn_of_old_driver "$nvcc" && echo "$nvcc"'
    assert "Driver 535 is too old for CUDA 13.0" in machine.run(command).stderr

    nvcc = machine.install("12.4")
    result = machine.run(command)
    assert result.stdout == nvcc
    assert "too old" not in result.stderr


@pytest.mark.parametrize(
    ("version", "cards", "architectures", "notice"),
    [
        ("13.0", ["9.0", "8.6", "8.6"], "86,90", ""),
        ("13.0", ["12.1"], "120", ""),
        ("12.4", ["6.1"], "75", "The CPU backend will run"),
        ("12.4", ["7.0", "8.9"], "89", "7.0 is older than Turing"),
        ("12.4", ["12.0"], "90", "The driver will compile the kernels"),
    ],
)
def test_the_build_is_for_the_cards_that_it_can_serve(machine, version, cards, architectures, notice):
    machine.plug_in(*cards)
    result = machine.run(f"local_architectures {machine.install(version)}")
    assert (result.returncode, result.stdout) == (0, architectures)
    assert notice in result.stderr if notice else result.stderr == ""


@pytest.mark.parametrize("nvidia_smi", [None, "echo NVIDIA-SMI has failed, version 5.1; exit 9"])
def test_without_a_gpu_the_build_is_for_all_common_cards(machine, nvidia_smi):
    if nvidia_smi:
        machine.program("nvidia-smi", nvidia_smi)
    result = machine.run(f"local_architectures {machine.install('13.0')}")
    assert (result.returncode, result.stdout) == (0, "")
    assert "all common cards" in result.stderr


def test_the_package_has_the_version_of_the_project():
    version = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.MULTILINE)[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"gst-cudaimage ({version}) ")


def test_the_package_needs_the_libraries_that_the_script_installs():
    command = ["bash", "-c", '. scripts/lib/packages.sh && echo "${build_packages[@]}"']
    packages = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    needed = re.findall(r"^ (\S+-dev)\b", (ROOT / "debian/control").read_text(), re.MULTILINE)
    assert sorted(needed) == sorted(name for name in packages if name.endswith("-dev"))
