import shutil
import signal
import subprocess
import time

import pytest
from samples import command

from npuref.__main__ import COMMAND

CSV = """testcase_name,op_name,input_shapes,input_dtypes,attributes,is_enabled
../up & out,dynamic_mx_quant,"((3, 33),)",bf16,{'dst_type': 41},
plain,dynamic_mx_quant,"((2, 64),)",fp16,{'dst_type': 36},
off,dynamic_mx_quant,"((2, 64),)",fp16,,False
other,abs,"((2,),)",fp16,,
"""


@pytest.fixture
def csv(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(CSV)
    return path


def test_rows_become_cases_and_dumps_are_judged(csv, tmp_path):
    cases, dump = tmp_path / "cases", tmp_path / "dump"
    written = command("gen", "--csv", csv, "-o", cases, "--ttk")
    assert written.returncode == 0
    assert "2 cases" in written.stdout and "1 disabled" in written.stdout and "1 for other" in written.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cases", "rows.csv"]

    dump.mkdir()
    assert command("compare", cases, dump).returncode == 1
    for golden in cases.glob("*/golden_*"):
        shutil.copy(golden, dump / f"{golden.parent.name}_dyn_output_{golden.name.split('_')[1]}.bin")
    assert command("compare", cases, dump).returncode == 0
    (dump / "plain_dyn_output_0.bin").write_bytes(bytes(127))
    assert "1 passed, 1 failed" in command("compare", cases, dump).stdout


def test_broken_rows_are_named_and_the_rest_written(csv, tmp_path):
    csv.write_text(CSV + 'bad,mhc_pre,"((1,),(,))",fp16,,\nplain,dynamic_mx_quant,"((1,),)",fp16,,\n')
    written = command("gen", "--csv", csv, "-o", tmp_path / "cases")
    assert written.returncode == 2
    assert "line 6, column 3" in written.stderr and "line 7: the name" in written.stderr
    assert len(list(tmp_path.glob("cases/*"))) == 2


def test_the_input_csv_is_never_overwritten(csv, tmp_path):
    csv = csv.rename(tmp_path / "npuref_cases.csv")
    assert command("gen", "--csv", csv, "-o", tmp_path, "--ttk").returncode == 2
    assert csv.read_text() == CSV


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_gen_leaves_only_whole_files(ending, tmp_path):
    arguments = [COMMAND, "gen", "DynamicMxQuant", "--cases", "1000000", "--ttk", "-o", tmp_path]
    with subprocess.Popen(
        arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        while len(list(tmp_path.iterdir())) < 6 and child.poll() is None:
            time.sleep(0.005)
        child.send_signal(ending)
    assert child.returncode == -ending
    assert command("compare", tmp_path).returncode == 0
    assert not list(tmp_path.glob("*.csv"))
    assert all(len(list(case.iterdir())) == 3 for case in tmp_path.glob("dynamic*") if case.is_dir())
