"""Reboots the box when restarting the service cannot help. lpedge.service runs this as root after every stop.

A camera driver can hold a process inside the kernel, where not even SIGKILL reaches it. Only a box that has been up
for an hour reboots, which limits the rate with no need for a clock or a writable disk.
"""

import os
import subprocess
import time
from pathlib import Path

LEAST_UPTIME_S = 3600
MOST_HANGS, HANGS_WITHIN_S = 3, 900
DYING_S = 2.0  # for a killed process to go


def reason_to_reboot(result: str, uptime_s: float, root: Path = Path("/")) -> str | None:
    """`result` is systemd's $SERVICE_RESULT."""
    if result in ("success", "timeout"):  # somebody stopped it; if it is stuck, the next start fails
        return None
    hangs = _count_hang(root / "run/lpedge-hangs", uptime_s) if result == "watchdog" else 0
    if uptime_s < LEAST_UPTIME_S:
        return None
    if hangs >= MOST_HANGS:
        return f"the service has hung {hangs} times in {HANGS_WITHIN_S // 60} minutes"
    if survivors := _others_in_unit(root):
        time.sleep(DYING_S)
        if survivors & _others_in_unit(root):
            return "a process of the service is stuck in the kernel"
    return None


def _count_hang(record: Path, now: float) -> int:
    earlier = map(float, record.read_text().split()) if record.exists() else ()
    hangs = [*(moment for moment in earlier if now - moment < HANGS_WITHIN_S), now]
    record.write_text(" ".join(map(str, hangs)))
    return len(hangs)


def _others_in_unit(root: Path) -> set[str]:
    group = (root / "proc/self/cgroup").read_text().partition("0::/")[2].strip()
    if not group.endswith("lpedge.service"):  # run by hand
        return set()
    return set((root / "sys/fs/cgroup" / group / "cgroup.procs").read_text().split()) - {str(os.getpid())}


if __name__ == "__main__":
    uptime_s = time.clock_gettime(time.CLOCK_BOOTTIME)
    if reason := reason_to_reboot(os.environ.get("SERVICE_RESULT", "success"), uptime_s):
        print(f"rebooting, as {reason}", flush=True)
        subprocess.run(["systemctl", "--no-block", "reboot"], check=True)
