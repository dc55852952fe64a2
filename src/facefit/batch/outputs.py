"""Putting results in their places, without losing a file that was there or work that was cut short.

A file that exists and differs is replaced if --overwrite is given, or if the user named it and the new
results are whole. Otherwise it stays, and a recording or incomplete results go beside it as a partial file.
"""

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
from facefit.batch.clip_list import add_clips, tidy_clips
from facefit.batch.crops import existing_crops
from facefit.batch.naming import with_tail
from facefit.batch.plan import Command, Reporter
from facefit.batch.tasks import Draft, Outcome, Task
from facefit.batch.workspace import Workspace
from facefit.batch.written import WrittenFiles
from facefit.errors import explain
from facefit.io.atomic import draft_in, flush, is_disk_full, put
from facefit.results.rows import Blocks
from facefit.results.table_writers import write_csv

_ROWS_SO_FAR, _DRAWING_SO_FAR = "the rows so far are", "the drawing so far is"


class _Kept(Exception):
    """An input's files cannot take their places. The message says why."""


class Outputs:
    """Only the command's own process uses this, so only it ever touches an output.

    done: the keys of the tasks that are finished.
    is_replaced: the output now holds this run's results, so an earlier run's record is of no more use.
    """

    def __init__(
        self, command: Command, tasks: Sequence[Task], workspace: Workspace, reporter: Reporter
    ) -> None:
        self._command, self._tasks, self._reporter = command, tasks, reporter
        self._workspace, self._context = workspace, workspace.context
        self._output, self._named = command.output, command.named
        self._tables = {task.table for task in tasks}
        self._numbered_pts_in, self._crops_in = cache(_numbered_pts), cache(existing_crops)
        self._written = WrittenFiles()
        self._all_whole = reporter.n_problems == 0  # So far, whether every input could be found.
        self.done = {task.key for task in tasks if workspace.is_done(task)}
        self.is_replaced = False

    def accept(self, task: Task, outcome: Outcome) -> None:
        """Put a task's files in their places. A failure with one kind costs no other, nor other tasks."""
        problems = [outcome.problem] if outcome.problem else []
        self._all_whole &= outcome.is_whole
        if outcome.failed and self._context.spool(task):
            problems[0] += "; the rows up to there are kept"
        for accept in (self._accept_table, self._accept_drawing, self._accept_crops):
            try:
                accept(task, outcome)
            except _Kept as reason:
                problems.append(str(reason))
            except OSError as error:
                if is_disk_full(error):
                    raise
                problems.append(explain(error))
                self._save_what_is_left(task)
        if problems:
            self._reporter.report("; ".join(problems))
        drafts = *outcome.tables, *outcome.drawings, *outcome.crops
        places = None if problems else [draft.place for draft in drafts]
        if outcome.rows or not problems:
            self._workspace.record(task, outcome.rows, places)
        if not problems:
            self.done.add(task.key)
            if self._context.job.tracks:
                self._remove_partials([task])

    def blocks(self, tasks: Sequence[Task]) -> Iterator[tuple[str, Floats]]:
        return ((task.source, rows) for task in tasks for rows in self._workspace.rows(task))

    def write_joined(self, blocks: Blocks, path: Path) -> None:
        draft = Draft(self._context.draft_table(blocks, self._output.format), path)
        keys = [task.key for task in self._tasks]
        if self._in_the_way([draft], self._all_whole):
            reason = f"{path} may hold rows of the inputs that failed, so only --overwrite replaces it"
            self._put_partial(keys, draft, f"{reason}; this run's rows are")
            return
        put(*draft)
        self.is_replaced = True
        if len(self.done) == len(self._tasks):
            self._remove_partials(self._tasks)

    def save_leftovers(self) -> None:
        """Save the videos that a kill or a full disk cut short, whichever command was tracking them."""
        for leftover in self._workspace.leftovers():
            place = self._output.folder / leftover.table
            with (draft := draft_in(self._context.drafts)).open("wb") as file:
                write_csv(file, leftover.columns, leftover.blocks)
            flush(draft)
            self._put_partial(
                [leftover.key], Draft(draft, place.with_suffix(".csv")), "a stopped run's rows are"
            )
            if leftover.drawing:
                drawing = Draft(leftover.drawing, place.with_suffix(leftover.drawing.suffix))
                self._put_partial([leftover.key], drawing, "its drawing is")
            self._workspace.discard(leftover.key)
        for task in self._unfinished_videos():  # Those that were finished, but must be done again.
            self._workspace.discard(task.key)

    def save_unfinished(self) -> None:
        """Write what there is of this run's unfinished videos as partial files. They will start over."""
        videos = self._unfinished_videos()
        begun = [task for task in videos if self._context.spool(task)]
        for task in begun:
            if task.table:
                self._save_table([task], task.table)
                self._workspace.discard_rows(task)
        if begun and not begun[0].table and self._output.path and not self._output.is_stream:
            self._save_table(self._tasks, self._output.path)
        for task in videos:
            self._save_drawing(task)
            self._workspace.discard(task.key)

    def tidy(self) -> None:
        """Put the lists of files in order."""
        self._written.tidy()
        if self._command.clip_list:
            tidy_clips(self._command.clip_list)

    def _remove_partials(self, tasks: Sequence[Task]) -> None:
        if all(task.input.is_repeatable for task in tasks):  # Or else they hold another recording.
            self._workspace.remove_partials([task.key for task in tasks])

    def _unfinished_videos(self) -> list[Task]:
        return [task for task in self._tasks if task.key not in self.done and self._context.job.tracks]

    def _save_what_is_left(self, task: Task) -> None:
        """After a video's file could not take its place. Rather than lose a recording, this stops the run."""
        self._save_drawing(task)
        try:
            if task.table:
                self._save_table([task], task.table)
                self._workspace.discard_rows(task)
        except OSError:
            if not task.input.is_repeatable:
                raise

    def _accept_table(self, task: Task, outcome: Outcome) -> None:
        if not task.table:
            return
        if outcome.failed or self._must_go_beside(task, outcome, outcome.tables):
            self._save_table([task], task.table)
        else:
            self._put(outcome.tables, outcome.is_whole, self._other_pts(outcome))
            self.is_replaced = True
        self._workspace.discard_rows(task)

    def _accept_drawing(self, task: Task, outcome: Outcome) -> None:
        if self._must_go_beside(task, outcome, outcome.drawings):
            self._save_drawing(task)
        else:
            self._put(outcome.drawings, outcome.is_whole)

    def _accept_crops(self, task: Task, outcome: Outcome) -> None:
        if not task.crops or outcome.failed:
            return
        if self._must_go_beside(task, outcome, outcome.crops):
            for draft in outcome.crops:
                self._put_partial([task.key], draft, "a track's crops are")
            return
        existing = self._crops_in(task.crops.parent, self._context.job.tracks).get(task.crops.name, [])
        # After a problem, a crop that this run lacks may still be right.
        self._put(outcome.crops, outcome.is_whole, [] if outcome.problem else existing)
        if self._command.clip_list:
            add_clips(
                self._command.clip_list, task.input, [draft.place for draft in outcome.crops], outcome.clips
            )

    def _in_the_way(self, drafts: Sequence[Draft], is_whole: bool) -> Path | None:
        """The first existing file that these drafts may not replace."""
        if self._command.overwrite:
            return None
        unasked = (draft for draft in drafts if not (is_whole and draft.place in self._named))
        return next((draft.place for draft in unasked if _differs(draft)), None)

    def _must_go_beside(self, task: Task, outcome: Outcome, drafts: Sequence[Draft]) -> bool:
        is_recording = self._context.job.tracks and not task.input.is_repeatable
        return (is_recording or not outcome.is_whole) and bool(self._in_the_way(drafts, outcome.is_whole))

    def _put(self, drafts: Sequence[Draft], is_whole: bool, face_files: Sequence[Path] | None = None) -> None:
        """Put all of them, or none: a mix of old and new .pts files could hold a face twice.

        face_files: for drafts that are one to a face, the existing files of the same pictures.
        """
        if path := self._in_the_way(drafts, is_whole):
            raise _Kept(f"{path}: it exists and differs, so it is kept; --overwrite replaces it")
        places = {draft.place for draft in drafts}
        stale = self._stale([path for path in face_files or () if path not in places])
        for draft in drafts:
            put(*draft)
        for path in stale:
            path.unlink(missing_ok=True)
        if face_files is not None:
            self._written.add([draft.place for draft in drafts])

    def _stale(self, paths: Sequence[Path]) -> list[Path]:
        """Of the files for faces that this run did not find, those to remove. They would pass for current."""
        ours = [path for path in paths if path in self._written]
        if ours and not self._command.overwrite:
            raise _Kept(f"{ours[0]}: it is for a face that this run did not find; --overwrite removes it")
        if other := next((path for path in paths if path not in ours), None):
            self._reporter.note(f"{other} is for no face of this run; it stays, as it may be your own")
        return ours

    def _other_pts(self, outcome: Outcome) -> list[Path] | None:
        """The existing .pts files of an input's pictures; None for another format."""
        if self._output.format != "pts":
            return None
        paths = []
        for names in outcome.pts_names:
            if names.first.is_file():
                paths.append(names.first)
            numbered = self._numbered_pts_in(names.first.parent).get(names.prefix, [])
            paths += [path for path in numbered if path not in self._tables]
        return paths

    def _save_table(self, tasks: Sequence[Task], table: Path) -> None:
        if (first := next(blocks := self.blocks(tasks), None)) is None:
            return
        format = self._output.format
        if format == "pts":  # A folder of .pts files has no one name that could mark it as partial.
            table, format = table.with_suffix(".csv"), "csv"
        draft = Draft(self._context.draft_table(chain([first], blocks), format), table)
        self._put_partial([task.key for task in tasks], draft, _ROWS_SO_FAR)

    def _save_drawing(self, task: Task) -> None:
        if task.drawing and (drawn := self._context.drawn_video(task)):
            with suppress(OSError):  # Its place may be the very reason why the run has stopped.
                self._put_partial([task.key], Draft(drawn, task.drawing), _DRAWING_SO_FAR)

    def _put_partial(self, keys: Sequence[str], draft: Draft, what: str) -> None:
        put(draft.file, path := _partial_name(*draft))
        self._reporter.note(f"{what} in {path}")
        with suppress(OSError):  # On a full disk. The file will then just not be tidied away.
            self._workspace.record_partial(keys, path)


def _differs(draft: Draft) -> bool:
    """Whether the draft's place holds something that it would destroy."""
    return draft.place.is_file() and draft.place.stat().st_size > 0 and not _is_copy(*draft)


def _is_copy(file: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(file, other, shallow=False)


def _partial_name(file: Path, place: Path) -> Path:
    """talk.partial.csv, then talk.partial-2.csv: an earlier one that differs may hold more."""
    marks = chain(["partial"], (f"partial-{number}" for number in count(2)))
    paths = (with_tail(place.with_suffix(""), f".{mark}{place.suffix}") for mark in marks)
    return next(path for path in paths if not os.path.lexists(path) or _is_copy(file, path))


def _numbered_pts(folder: Path) -> dict[str, list[Path]]:
    """The files of second and later faces in a folder, by the name before their number."""
    found = defaultdict(list)
    for path in sorted(folder.glob("*_*.pts")):
        if match := re.fullmatch(r"(.+)_([2-9]|[1-9][0-9]+)", path.stem, re.DOTALL):
            found[match[1]].append(path)
    return found
