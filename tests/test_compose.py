import re
from pathlib import Path

from faceverify.settings import Settings

COMPOSE_FILE = Path(__file__).parents[1] / "docker-compose.yml"


def test_every_setting_but_the_volumes_reaches_the_containers():
    names = re.findall(r"^  FACEVERIFY_(\w+):$", COMPOSE_FILE.read_text(), re.MULTILINE)
    assert set(map(str.lower, names)) >= Settings.model_fields.keys() - {"data_dir", "key_dir"}
