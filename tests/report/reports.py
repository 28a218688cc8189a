"""Reports of any size and with any names, made from a real one."""

import copy


def grown(report, files, tests, name=str):
    """Every tenth test is selected, for one of 25 changed files. `name` respells each text."""
    report = copy.deepcopy(report)
    witness = report["skipped"][0]["witness"]
    changed = [name(f"shop/part_{number}.py") for number in range(25)]
    report["changes"] = [{"path": path, "status": "modified"} for path in changed]
    report["untested"] = [{"path": path, "name": name("refund")} for path in changed]
    report["selected"], report["skipped"] = [], []
    for number in range(files * tests):
        file, place = divmod(number, tests)
        test = f"{name(f'tests/test_{file}.py')}::{name(f'test_case[{place}]')}"
        entry = {"test": test, "seconds": 0.5 + place}
        if number % 10:
            report["skipped"].append(entry | {"witness": witness})
        else:
            cause = changed[number // 10 % 25]
            steps = [f"{cause} changed", *(name(f"step {step}") for step in range(6))]
            report["selected"].append(entry | {"cause": cause, "reason": steps})
    for kind, time in (("selected", "seconds_to_run"), ("skipped", "seconds_saved")):
        report["summary"][f"{kind}_tests"] = len(report[kind])
        report["summary"][time] = sum(entry["seconds"] for entry in report[kind])
    return report


def with_texts(report, text):
    """A report in which each place that can hold a user's text has this one."""
    report = grown(report, 60, 50, lambda own: f"{text}{own}")
    finding = dict.fromkeys(("rule", "cause", "path", "setting"), text)
    report["rules"] = [finding | {"remedy": f"{text}{number}"} for number in range(8)]
    report["rules"] += [finding | {"remedy": text, "setting": ""}]
    report["selected"][0] |= {"cause": None, "reason": [text]}
    report["mode"] = f"cold {text}"
    report["inputs"] |= {"base": text, "head_commit": text}
    report["tree"]["fingerprint"] = report["baseline"]["lane"] = text
    report["reaches"] = {"": {"since": f"{text} ", "changes": [text], "affected": [text]}}
    return report
