"""`ndport doctor`."""

import json
from dataclasses import asdict

from ndport.runtime.doctor import examine


def run_doctor(as_json: bool) -> int:
    findings = list(examine())
    if as_json:
        print(json.dumps({"version": 1, "results": [asdict(one) for one in findings]}, indent=2))
    else:
        for one in findings:
            print(f"{one.status:<8} {one.name:<15} {one.message}")
    return 2 if any(one.required and one.status != "ok" for one in findings) else 0
