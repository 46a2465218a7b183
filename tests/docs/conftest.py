import os

os.environ["MPLBACKEND"] = "agg"
# CI runs as root, and may have fewer cores than an example has ranks.
os.environ |= dict.fromkeys(
    ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"], "1"
)


def pytest_terminal_summary(terminalreporter):
    """Lists the blocks that were not run in GoogleTest's form, which `./dev test` gathers."""
    for report in terminalreporter.stats.get("skipped", []):
        terminalreporter.write_line(f"{report.nodeid}: Skipped")
        terminalreporter.write_line(report.longrepr[2].removeprefix("Skipped: "))
