"""Every section, by its group and name.

A section takes a `Bench`, and returns a table as rows of text. The manual holds that table under the
section's name. One with several returns a dict, and the manual holds each as NAME/KEY.
"""

from benchmarks import pocr_paper, summaries, training
from benchmarks.accuracy import confidence, detection, photos, pose, regions, video
from benchmarks.identity import ids, load
from benchmarks.measures import depth, expression, gaze, mesh
from benchmarks.piefa import footage, paper, personal
from benchmarks.speed import commands, library

GROUPS = {
    # These give no wall-clock times, so they may run side by side. The longest come first.
    "untimed": {
        "trainers": training.against_dlib,
        "kept-ids": ids.kept,
        "id-groups": ids.groups,
        "coverage": ids.coverage,
        "aligners": paper.aligners,
        "particles": paper.particles,
        "personal": personal.gain,
        "schemes": training.new_schemes,
        "landmarks": photos.landmarks,
        "stages": photos.stages,
        "rolled": photos.rolled,
        "regions": regions.eyes_and_lips,
        "pose": pose.against_labels,
        "detection": detection.finding,
        "groups": detection.groups,
        "confidence": confidence.calibration,
        "tracking": video.tracking,
        "boxes": video.boxes,
        "video-pose": pose.against_mesh,
        "kinds": paper.kinds,
        "length": paper.length,
        "blinks": footage.blinks,
        "skips": footage.skips,
        "links": ids.links,
        "portraits": ids.portraits,
        "cuts": ids.hard_cuts,
        "people": ids.people,
        "routes": ids.routes,
        "delays": ids.delays,
        "gaze": gaze.against_known,
        "depth": depth.shapes,
        "depth-video": depth.steadiness,
        "mesh": mesh.tables,
        "blendshapes": expression.agreement,
        "blendshape-noise": expression.noise,
        "units": expression.presence,
    },
    # These are long, and change only with the training code.
    "slow": {
        "pocr": pocr_paper.experiment,
        "training-scale": training.ten_times,
    },
    # These need an idle machine, and run one at a time.
    "timed": {
        "machine": summaries.machine,
        "video-speed": library.video,
        "photo-speed": library.photos,
        "large-speed": library.large_photos,
        "commands": commands.against_peers,
        "options": commands.options,
        "features": library.features,
        "crowd": load.crowd,
        "memory": load.memory,
        "first-runs": commands.first_runs,
        "training": training.command,
    },
    # These only read the manual.
    "summaries": {
        "headlines": summaries.headlines,
        "gains": summaries.gains,
        "chart": summaries.chart,
    },
}
SECTIONS = {name: section for group in GROUPS.values() for name, section in group.items()}


def tables_of(name, bench):
    """Run a section, and give its tables by their names in the manual."""
    tables = SECTIONS[name](bench)
    return (
        {f"{name}/{key}": rows for key, rows in tables.items()}
        if isinstance(tables, dict)
        else {name: tables}
    )
