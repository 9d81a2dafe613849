"""A mirrored pattern is either the back of a double-sided board or a camera that mirrors its picture."""

from collections.abc import Sequence

import numpy as np

from rig.errors import InputError
from triangulate import BoardViews, Floats
from triangulate.pose_graph import groups, links


def check_faces(
    names: Sequence[str], views: BoardViews, camera_from_board: Floats, said_double: bool
) -> None:
    """Refuse mirroring cameras, which would swap a person's left and right.

    In any one frame the two cases look alike. But as the board moves, a true camera keeps one rigid
    relation to the others, and a mirroring camera keeps one only once its picture is flipped back.
    """
    back_share = np.bincount(views.camera, views.back) / np.bincount(views.camera)
    if not (back_share > 0.05).any():
        return
    alike, unlike = [], []
    for link in links(views, camera_from_board, try_mirrored=True):
        if link.misfit < link.mirrored_misfit / 2:
            alike.append((link.first, link.second))
        elif link.mirrored_misfit < link.misfit / 2 and link.mirrored_misfit < 0.05:
            unlike.append((link.first, link.second))
    # The cameras of one camp either all mirror their pictures, or none does.
    camps, named = groups(len(names), alike), np.array(names)
    only_backs = np.flatnonzero(back_share > 0.95).tolist()
    sees_both = ((back_share > 0.05) & (back_share <= 0.95)).any()
    if unlike := [(a, b) for a, b in unlike if not any(a in camp and b in camp for camp in camps)]:
        involved = [camp for camp in camps if any(a in camp or b in camp for a, b in unlike)]
        if sees_both and len(involved[0]) == len(involved[1]):
            raise InputError("picture_mirrored", cameras=named[involved[0]], or_else=named[involved[1]])
        odd = [b if a in involved[0] else a for a, b in unlike if a in involved[0] or b in involved[0]]
        mirroring = sorted(set(odd)) if sees_both or not only_backs else only_backs
        raise InputError("picture_mirrored", cameras=named[mirroring], or_else=None)
    bridged = any((a in only_backs) != (b in only_backs) for a, b in alike)
    if only_backs and not (said_double or sees_both or bridged):
        raise InputError("board_only_mirrored", cameras=named[only_backs])
