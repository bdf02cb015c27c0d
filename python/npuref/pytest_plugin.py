"""`pytest --npuref-torch-npu` runs tests that were written for torch_npu on the CPU."""

from typing import Any


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("npuref")
    group.addoption(
        "--npuref-torch-npu", action="store_true", help="let npuref stand in for torch_npu, on the CPU"
    )
    group.addoption("--npuref-soc", help="the chip that it follows: ascend950, ascend910b or any")


def pytest_load_initial_conftests(early_config: Any) -> None:
    """A conftest.py may import torch_npu."""
    options = early_config.known_args_namespace
    if options.npuref_torch_npu or options.npuref_soc:
        from npuref import torch_npu

        torch_npu.set_soc(options.npuref_soc or torch_npu.get_soc())
        torch_npu.stand_in()
