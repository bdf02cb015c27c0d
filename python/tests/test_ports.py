import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import BF16

import npuref
from npuref.operators import FUNCTIONS

SMALL = "size=..20000"
pytestmark = pytest.mark.filterwarnings("error::npuref.PortWarning")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failure_of(op, port, **options):
    with pytest.raises(AssertionError) as failure:
        npuref.check_port(op, port, **{"cases": 12, "shrink_time": 0, "only": SMALL} | options)
    return failure.value


def faults(failure):
    return {finding["property"] for finding in failure.result.findings if finding["severity"] == "error"}


@pytest.mark.parametrize("op", FUNCTIONS)
def test_our_functions_pass(op):
    assert npuref.check_port(op, getattr(npuref, op), cases=30, only=SMALL).json["cases"] == 30


def test_our_function_follows_the_chip_under_test():
    chips = set()

    def port(*inputs, soc, **attributes):
        chips.add(soc)
        return npuref.mhc_pre(*inputs, soc=soc, **attributes)

    assert npuref.check_port("MhcPre", port, soc="ascend910b", cases=12, only=SMALL) and chips == {
        "ascend910b"
    }


def test_a_port_that_needs_out_always_gets_it():
    def kernel(x, *, out, **attributes):
        npuref.dynamic_mx_quant(x, out=out, **attributes)

    assert npuref.check_port("DynamicMxQuant", kernel, cases=40, only=SMALL)
    assert not failure_of("DynamicMxQuant", lambda x, *, out, **attributes: None).result


def test_a_fault_is_shrunk_saved_and_replayed():
    def last_shard_lost(lse, go, **attributes):
        return npuref.attention_update(lse[:-1] or lse, go[:-1] or go, update_type=attributes["update_type"])

    report = str(failure_of("AttentionUpdate", last_shard_lost, shrink_time=60))
    assert "go.1=" in report and "go.2=" not in report
    saved = re.search(r"npuref.check_port\(..., replay='(.*)'\)", report)[1]
    assert failure_of("AttentionUpdate", last_shard_lost, replay=saved).result.verdict == "fail"
    assert npuref.check_port("AttentionUpdate", npuref.attention_update, replay=saved).json["cases"] == 1


def test_a_huge_case_that_the_domain_rules_out_is_reported():
    result = npuref.check_port("AttentionUpdate", npuref.attention_update, cases=4, only=SMALL, huge=True)
    assert "past 2^31 elements" in result.text


def test_only_keeps_every_case_in_the_domain():
    seen = []

    def port(x, **attributes):
        seen.append((x.dtype.name, attributes["dst_type"], x.shape[-1] % 64, 96 <= x.shape[-1] <= 480))
        return npuref.dynamic_mx_quant(x, **attributes)

    only = {"x": BF16, "dst_type": [35, "float8_e4m3fn"], "x[-1]": range(96, 500, 64), "size": "..20000"}
    assert npuref.check_port("DynamicMxQuant", port, only=only, cases=40).json["cases"] == 40
    assert set(seen) == {("bfloat16", 35, 32, True), ("bfloat16", 36, 32, True)}


@pytest.mark.parametrize("error", [ZeroDivisionError, NotImplementedError, SystemExit])
def test_the_ports_exception_is_a_finding(error):
    def port(x, **attributes):
        raise error(0)

    failure = failure_of("DynamicMxQuant", port)
    assert faults(failure) == {"crash"} and isinstance(failure.__cause__, error)
    assert error.__name__ in str(failure) and "test_ports.py" in str(failure)


@pytest.mark.parametrize("returned", [None, object(), {"z": [1]}, (1, 2, 3)])
def test_what_is_no_result_is_a_finding(returned):
    assert failure_of("DynamicMxQuant", lambda x, **attributes: returned).result.verdict == "fail"


def test_ctrl_c_ends_the_check():
    calls = []

    def port(x, **attributes):
        calls.append(x)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        npuref.check_port("DynamicMxQuant", port)
    assert len(calls) == 1


def skipping(unsupported):
    def port(x, **attributes):
        if unsupported(attributes["dst_type"]):
            raise npuref.Skip("not yet")
        return npuref.dynamic_mx_quant(x, **attributes)

    return port


def test_skips_are_shown_and_too_many_do_not_pass():
    with pytest.warns(npuref.PortWarning, match="not yet"):
        assert npuref.check_port("DynamicMxQuant", skipping(lambda dtype: dtype == 41), cases=40, only=SMALL)
    assert not failure_of("DynamicMxQuant", skipping(lambda dtype: dtype == 41), cases=40, strict=True).result
    failure = failure_of("DynamicMxQuant", skipping(lambda dtype: dtype != 41), cases=40)
    assert failure.result.verdict == "untested"


def test_timeout():
    def stuck(x, **attributes):
        try:
            time.sleep(60)
        except Exception:
            sys.exit("the port's own handler caught the alarm")

    handler = signal.getsignal(signal.SIGALRM)
    assert faults(failure_of("DynamicMxQuant", stuck, timeout=0.05, cases=2)) == {"hang"}
    assert signal.getsignal(signal.SIGALRM) == handler and signal.getitimer(signal.ITIMER_REAL) == (0, 0)
    assert npuref.check_port("DynamicMxQuant", npuref.dynamic_mx_quant, timeout=60, cases=2, only=SMALL)
    with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="main thread"):
        pool.submit(npuref.check_port, "DynamicMxQuant", stuck, timeout=1).result()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": 0}, "cases is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"shard": "3/2"}, "shard is"),
        ({"soc": "ascend910b"}, "no kernel for ascend910b"),
        ({"only": {"dst_typ": 36}}, "dst_typ"),
        ({"only": {"dst_type": []}}, "dst_type"),
        ({"only": {"x[0]": range(0)}}, "empty"),
        ({"timeout": 0}, "timeout is 0"),
        ({"framework": "jax"}, "numpy or torch"),
        ({"html": "no/such/folder/report.html"}, "report.html"),
    ],
)
def test_a_bad_option_is_refused_before_the_port_runs(options, message):
    with pytest.raises(ValueError, match=message):
        npuref.check_port("DynamicMxQuant", lambda x, **attributes: pytest.fail("it ran"), **options)
