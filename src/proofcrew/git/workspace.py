"""A worktree that is checked out, set up and confined: the one place where agents and checks get somewhere to run."""

import asyncio
import contextlib
import functools
import os
import tempfile
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.git import pool, setup
from proofcrew.git.environment import environment
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import Worktree, remove
from proofcrew.model.settings import Settings
from proofcrew.model.text import clip
from proofcrew.process import watch
from proofcrew.process.keys import withheld
from proofcrew.process.locks import try_lock
from proofcrew.process.sandbox import find_sandbox
from proofcrew.process.spawn import Site, uninterrupted
from proofcrew.process.sweep import MARK

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs git work off the event loop. It is never abandoned half done."""
    return await uninterrupted(asyncio.to_thread(work, *args, **kwargs))


def shell(command: str) -> list[str]:
    """Runs a configured command with its two streams in order, on stdout."""
    return ["/bin/sh", "-c", f"exec 2>&1\n{command}"]


@contextlib.asynccontextmanager
async def _alone_if_yarn(command: str) -> AsyncGenerator[None]:
    """Two installs by Yarn 1 at once corrupt its cache."""
    with contextlib.ExitStack() as held:
        if "yarn" in command:
            while (lock := try_lock(pool.cache_folder() / "yarn.lock")) is None:
                await asyncio.sleep(0.1)
            held.callback(os.close, lock)
        yield


class Workspace(Struct, frozen=True):
    worktree: Worktree
    site: Site  # for a check, without model API keys
    setup_failure: str = ""  # the set-up command's output, if it failed
    given: str = ""  # what was checked out
    prepared: str = ""  # the tree after set-up, which may have rewritten a lock file

    def written(self) -> str:
        """The tree of the files now; as it was given, if nothing but set-up has touched them."""
        tree = self.worktree.snapshot()
        return self.worktree.repo.tree(self.given) if tree == self.prepared else tree


class Workspaces:
    def __init__(self, repo: Repo, settings: Settings) -> None:
        self.repo, self.settings = repo, settings
        self.sandbox = find_sandbox(settings.sandbox, settings.writable)

    @functools.cached_property
    def _included(self) -> list[str]:
        return setup.included_files(self.repo)

    @contextlib.asynccontextmanager
    async def open(
        self,
        commit: str,
        purpose: pool.Purpose,
        *,
        tree: str = "",
        ref: str = "",
        history: bool = True,
        read_only: bool = False,
    ) -> AsyncGenerator[Workspace]:
        """The files of `tree` (default: the commit's), with `commit` as HEAD unless there is to be no `history`.

        If the block is left by an exception, or the process dies, what was written is saved beside `ref`.
        """
        with contextlib.ExitStack() as held:

            def borrow() -> tuple[Worktree, Site, setup.Prepared]:
                worktree = pool.borrow(self.repo, purpose)
                held.callback(pool.give_back, worktree)
                scratch = Path(tempfile.mkdtemp(prefix="crew-")).resolve()
                held.callback(remove, scratch)
                prepared = setup.last_prepared(worktree, self.settings.setup or "")
                # Cargo decides what to rebuild by itself, and starting from nothing takes minutes.
                builds = ["target/"] if (worktree.path / "Cargo.toml").exists() else []
                worktree.check_out(tree or commit, [*prepared.products, *builds, *self._included])
                worktree.show_history(commit if history else None)
                setup.copy_in(worktree, self._included)
                return worktree, self._site(worktree, scratch, pool.sign_lease(worktree, ref, commit)), prepared

            worktree, site, prepared = await in_thread(borrow)
            try:
                failure = after_setup = ""
                if self.settings.setup and not read_only:
                    failure = await self._set_up(worktree, site, prepared, self.settings.setup)
                    site = replace(site, env=site.env | environment(self.repo, worktree.path, own_setup=True))
                    after_setup = await in_thread(worktree.snapshot) if ref else ""
                if read_only and site.sandbox:
                    site = replace(site, sandbox=site.sandbox.with_access("read", [worktree.path]))
                yield Workspace(
                    worktree, site if purpose == "agent" else self._keyless(site), failure, tree or commit, after_setup
                )
                await in_thread(remove, site.scratch)  # a suite can leave thousands of files; other tasks go on
            except BaseException:
                if ref:
                    await in_thread(pool.rescue, worktree)
                else:
                    pool.end_lease(worktree)
                raise
            pool.end_lease(worktree)

    def _site(self, worktree: Worktree, scratch: Path, lease: pool.Lease) -> Site:
        env = environment(self.repo, worktree.path, own_setup=bool(self.settings.setup)) | {MARK: lease.id}
        sandbox = self.sandbox and (
            self.sandbox.with_access("read", [self.repo.root, self.repo.common])
            .with_access("hide", [self.repo.state, pool.cache_folder()])
            .with_access("write", [worktree.path, scratch])
        )
        return Site(worktree.path, env, scratch, self.repo.root, sandbox, (worktree.lock,))

    def _keyless(self, site: Site) -> Site:
        keys = withheld(os.environ, self.settings.pass_env)
        return replace(site, env={name: value for name, value in site.env.items() if name not in keys})

    async def _set_up(self, worktree: Worktree, site: Site, prepared: setup.Prepared, command: str) -> str:
        stamp = await in_thread(setup.stamp, worktree, command)
        if stamp == prepared.stamp:
            return ""
        setup.record_prepared(worktree, setup.Prepared())
        await in_thread(setup.demand_build, worktree)
        async with _alone_if_yarn(command):
            done = await watch.run(shell(command), self._keyless(site), deadline=self.settings.timeouts.setup)
        products = await in_thread(worktree.untracked)
        worktree.ignore(products)
        if done.code:
            return clip(done.stdout, 4000) + (f"\n(exit {done.code})" if done.ending == "exit" else "\n(timed out)")
        own = [path for path in products if path not in self._included]
        setup.record_prepared(worktree, setup.lasting(worktree, command, stamp, own))
        return ""
