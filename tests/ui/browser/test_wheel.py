import site
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from tests.helpers.harness import link_to, running_app
from tests.helpers.support import DIVERGING, PAIR


@pytest.mark.usefixtures("gpt2")  # building needs the network
def test_an_installed_wheel_serves_the_app_from_any_folder(visit, tmp_path):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, cwd=tmp_path)

    uv("build", Path(__file__).parents[3], "--python", sys.executable, "--out-dir", "dist")
    uv("venv", "--python", sys.executable)
    uv("pip", "install", "--python", ".venv", "--no-deps", *tmp_path.glob("dist/*.whl"))
    # Lend it this environment's libraries. Such a path's own .pth files are not read, so the checkout stays out.
    next(tmp_path.glob(".venv/lib/*/site-packages")).joinpath("lent.pth").write_text(site.getsitepackages()[0])
    (tmp_path / "pandas.py").write_text("raise SystemExit('a file in the current folder was imported')")

    with running_app(program=tmp_path / ".venv/bin/tokinspect", cwd=tmp_path) as (address, _):
        page = visit(link_to(address, PAIR, DIVERGING))
        expect(page.locator(".verdict")).to_contain_text("differ in 1 place")
        expect(page.get_by_role("button", name="Copy link")).to_have_css("background-color", "rgb(79, 70, 229)")
