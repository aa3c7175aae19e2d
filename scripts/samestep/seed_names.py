"""Seeds that only a name tells of, as in `wide-seed3` or `wide-s3`."""

import re
from collections.abc import Sequence

SEED_IN_NAME = re.compile(r"[-_ .]*(?:seed[-_= ]?|(?<![^-_ ./])s)\d+(?![^\W_])", re.IGNORECASE)
# Patches, depths, resolutions and lengths: ViT-S16, PoolFormer-S24, `-s384`.
_SIZE = re.compile(r"[-_ .=]*s(?:8|1[2468]|24|32|36|48|64|128|224|256|384|512|1024|2048)", re.I)


def without_seeds(names: Sequence[str], seed: re.Pattern[str] = SEED_IN_NAME) -> list[str]:
    """`wide-seed3` as `wide`, for names that are alike but for their seeds.

    `vit-s16` and `vit-s32` stay as they are. Beside `vit-s15`, they would be seeds too.
    """
    places = zip(*map(seed.findall, names), strict=False)
    sizes = {tag for tags in places if all(map(_SIZE.fullmatch, tags)) for tag in tags}
    return [seed.sub(lambda tag: tag[0] * (tag[0] in sizes), name) for name in names]
