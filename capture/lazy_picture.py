"""A decoded frame of which only the parts that are looked at are converted to BGR."""

import av

from capture.pictures import Converter, Orientation, Picture

# In pixels: parts begin and end on this grid, and so on that of the chroma samples.
_GRID_PX = 8


class LazyPicture:
    """Stands for the upright BGR picture, which `np.asarray` makes of it. Its pixels are square."""

    def __init__(self, frame: av.VideoFrame, convert: Converter, orientation: Orientation) -> None:
        self._frame, self._convert, self._orientation = frame, convert, orientation
        self._parts: list[tuple[int, int, Picture]] = []
        """Those already converted, as stored, each after its top row and its left column."""
        self.shape = (*orientation.size((frame.width, frame.height))[::-1], 3)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Picture:
        return self._convert(self._frame, "bgr", self._orientation)

    def __getitem__(self, part: tuple[slice, slice]) -> Picture:
        """These rows and columns, of which there must be some."""
        rows, columns = self._orientation.stored_part((self._frame.width, self._frame.height), *part)
        return self._orientation.apply(self._stored(rows.start, rows.stop, columns.start, columns.stop))

    def resized(self, size: tuple[int, int]) -> Picture:
        """The whole picture at this width and height."""
        return self._convert.resized(self._frame, self._orientation, size)

    def _stored(self, top: int, bottom: int, left: int, right: int) -> Picture:
        for y, x, part in self._parts:
            if y <= top and x <= left and bottom <= y + part.shape[0] and right <= x + part.shape[1]:
                break
        else:
            # A margin, since a pixel's colour may be interpolated from the chroma samples around it.
            y, x = (max(start // _GRID_PX - 1, 0) * _GRID_PX for start in (top, left))
            height = min((bottom // _GRID_PX + 2) * _GRID_PX, self._frame.height) - y
            width = min((right // _GRID_PX + 2) * _GRID_PX, self._frame.width) - x
            part = self._convert.as_stored(_cropped(self._frame, x, y, width, height), "bgr")
            self._parts.append((y, x, part))
        return part[top - y : bottom - y, left - x : right - x]


def _cropped(frame: av.VideoFrame, x: int, y: int, width: int, height: int) -> av.VideoFrame:
    """FFmpeg's filter copies no pixel, and keeps all that the frame says of its colours."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    crop = graph.add("crop", f"{width}:{height}:{x}:{y}:exact=1")
    graph.link_nodes(source, crop, graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
