"""Draws screens, captured with their colour codes: one as a PNG, or several as a GIF.

Usage: render.py OUT dark|light SCREEN...
"""

import re
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.color import blend_rgb
from rich.color_triplet import ColorTriplet
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

FRAME_MILLISECONDS = 250
# At this size the font's box-drawing characters fill the cell exactly, so borders have no gaps.
FONT_SIZE, WIDTH, HEIGHT, MARGIN = 20, 12, 24, 16
FONTS = "/usr/share/fonts/truetype/dejavu"
DARK = TerminalTheme(
    (22, 24, 29),
    (216, 220, 226),
    [(22, 24, 29), (224, 96, 96), (130, 196, 90), (226, 190, 100), (97, 160, 235), (198, 120, 221), (86, 190, 200), (216, 220, 226)],
    [(112, 120, 132), (245, 125, 125), (160, 220, 120), (245, 215, 130), (130, 185, 250), (220, 150, 240), (120, 215, 225), (255, 255, 255)],
)  # fmt: skip
LIGHT = TerminalTheme(
    (255, 255, 255),
    (23, 20, 33),
    [(23, 20, 33), (192, 28, 40), (38, 162, 105), (162, 115, 76), (18, 72, 139), (163, 71, 186), (42, 161, 179), (208, 207, 204)],
    [(94, 92, 100), (246, 97, 81), (51, 209, 122), (233, 173, 12), (42, 123, 222), (192, 97, 203), (51, 199, 222), (255, 255, 255)],
)  # fmt: skip
THEME = LIGHT if sys.argv[2] == "light" else DARK
REGULAR, BOLD, WIDE = (ImageFont.truetype(f"{FONTS}/DejaVuSans{face}.ttf", FONT_SIZE) for face in ("Mono", "Mono-Bold", ""))


def colours(style: Style) -> tuple[ColorTriplet, ColorTriplet]:
    ink = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
    paper = style.bgcolor.get_truecolor(THEME, foreground=False) if style.bgcolor else THEME.background_color
    if style.reverse:
        ink, paper = paper, ink
    return blend_rgb(ink, paper, 0.4) if style.dim else ink, paper


def draw(screen: str) -> Image.Image:
    lines = Text.from_ansi(re.sub(r"\x1b\[[\d;]*H", "", screen).rstrip("\n")).split()
    columns = max(line.cell_len for line in lines)
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN), THEME.background_color)
    canvas, console = ImageDraw.Draw(image), Console()
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for offset, character in enumerate(line.plain):
            style = line.get_style_at_offset(console, offset)
            ink, paper = colours(style)
            width = cell_len(character) * WIDTH
            if paper != THEME.background_color:
                canvas.rectangle((x, y, x + width, y + HEIGHT - 1), paper)
            # The monospaced faces have no Braille, which spinners are made of.
            font = WIDE if "\u2800" <= character <= "\u28ff" else BOLD if style.bold else REGULAR
            canvas.text((x, y), character, ink, font)
            x += width
    return image


def with_one_palette(frames: list[Image.Image]) -> list[Image.Image]:
    """A GIF then stores only what changes from frame to frame."""
    samples = frames[::8]
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
    for row, frame in enumerate(samples):
        sheet.paste(frame, (0, row * frame.height))
    palette = sheet.quantize(128, Image.Quantize.MAXCOVERAGE)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def main() -> None:
    first, *rest = with_one_palette([draw(Path(path).read_text()) for path in sys.argv[3:]])
    if rest:
        first.save(sys.argv[1], save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0, optimize=True)
    else:
        first.save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
