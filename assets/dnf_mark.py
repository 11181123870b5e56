"""Gives installed packages the reasons in its one JSON argument. `dnf mark` cannot say that a dependency is weak."""
import json
import sys

import dnf
import libdnf.transaction

REASONS = {
    "dependency": libdnf.transaction.TransactionItemReason_DEPENDENCY,
    "weak_dependency": libdnf.transaction.TransactionItemReason_WEAK_DEPENDENCY,
}


def main() -> None:
    wanted = json.loads(sys.argv[1])
    with dnf.Base() as base:
        base.conf.read()
        base.conf.disable_excludes = ["all"]
        base.fill_sack(load_available_repos=False)
        last = base.history.last()
        # Without a history, dnf has given no package a reason.
        if last is None:
            return
        for package in base.sack.query().installed().filter(name=list(wanted)):
            base.history.set_reason(package, REASONS[wanted[package.name]])
        base.history.beg(last.end_rpmdb_version, [], [])
        base.history.end(last.end_rpmdb_version)


main()
