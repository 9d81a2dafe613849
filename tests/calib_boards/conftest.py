import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def photograph():
    """A board as OpenCV draws it, seen at a slant; and where its corners truly are."""

    def photograph(board, square_px=40, turn_deg=12, seed=0):
        drawn_px, size = 96, (board.columns, board.rows)
        if board.dictionary:
            dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, board.dictionary))
            theirs = cv2.aruco.CharucoBoard(size, 1, board.marker_ratio, dictionary)
            theirs.setLegacyPattern(board.legacy)
            flat = theirs.generateImage((size[0] * drawn_px, size[1] * drawn_px))
        else:
            flat = np.kron(np.indices(size[::-1]).sum(axis=0) % 2 * 255, np.ones((drawn_px, drawn_px)))
        flat = np.pad(flat, drawn_px // 2, constant_values=255).astype(np.float32)
        flat = 30 + 0.75 * (255 - flat if board.inverted else flat)
        flat = cv2.GaussianBlur(flat, (0, 0), 0.7 * drawn_px / square_px)
        cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
        scale = square_px / drawn_px
        centred = np.array(
            [[scale, 0, -scale * flat.shape[1] / 2], [0, scale, -scale * flat.shape[0] / 2], [0, 0, 1]]
        )
        slanted = np.array([[cos, -sin, 0], [0.9 * sin, 0.9 * cos, 0], [2e-4, 3e-4, 1]])
        warp = np.array([[1, 0, 480], [0, 1, 360], [0, 0, 1]]) @ slanted @ centred
        picture = cv2.warpPerspective(flat, warp, (960, 720), borderValue=120)
        picture += np.random.default_rng(seed).normal(0, 2, picture.shape)
        corners = cv2.perspectiveTransform((board.corners[None] + 0.5) * drawn_px - 0.5, warp)[0]
        return picture.clip(0, 255).astype(np.uint8), corners

    return photograph
