"""The memory limit is that of the process's own control group, however deeply it is nested."""

import pytest

from fastsgd.core import memory

LIMIT = 50_000_000


@pytest.mark.parametrize(
    ("memberships", "file", "counts"),
    [
        ("0::/", "memory.max", True),
        ("0::/jobs/a:1", "jobs/a:1/memory.max", True),
        ("0::/jobs/ours/step", "jobs/memory.max", True),
        ("0::/jobs/ours", "jobs/theirs/memory.max", False),
        ("5:cpu:/\n4:memory:/jobs/ours\n0::/", "memory/jobs/ours/memory.limit_in_bytes", True),
        ("4:memory:/docker/unseen", "memory/memory.limit_in_bytes", True),
        ("5:cpu:/jobs\n4:memory:/", "memory/jobs/memory.limit_in_bytes", False),
        (None, "memory.max", False),
    ],
)
def test_limits_of_control_groups(monkeypatch, tmp_path, memberships, file, counts):
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    if memberships:
        memory.MEMBERSHIPS.write_text(f"{memberships}\n")
    for name, limit in (("jobs/ours/memory.max", "max"), (file, LIMIT)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    assert memory.can_hold(LIMIT)
    assert memory.can_hold(LIMIT + 1) != counts
