"""Putting results in their places, without losing a file that was there or work that was cut short."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, count
from pathlib import Path

from facefit.arrays import Floats
from facefit.batch.crops import existing_crops
from facefit.batch.plan import Command, Reporter
from facefit.batch.tasks import Draft, Outcome, Task
from facefit.batch.workspace import Workspace
from facefit.io.atomic import is_device, put
from facefit.results.rows import Blocks


class Outputs:
    """Only the command's own process uses this, so only it ever touches an output."""

    def __init__(
        self, command: Command, tasks: Sequence[Task], workspace: Workspace, reporter: Reporter
    ) -> None:
        self._workspace, self._context, self._reporter = workspace, workspace.context, reporter
        self._output, self._tasks = command.output, tasks
        self._overwrite, self._named = command.overwrite, command.named
        self._tables, self._numbered = {task.table for task in tasks}, cache(_numbered_pts)
        self._crops_in, self._has_cut_video = cache(existing_crops), False
        self._lacks_inputs = reporter.n_problems > 0  # So far, those that could not be found.
        self.done = {task.key for task in tasks if workspace.is_done(task)}

    def accept(self, task: Task, outcome: Outcome) -> None:
        """Put a task's files in their places. Pictures are last, so a failure there costs no table."""
        problems = [outcome.problem] if outcome.problem else []
        self._lacks_inputs |= outcome.failed
        if (outcome.broke_off or outcome.failed) and self._context.spool(task):
            self._has_cut_video = True
            if outcome.failed:  # The problem of one that broke off says so already.
                problems[0] += "; the rows up to there are kept"
        try:
            if task.table:
                if outcome.failed or self._needs_partial_name(task, outcome, outcome.tables):
                    self._save_table([task], task.table)
                else:
                    problems += self._put(outcome.tables, self._stale_pts(outcome))
                self._workspace.discard_rows(task)
            if self._needs_partial_name(task, outcome, outcome.drawings):
                self._save_drawing(task)
            else:
                problems += self._put(outcome.drawings)
            if task.crops and not outcome.failed:
                problems += self._put_crops(task, outcome)
        finally:
            if problems:
                self._reporter.report("; ".join(problems))
        drafts = *outcome.tables, *outcome.drawings, *outcome.crops
        places = None if problems else [draft.place for draft in drafts]
        if outcome.rows or not problems:
            self._workspace.record(task, outcome.rows, places)
        if not problems:
            self.done.add(task.key)
            if self._context.job.tracks:
                self._workspace.remove_partials([task])

    def blocks(self, tasks: Sequence[Task]) -> Iterator[tuple[str, Floats]]:
        return ((task.source, rows) for task in tasks for rows in self._workspace.rows(task))

    def write_joined(self, blocks: Blocks, path: Path) -> None:
        draft = Draft(self._context.draft_table(blocks, self._output.format), path)
        if self._has_cut_video and _differs(draft):
            self._put_partial(self._tasks, draft, "the rows so far are")
        elif self._lacks_inputs and not self._overwrite and _differs(draft) and path.stat().st_size:
            reason = f"{path} may hold rows of the inputs that failed, so only --overwrite replaces it"
            self._put_partial(self._tasks, draft, f"{reason}; the other inputs' rows are")
        else:
            put(*draft)
            if len(self.done) == len(self._tasks):
                self._workspace.remove_partials(self._tasks)

    def save_unfinished(self) -> None:
        """Write what there is of the videos that are not done as partial files. They will start over."""
        videos = [task for task in self._tasks if task.key not in self.done and self._context.job.tracks]
        begun = [task for task in videos if self._context.spool(task)]
        for task in begun:
            if task.table:
                self._save_table([task], task.table)
                self._workspace.discard_rows(task)
        if begun and not begun[0].table and self._output.path and not self._output.is_stream:
            self._save_table(self._tasks, self._output.path)
        for task in videos:
            self._save_drawing(task)
            self._workspace.discard(task)

    def _needs_partial_name(self, task: Task, outcome: Outcome, drafts: Sequence[Draft]) -> bool:
        """Part of a video must not replace what may be all of it, and a recording must not be dropped."""
        if outcome.broke_off:
            return any(map(_differs, drafts))
        return bool(self._context.job.tracks and not task.input.is_repeatable and self._protected(drafts))

    def _protected(self, drafts: Sequence[Draft]) -> Path | None:
        """The first file in the way that may not be replaced."""
        derived = (draft for draft in drafts if not self._overwrite and draft.place not in self._named)
        return next((draft.place for draft in derived if _differs(draft)), None)

    def _put(self, drafts: Sequence[Draft], stale: Sequence[Path] = ()) -> list[str]:
        """All of them or, with the reason, none: a mix of old and new .pts files could hold a face twice."""
        if path := self._protected(drafts):
            return [f"{path}: it exists and differs, so it is kept; --overwrite replaces it"]
        if stale and not self._overwrite:
            return [f"{stale[0]}: it is for a face that this run did not find; --overwrite removes it"]
        for file, place in drafts:
            put(file, place)
        for path in stale:
            path.unlink(missing_ok=True)
        return []

    def _put_crops(self, task: Task, outcome: Outcome) -> list[str]:
        """Crops of an earlier run's other faces would pass for this one's."""
        if self._needs_partial_name(task, outcome, outcome.crops):
            for draft in outcome.crops:
                self._put_partial([task], draft, "a track's crops are")
            return []
        stem, written = task.crops or Path(), {draft.place for draft in outcome.crops}
        old = self._crops_in(stem.parent, self._context.job.tracks).get(stem.name, [])
        return self._put(
            outcome.crops, [] if outcome.problem else [path for path in old if path not in written]
        )

    def _stale_pts(self, outcome: Outcome) -> list[Path]:
        """The .pts files of these pictures for which there is no face now."""
        written, paths = {draft.place for draft in outcome.tables}, []
        for names in outcome.pts_names:
            if names.first not in written and names.first.is_file():
                paths.append(names.first)
            numbered = self._numbered(names.first.parent).get(names.prefix, [])
            paths += [path for path in numbered if path not in written and path not in self._tables]
        return paths

    def _save_table(self, tasks: Sequence[Task], table: Path) -> None:
        if (first := next(blocks := self.blocks(tasks), None)) is None:
            return
        format = self._output.format
        if format == "pts":  # A folder of .pts files has no one name that could mark it as partial.
            table, format = table.with_suffix(".csv"), "csv"
        draft = Draft(self._context.draft_table(chain([first], blocks), format), table)
        self._put_partial(tasks, draft, "the rows so far are")

    def _save_drawing(self, task: Task) -> None:
        if task.drawing and (drawn := self._context.drawn_video(task)):
            with suppress(OSError):  # Its place may be the very reason why the run has stopped.
                self._put_partial([task], Draft(drawn, task.drawing), "the drawing so far is")

    def _put_partial(self, tasks: Sequence[Task], draft: Draft, what: str) -> None:
        put(draft.file, path := _partial_name(*draft))
        self._reporter.note(f"{what} in {path}")
        with suppress(OSError):  # On a full disk. The file will then just not be tidied away.
            self._workspace.record_partial(tasks, path)


def _differs(draft: Draft) -> bool:
    return draft.place.exists() and not is_device(draft.place) and not _is_copy(*draft)


def _is_copy(file: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(file, other, shallow=False)


def _partial_name(file: Path, place: Path) -> Path:
    """talk.partial.csv, then talk.partial-2.csv: an earlier one that differs may hold more."""
    marks = chain(["partial"], (f"partial-{number}" for number in count(2)))
    paths = (place.with_name(f"{place.stem}.{mark}{place.suffix}") for mark in marks)
    return next(path for path in paths if not os.path.lexists(path) or _is_copy(file, path))


def _numbered_pts(folder: Path) -> dict[str, list[Path]]:
    """The files of second and later faces in a folder, by the name before their number."""
    found = defaultdict(list)
    for path in sorted(folder.glob("*_*.pts")):
        if match := re.fullmatch(r"(.+)_([2-9]|[1-9][0-9]+)", path.stem, re.DOTALL):
            found[match[1]].append(path)
    return found
