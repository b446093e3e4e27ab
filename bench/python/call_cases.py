"""Measures the calls that users write beside nvImageCodec and DALI, and adds the rows to results.

It needs a GPU, PyTorch, nvImageCodec and DALI. docs/performance.md has the method.
"""

import torch
from calls.cases import CASES
from calls.contender import Case
from common import (
    Row,
    add_cases_option,
    chosen_cases,
    make_parser,
    save_fields,
    save_rows,
    timed_row,
)


def best_rows(name: str, case: Case, seconds: float) -> list[Row]:
    """Returns the row of each implementation's fastest configuration."""
    rows = [
        timed_row(name, each.impl, each.setup, each.calls, each.arguments, seconds)
        for each in case()
    ]
    rows.sort(key=lambda row: row["per_second"])
    return list({row["impl"]: row for row in rows}.values())


def main() -> None:
    parser = make_parser(__doc__, 2, "the time for each figure")
    add_cases_option(parser)
    arguments = parser.parse_args()
    names = chosen_cases(parser, arguments.cases, CASES)
    save_fields(arguments.results, plain_calls_gpu=torch.cuda.get_device_name())
    for name in names:
        save_rows(arguments.results, best_rows(name, CASES[name], arguments.seconds), "plain_calls")


if __name__ == "__main__":
    main()
