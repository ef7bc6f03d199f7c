"""The picture kept with a passage."""

import io
from dataclasses import dataclass

from lpedge.records import Image, Point

_WIDEST = 960  # pixels
_QUALITY = 70
_BLOCKS_ACROSS = 32  # outside the zone: a whole plate is then a block or two


@dataclass(frozen=True, slots=True)
class Snapshot:
    pixels: Image  # the whole grey frame; a copy, since it is encoded later on another thread
    zone: tuple[Point, ...] | None = None  # Zone.corners; what lies outside is blurred, other plates with it

    def jpeg(self) -> bytes:
        import PIL.Image  # here, so that commands which only read the store start quickly
        import PIL.ImageDraw

        picture, file = PIL.Image.fromarray(self.pixels), io.BytesIO()
        scale = min(1.0, _WIDEST / picture.width)
        size = width, height = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        picture = picture.resize(size, PIL.Image.Resampling.HAMMING)
        if self.zone:
            blocks = _BLOCKS_ACROSS, max(1, round(_BLOCKS_ACROSS * height / width))
            blurred = picture.resize(blocks, PIL.Image.Resampling.BOX).resize(size, PIL.Image.Resampling.BILINEAR)
            inside = PIL.Image.new("1", size)
            PIL.ImageDraw.Draw(inside).polygon([(x * width, y * height) for x, y in self.zone], fill=1)
            picture = PIL.Image.composite(picture, blurred, inside)
        picture.save(file, "JPEG", quality=_QUALITY)
        return file.getvalue()
