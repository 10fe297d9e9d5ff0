from fastcv.bench import all_cases


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every case at every size")


def pytest_generate_tests(metafunc):
    cases = [case for case in all_cases() if case.in_default_run or metafunc.config.getoption("--full")]
    metafunc.parametrize("case", cases, ids=[case.id for case in cases], scope="module")
