from contextlib import closing
from pathlib import Path

from facefit.batch.journal import Journal

ROWS = {"a": b"12\n345", "b": b"", "c": b'["d", [], 0]\n'}


def test_a_journal_cut_anywhere_keeps_its_whole_entries_and_takes_more():
    path, ends = Path("journal"), {}
    with closing(Journal(path)) as journal:
        for key, rows in ROWS.items():
            entry = journal.add(key, [], rows)
            ends[key] = entry.start + entry.size
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        with closing(Journal(path)) as journal:
            journal.add("new", [], b"later")
        with closing(Journal(path)) as journal:
            found = {key: b"".join(journal.read(entry, 4)) for key, entry in journal.earlier.items()}
        assert found == {key: ROWS[key] for key in ROWS if ends[key] <= length} | {"new": b"later"}
